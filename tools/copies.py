"""A copy of the source under `build/`, with kernels of its own, so that the normal build is left alone."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cython_kernels.dispatch import LEVEL

ROOT = Path(__file__).parents[1]


class Copy:
    """It is kept between runs, so only the kernels that changed are built again."""

    def __init__(self, name: str, environment: Mapping[str, str]) -> None:
        self.root = ROOT / "build" / name
        self.environment = {
            **os.environ,
            "PYTHONPATH": str(self.root),
            "WORKBENCH_LEVELS": LEVEL,
            "WORKBENCH_CPU": LEVEL,
            "PYTHONDONTWRITEBYTECODE": "",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            **environment,
        }

    def update(self) -> None:
        """Makes it equal to the working tree, but for what Git ignores."""
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listed = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
        names = {name for name in listed if (ROOT / name).is_file()}
        record = self.root / "copied.txt"
        for name in set(record.read_text().splitlines() if record.exists() else ()) - names:
            (self.root / name).unlink(missing_ok=True)
        for name in names:
            source, target = ROOT / name, self.root / name
            if not target.exists() or target.read_bytes() != source.read_bytes():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)
        record.write_text("\n".join(names))

    def build(self) -> None:
        self.python("setup.py", "--quiet", "build_ext", "--inplace", check=True, stdout=subprocess.DEVNULL)

    def python(
        self, *arguments: str, environment: Mapping[str, str] = {}, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        variables = {**self.environment, **environment}
        return subprocess.run(
            [sys.executable, *arguments], cwd=self.root, env=variables, text=True, **options
        )
