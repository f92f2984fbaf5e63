import arviz_stats
import numpy as np
import pytest

from tests.results.trees import autoregressive, coin, make_tree
from workbench.results.summary import summarise


def test_names_and_numbers_are_those_of_arviz():
    posterior = {
        "mu": autoregressive(1, correlation=0.5),
        "a": np.exp(autoregressive(2, (4, 1000, 2, 3), 0.7)),
        "dose": autoregressive(3, (4, 1000, 2)),
    }
    tree = make_tree(posterior, coords={"a": ["St Louis", "Étoile"], "dose": [0.5, 2.0]})
    expected = arviz_stats.summary(tree, round_to="none")
    expected["ess_tail"] = np.concatenate(
        [each.values.ravel() for each in arviz_stats.ess(tree, method="tail", prob=(0.05, 0.95)).values()]
    )
    estimates = summarise(tree).estimates
    assert list(estimates) == list(expected.index)
    for name, row in expected.iterrows():
        found = vars(estimates[name]) | vars(estimates[name].element.convergence)
        for key in ("mean", "sd", "mcse_mean", "mcse_sd", "ess_bulk", "ess_tail", "r_hat"):
            assert found[key] == pytest.approx(row[key]), (name, key)


def test_efficiency_is_that_of_the_slowest_parameter():
    slow = autoregressive(1, correlation=0.6)
    run = summarise(make_tree({"a": autoregressive(2), "b": slow}, sample_seconds=2.0, evaluations=8000))
    assert run.least_ess == pytest.approx(1000, rel=0.2)
    assert (run.ess_per_second, run.ess_per_evaluation) == (run.least_ess / 2, run.least_ess / 8000)


def test_exact_draws_have_no_cost_in_evaluations():
    assert np.isnan(summarise(coin("exact", 1)).ess_per_evaluation)


def test_true_values_reach_their_elements():
    run = summarise(make_tree({"a": autoregressive(1, (4, 10, 2, 2))}, truth={"a": [[1, 2], [3, 4]]}))
    assert run.estimates["a[1, 0]"].element.truth == 3
