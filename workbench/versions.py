"""What a result is made with. It is stored with the result, since its report may be drawn much later."""

import platform
import sys
from functools import cache

import numpy as np

from cython_kernels.dispatch import LEVEL

KERNELS = f"{LEVEL} on {platform.system()} {platform.machine()}"
_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "pymc": "PyMC", "pytensor": "PyTensor", "numba": "Numba"}


@cache
def own_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("mcmc-workbench")
    except PackageNotFoundError:
        return "(not installed)"


def made_with() -> dict[str, str | dict[str, str]]:
    """A library that is not loaded has had no part in the result."""
    loaded = {
        name: str(version)
        for module, name in _LIBRARIES.items()
        if (version := getattr(sys.modules.get(module), "__version__", None))
    }
    return {
        "versions": {"workbench": own_version(), "Python": platform.python_version(), **loaded},
        "kernels": KERNELS,
    }


def build() -> str:
    """What must be the same, besides the experiment, for a seed to give the same draws."""
    return f"workbench {own_version()}, NumPy {np.__version__} and kernels for {KERNELS}"
