"""Confine the process to one core, and say what it runs on."""

import os
import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

# Those that the process had when it started.
CORES = sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))
THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
PACKAGES = (
    "mcmc-workbench",
    "numpy",
    "arviz-stats",
    "stanli",
    "nutpie",
    "numpyro",
    "jax",
    "pymc",
    "pytensor",
    "numba",
    "emcee",
    "hmmlearn",
    "scikit-learn",
)


def use_one_core() -> None:
    """To be called before NumPy is imported. Child processes inherit it."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in THREAD_VARIABLES})
    use_cores(CORES[-1:])


def use_cores(cores: list[int]) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)


def describe() -> dict[str, str]:
    import numpy  # noqa: F401 (loads the BLAS that is to be described)
    from threadpoolctl import threadpool_info

    pinned = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == 1
    blas = sorted(
        {
            f"{pool['internal_api']} {pool['version']} {pool.get('architecture', '')}".strip()
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        }
    )
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        blas.append(f"OPENBLAS_CORETYPE={forced} overrides its choice of kernels, which may slow a peer")
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return {
        "Processor": f"{_processor()}; one thread, {'pinned to one core' if pinned else 'not pinned'}",
        "System": f"{platform.system()} {platform.machine()}",
        "BLAS": "; ".join(blas) or "unknown",
        "Versions": ", ".join(versions),
    }


def _processor() -> str:
    file = Path("/proc/cpuinfo")
    text = file.read_text() if file.exists() else ""
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    vectors = [label for flag, label in (("avx2", "AVX2"), ("avx512f", "AVX-512")) if flag in text.split()]
    return ", ".join([name[1] if name else platform.processor() or "unknown", *vectors])
