import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.checks import disagreement, least_ess, moments, pooled
from benchmarks.problems import COIN

STANDARD_NORMAL = {"x": (0.0, 0.0, 1.0, 0.0)}


def noise(*shape):
    return np.random.default_rng(1).normal(size=(4, 1000, *shape))


def autoregressive(values, correlation):
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], values, axis=1)


def test_least_ess_finds_the_slowest_element():
    values = noise(2, 3)
    values[:, :, 1, 2] = autoregressive(values[:, :, 1, 2], 0.8)
    ess, element = least_ess({"quick": noise(), "x": values})
    assert element == "x[1, 2]"
    assert ess == pytest.approx(4000 * 0.2 / 1.8, rel=0.25)


def test_antithetic_draws_are_held_to_their_tail_ess():
    assert least_ess({"x": autoregressive(noise(), -0.9)})[0] < 2000


def test_a_parameter_that_never_moves_has_no_effective_draws():
    assert least_ess({"x": noise(), "stuck": np.ones((4, 1000))}) == (0, "stuck")


def test_the_coin_is_held_to_its_exact_posterior():
    random = np.random.default_rng(1)
    assert disagreement(moments({"p": random.beta(16, 8, (4, 25_000))}), COIN.reference) is None
    without_jacobian = random.beta(15, 7, (4, 25_000))
    assert "mean of p" in disagreement(moments({"p": without_jacobian}), COIN.reference)


@pytest.mark.parametrize(
    ("draws", "cause"),
    [
        ({"x": noise() + 0.15}, "mean of x"),
        ({"x": noise() * 1.15}, "mean square of x"),
        ({"x": noise() * np.nan}, "mean of x"),
        ({"x": 0.1 * noise() + np.array([[-1], [1], [-1], [1]]) * 0.995}, "too slowly"),
        ({"y": noise()}, "x is missing"),
    ],
)
def test_a_wrong_answer_is_caught(draws, cause):
    assert cause in disagreement(moments(draws), STANDARD_NORMAL)


def test_nothing_passes_against_an_empty_reference():
    assert disagreement(moments({"x": noise()}), {})


@pytest.mark.parametrize(("means", "error"), [((1, 1, 1, 1), 0.05), ((0, 0, 2, 2), 3**-0.5)])
def test_pooling_shrinks_errors_only_as_far_as_the_runs_agree(means, error):
    runs = [{"x": (mean, 0.1, 5.0, 0.2)} for mean in means]
    assert pooled(runs)["x"] == pytest.approx((1, error, 5, 0.1))
