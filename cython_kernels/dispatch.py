"""Chooses the build of the kernels that this process uses."""

import os
from pathlib import Path

from cython_kernels.cpu import supported_levels

_BUILDS = Path(__file__).parent / "levels"

LEVELS = [level for level in supported_levels() if (_BUILDS / level).is_dir()]
LEVEL = os.environ.get("WORKBENCH_CPU") or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ImportError(f"WORKBENCH_CPU is {LEVEL}, but this machine runs only {', '.join(LEVELS)}.")


def compiled_folder(package: str) -> str:
    """Where the compiled modules of a package of `cython_kernels` are, for its `__path__`."""
    return str(_BUILDS.joinpath(LEVEL, *package.split(".")[1:]))
