"""Runs the tests on kernels built with bounds checks, AddressSanitizer and UndefinedBehaviorSanitizer.

The arguments go to pytest. Any report fails the run, even one from a process that a test expects to fail.
Faults are planted first, to prove that they are reported. An overrun goes unseen if it stays within an
array's padding, jumps over a guard, or passes between two parts of one block.
"""

import os
import shutil
import subprocess
import sys

from tools.copies import Copy
from tools.faults import FAULTS

COPY = Copy("sanitize", {"WORKBENCH_SANITIZE": "1"})
REPORTS = COPY.root / "reports"
OPTIONS = {
    "log_path": f"'{REPORTS / 'process'}'",
    "halt_on_error": 0,
    "handle_sigill": 1,
    "handle_sigtrap": 1,
    "handle_abort": 1,
    "allocator_may_return_null": 1,
    "detect_leaks": 0,  # The interpreter frees little when it exits.
    "malloc_context_size": 0,
    "quarantine_size_mb": 16,
}


def _environment() -> dict[str, str]:
    """ASan must be loaded first, and must find C++'s `throw` when it starts."""
    compiler = os.environ.get("CC", "gcc")
    libraries = [
        subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so.6")
    ]
    if not os.path.isabs(libraries[0]):
        sys.exit(f"`make sanitize` needs Linux and GCC with libasan, which {compiler} does not have.")
    return {
        "LD_PRELOAD": " ".join(libraries),
        "ASAN_OPTIONS": ":".join(f"{name}={value}" for name, value in OPTIONS.items()),
    }


def _run(*arguments: str, is_quiet: bool = True) -> tuple[int, str]:
    """The exit status, and all that was reported."""
    shutil.rmtree(REPORTS, ignore_errors=True)
    REPORTS.mkdir()
    done = COPY.python(*arguments, environment=_environment(), capture_output=is_quiet)
    logs = [path.read_text(errors="replace") for path in sorted(REPORTS.iterdir())]
    # A request for too much memory leaves a warning, and is a MemoryError as in any other build.
    return done.returncode, "".join(log for log in logs if "ERROR" in log) + (done.stderr or "")


def _prove() -> None:
    if (outcome := _run("-m", "tools.faults")) != (0, ""):
        sys.exit(f"The sanitized kernels fail with no fault planted:\n{outcome[1]}")
    for name, (_, words) in FAULTS.items():
        if words not in (report := _run("-m", "tools.faults", name)[1]):
            sys.exit(f"The sanitized kernels did not report {name}.\n{report}")
        print(f"Planted and reported: {name}", flush=True)


def main() -> None:
    _environment()
    print(f"Building the kernels in {COPY.root}", flush=True)
    COPY.update()
    COPY.build()
    _prove()
    status, reports = _run(
        "-m", "pytest", "-p", "tools.sanitized_tests", "-p", "no:faulthandler", *sys.argv[1:], is_quiet=False
    )
    print(reports or "The sanitizers reported nothing.")
    sys.exit(status or bool(reports))


if __name__ == "__main__":
    main()
