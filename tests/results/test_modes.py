import numpy as np
import pytest

from tests.results.trees import autoregressive, make_tree
from workbench.results.verdict import judge

SHIFT = np.array([[0], [8], [0], [0]])


@pytest.mark.parametrize(
    ("loss", "words"), [(40, "higher by 40 in chains 0, 2, 3"), (0, "Both fit about equally well")]
)
def test_chains_in_different_modes_are_named_with_the_one_that_fits_best(loss, words):
    lp = autoregressive(2) - loss * SHIFT / 8
    (problem,) = judge(
        make_tree({"a": autoregressive(1), "x": autoregressive(3) + SHIFT}, {"lp": lp})
    ).problems
    assert problem.startswith("The chains are in 2 different modes")
    assert "`x` is near" in problem
    assert "in chain 1" in problem
    assert words in problem


def test_modes_are_counted_over_all_the_parameters():
    tree = make_tree({"x": autoregressive(1) + SHIFT, "y": autoregressive(2) + np.roll(SHIFT, 1)})
    assert "3 different modes" in judge(tree).problems[0]


def test_a_named_value_that_marks_the_mode_does_not_hide_it():
    x = autoregressive(1) + 3 * SHIFT
    tree = make_tree({"x": x, "is_high": 1.0 * (x > 12)}, named=["is_high"])
    assert "2 different modes" in judge(tree).problems[0]


def test_a_chain_that_crosses_once_does_not_hide_the_modes():
    x = autoregressive(1) + SHIFT
    x[3, 600:] += 8
    (problem,) = judge(make_tree({"x": x})).problems
    assert "2 different modes, and seldom move between them" in problem
    assert "in chains 0, 2;" in problem


def test_the_log_density_shows_modes_that_the_stored_values_do_not():
    tree = make_tree({"x": autoregressive(1)}, {"lp": autoregressive(2) - 3 * SHIFT}, named=["x"])
    assert "2 different modes" in judge(tree).problems[0]


@pytest.mark.parametrize("seed", range(5))
def test_chains_that_drift_far_apart_are_not_said_to_be_in_modes(seed):
    drifting = autoregressive(seed).cumsum(axis=1) / 1000 + SHIFT
    (problem,) = judge(make_tree({"x": drifting, "follower": drifting + autoregressive(9)})).problems
    assert "different modes" not in problem
