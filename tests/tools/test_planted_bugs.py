"""`make mutants` plants the bugs. These tests only keep its patches from going stale."""

import pytest

from tools.copies import ROOT
from tools.planted_bugs import BUGS


@pytest.mark.parametrize("bug", BUGS.values(), ids=BUGS)
def test_a_planted_bug_still_applies_and_its_test_exists(bug):
    text = (ROOT / bug.file).read_text()
    assert bug.planted_in(text) != text
    file, _, name = bug.test.partition("[")[0].partition("::")
    assert f"def {name}(" in (ROOT / file).read_text()
