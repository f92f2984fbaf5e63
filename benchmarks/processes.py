"""The time and peak memory of whole processes, and calls made in a process of their own."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

from benchmarks.plan import Skipped
from benchmarks.timing import timed

FINISHED = (0, 3)  # a run with suspect diagnostics has still done all of its work

# On Linux a child's peak starts at the size of its parent, so a small process stands between it and this one.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime)
sys.exit(status)
"""


@dataclass(frozen=True)
class Usage:
    mebibytes: float
    seconds: float
    busy: float  # seconds of processor time


def measure(command: Sequence[str], directory: str | Path) -> Usage:
    launch = [sys.executable, "-c", LAUNCHER, *command]
    process, seconds = timed(lambda: subprocess.run(launch, cwd=directory, capture_output=True, text=True))
    if process.returncode not in FINISHED:
        raise RuntimeError(f"{' '.join(command)} failed:\n{process.stderr}")
    peak, busy = map(float, process.stdout.split())
    return Usage(peak / 2**20, seconds, busy)


def workbench_command(*arguments: str) -> list[str]:
    program = Path(sysconfig.get_path("scripts"), "workbench")
    if not program.exists():
        raise Skipped(f"{program} does not exist. Run `make install`.")
    return [str(program), *arguments]


def in_new_process[T](call: Callable[[], T], **environment: str) -> T:
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(call).result()
