import numpy as np
import pytest

from benchmarks.fits import Fit, chain_task, misreport, pace


def iterate(count):
    return Fit({}, -1 / count, count, seconds=3 + 0.5 * count, load_seconds=1)


def test_the_cost_of_starting_drops_out_of_an_iteration_but_not_of_the_call():
    found = pace(iterate, (4, 20), 3, lambda fit: None)
    assert (found.iteration_seconds, found.call_seconds, found.fault) == (0.5, 14, None)


@pytest.mark.parametrize(
    ("fitter", "check", "cause"),
    [
        (lambda count: iterate(min(count, 9)), lambda fit: None, "made 4 and 9 iterations"),
        (lambda count: Fit({}, -1.0, count, 1.0), lambda fit: None, "did not rise"),
        (lambda count: Fit({}, np.nan, count, 1.0), lambda fit: None, "did not rise"),
        (iterate, lambda fit: f"wrong after {fit.iterations}", "wrong after 20"),
    ],
)
def test_a_fit_that_shirks_or_is_wrong_does_not_count(fitter, check, cause):
    assert cause in pace(fitter, (4, 20), 1, check).fault


@pytest.mark.parametrize(("reported", "is_right"), [(-50.00005, True), (-49.999, False), (np.nan, False)])
def test_a_reported_likelihood_is_held_to_a_millionth_for_each_row(reported, is_right):
    fault = misreport(chain_task(100, 2), lambda task, values: -50.0, Fit({}, reported, 1, 1.0))
    assert (fault is None) == is_right
