import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tools.mutants import InconclusiveError, objection

TRIALS = """
import pytest
import product

def test_passes():
    assert product.answer == 1

def test_objects():
    assert product.answer == 2

def test_raises():
    product.answer[0]

def test_trips_the_product():
    product.check()

def test_is_skipped():
    pytest.skip()

def test_cannot_start(absent):
    assert product.answer == 2
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """What pytest itself writes of each."""
    root = tmp_path_factory.mktemp("copy")
    (root / "tests").mkdir()
    (root / "tests/test_trials.py").write_text(TRIALS)
    (root / "product.py").write_text("answer = 1\n\ndef check():\n    assert answer == 2\n")
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=junit.xml"]
    subprocess.run(command, cwd=root, capture_output=True)
    cases = ElementTree.parse(root / "junit.xml").iter("testcase")
    return {case.get("name"): ElementTree.tostring(case, "unicode") for case in cases}


def test_a_bug_is_caught_when_a_test_fails_on_its_own_assertion(reports):
    assert objection(reports["test_objects"]) == "test_objects"
    assert objection(reports["test_passes"]) is None


@pytest.mark.parametrize("name", ["raises", "trips_the_product", "is_skipped", "cannot_start"])
def test_a_broken_copy_does_not_count_as_caught(reports, name):
    with pytest.raises(InconclusiveError):
        objection(reports[f"test_{name}"])
