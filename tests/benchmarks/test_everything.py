import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.everything import cases, measuring
from benchmarks.everything.answers import disagreement, figures
from benchmarks.everything.cases import Size, make_case
from benchmarks.everything.costs import once
from benchmarks.everything.features import FEATURES
from benchmarks.everything.measuring import Duel, Growth
from benchmarks.everything.ranking import duel_table, growth_table
from benchmarks.plan import Plan, Skipped


def test_answers_agree_within_their_errors_and_no_further() -> None:
    assert disagreement(figures([1, 2], 0.1), figures([1.3, 2], 0.1)) is None
    for other in (figures([1, 3], 0.1), figures([1], 0.1), figures([1, np.nan]), figures([1, 9], np.inf)):
        assert disagreement(figures([1, 2], 0.1), other)


def test_chains_that_have_not_mixed_agree_with_nothing() -> None:
    answer = figures(1, 5)
    assert disagreement(replace(answer, ess=900), replace(answer, ess=7))


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
def test_memory_is_the_peak_of_the_call_alone() -> None:
    np.ones(2**24).sum()
    _, cost = once(lambda: np.ones(2**22).sum())
    assert cost.mebibytes == pytest.approx(32, abs=6)


def test_wrong_answers_rank_first_and_then_the_slowest_for_each_effective_draw() -> None:
    duel = Duel("exact", "Python", Size(rows=1), 2, 1, None, None, None)
    poorly_mixed = replace(duel, feature="nuts", ours=1, our_ess=100, peer_ess=300)
    wrong = replace(duel, feature="mle", ours=0.1, fault="1 is not 2")
    rows = [line.split(" | ") for line in duel_table([duel, poorly_mixed, wrong]).splitlines()[2:]]
    assert [(row[0], row[6]) for row in rows] == [("| mle", "-"), ("| nuts", "3.00x"), ("| exact", "2.00x")]


def test_steep_growth_is_excused_only_on_an_axis_that_has_a_reason() -> None:
    def result(axis: str, seconds: float, mebibytes: float) -> str:
        return growth_table([Growth("slice", axis, Size(), (1, seconds), (10, mebibytes))]).split("|")[-2]

    assert "met" in result("rows", 12, 120)
    assert "missed" in result("rows", 14, 120)
    assert "missed" in result("rows", 12, 140)
    assert "each coordinate" in result("parameters", 90, 10)


@pytest.mark.parametrize("name", ["exact", "map", "monte_carlo", "bootstrap", "permutation", "density_given"])
def test_the_two_sides_do_the_same_job(name: str, tmp_path: Path) -> None:
    feature = FEATURES[name]
    case = make_case(feature.source, feature.sizes[0], tmp_path)
    jobs = feature.ours(case), feature.peer.side(case)
    assert disagreement(*(job.answer(job.call()) for job in jobs)) is None


def test_a_peers_script_is_saved_and_catches_a_wrong_answer(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    right = replace(FEATURES["monte_carlo"], sizes=(Size(0, 3, 5000),) * 3)
    plan = Plan(None, (), 1, 1, "saved", ours=True, out=tmp_path, parts=("python",))
    monkeypatch.setitem(FEATURES, "monte_carlo", right)
    with pytest.raises(Skipped):
        next(measuring.duels(plan, "monte_carlo"))
    assert next(measuring.duels(replace(plan, peers="measure"), "monte_carlo")).fault is None
    wrong = replace(right, source=lambda random, size: cases.losses(random, size.times(10, "parameters")))
    monkeypatch.setitem(FEATURES, "monte_carlo", wrong)
    assert next(measuring.duels(plan, "monte_carlo")).fault
