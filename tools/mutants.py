"""Plants each bug in a copy of the source, and fails unless a test catches it. Arguments name some bugs."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from xml.etree import ElementTree

from tools.copies import Copy
from tools.planted_bugs import BUGS, Bug

CLEAN, MUTANT = (Copy(name, {"WORKBENCH_CFLAGS": "-O1"}) for name in ("mutants", "mutant"))
PATIENCE = 600  # seconds for one run of pytest


class InconclusiveError(Exception):
    """The tests neither passed nor failed on an assertion of their own."""


def objection(junit: str) -> str | None:
    """The test that failed on one of its assertions, or None if all passed."""
    cases = list(ElementTree.fromstring(junit).iter("testcase"))
    for case in cases:
        for outcome in case:
            # The last line of a failure says where it was raised, and what it is.
            end = (outcome.text or "").strip().rpartition("\n")[2]
            if outcome.tag == "failure" and re.fullmatch(r"tests/.*:\d+: (AssertionError|Failed)", end):
                return case.attrib["name"]
            if outcome.tag in ("failure", "error", "skipped"):
                raise InconclusiveError(f"{case.get('name')}: {outcome.get('message')}")
    if not cases:
        raise InconclusiveError("no test ran")
    return None


def _run(copy: Copy, tests: Iterable[str]) -> str | None:
    junit = copy.root / "junit.xml"
    junit.unlink(missing_ok=True)
    try:
        copy.build()
        done = copy.python(
            "-m", "pytest", "-x", f"--junitxml={junit}", *tests, capture_output=True, timeout=PATIENCE
        )
    except subprocess.CalledProcessError:
        raise InconclusiveError("the kernels did not build") from None
    except subprocess.TimeoutExpired:
        raise InconclusiveError("the tests hung") from None
    if done.returncode not in (0, 1) or not junit.exists():
        raise InconclusiveError(f"pytest ended with status {done.returncode}")
    return objection(junit.read_text())


def _trial(bug: Bug) -> tuple[bool, str]:
    """Whether it was caught, and by which test or why not."""
    shutil.rmtree(MUTANT.root, ignore_errors=True)
    # The files keep their times, so only the patched one is built. pytest's bytecode would name old paths.
    shutil.copytree(CLEAN.root, MUTANT.root, ignore=shutil.ignore_patterns("*pytest*.pyc", "*.o"))
    path = MUTANT.root / bug.file
    try:
        path.write_text(bug.planted_in(path.read_text()))
        test = _run(MUTANT, [bug.test])
    except (LookupError, FileNotFoundError, InconclusiveError) as error:
        return False, f"NOT CAUGHT: {error}"
    return test is not None, test or "SURVIVED"


def main() -> None:
    if unknown := set(sys.argv[1:]) - BUGS.keys():
        sys.exit(f"There is no bug `{min(unknown)}`. There are: {'; '.join(BUGS)}.")
    bugs = {name: BUGS[name] for name in sys.argv[1:] or BUGS}
    print(f"Building the kernels in {CLEAN.root}, and testing them with no bug", flush=True)
    CLEAN.update()
    try:
        failure = _run(CLEAN, dict.fromkeys(bug.test for bug in bugs.values()))
    except InconclusiveError as error:
        failure = str(error)
    if failure:
        sys.exit(f"The tests fail with no bug planted: {failure}")
    width, count = max(map(len, bugs)), 0
    print(f"\n{'bug':{width}}  caught by")
    for name, bug in bugs.items():
        is_caught, words = _trial(bug)
        count += is_caught
        print(f"{name:{width}}  {words}", flush=True)
    print(f"\n{count} of {len(bugs)} were caught.")
    sys.exit(count < len(bugs))


if __name__ == "__main__":
    main()
