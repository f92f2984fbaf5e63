"""The kernels that draw in bulk, in fine bins, and NumPy's interface to them."""

import numpy as np
import pytest
from scipy import stats

from workbench.language.distributions.generator import fast_generator

TAILS = np.array([2e-5, 6e-5, 2e-4, 6e-4])
SHARES = np.r_[TAILS, np.arange(1, 200) / 200, 1 - TAILS[::-1]]


def assert_fills_bins(draws, oracle):
    edges = np.unique(oracle.ppf(SHARES))
    edges = edges[oracle.sf(edges) > 1e-5]
    counts = np.diff([0, *np.searchsorted(np.sort(draws), edges, side="right"), len(draws)])
    assert stats.chisquare(counts, len(draws) * np.diff([0, *oracle.cdf(edges), 1])).pvalue > 1e-6


@pytest.mark.parametrize(("method", "oracle"), [("normal", stats.norm()), ("exponential", stats.expon())])
def test_the_ziggurat_fills_fine_bins_and_the_tail_past_its_layers(method, oracle):
    draws = getattr(fast_generator(1), method)(size=8_000_000)
    assert_fills_bins(draws, oracle)
    start = oracle.isf(1e-4)
    far = abs(draws[abs(draws) > start])
    assert stats.kstest(oracle.sf(far) / 1e-4, "uniform").pvalue > 1e-6


@pytest.mark.parametrize(
    ("method", "arguments", "oracle"),
    [
        ("gamma", (0.1,), stats.gamma),
        ("gamma", (1.0001,), stats.gamma),
        ("gamma", (300,), stats.gamma),
        ("beta", (0.3, 0.9), stats.beta),
        ("beta", (0.15, 0.45), stats.beta),
        ("beta", (40, 1), stats.beta),
        ("standard_t", (1.5,), stats.t),
        *[("poisson", (mean,), stats.poisson) for mean in (0.02, 9.99, 10, 14.06, 99.9, 100, 5e8)],
        *[
            ("binomial", pair, stats.binom)
            for pair in (
                (1, 0.3),
                (19, 0.5),
                (20, 0.5),
                (41, 0.75),
                (199, 0.5),
                (10**7, 1.1e-6),
                (10**9, 0.6),
            )
        ],
    ],
)
def test_draws_fill_fine_bins_whether_parameters_are_shared_or_not(method, arguments, oracle):
    draw = getattr(fast_generator(1), method)
    assert_fills_bins(draw(*arguments, size=500_000), oracle(*arguments))
    assert_fills_bins(draw(*(np.full(500_000, x) for x in arguments)), oracle(*arguments))


@pytest.mark.parametrize(("method", "arguments"), [("normal", ()), ("gamma", (0.7,)), ("poisson", (200,))])
def test_a_draw_is_uncorrelated_with_those_near_it_and_a_tile_away(method, arguments):
    draws = getattr(fast_generator(1), method)(*arguments, size=2**18)
    for values in (draws - draws.mean(), (draws - draws.mean()) ** 2):
        spectrum = abs(np.fft.rfft(values - values.mean())) ** 2
        correlations = np.fft.irfft(spectrum)
        assert abs(correlations[1:600] / correlations[0]).max() < 6 / np.sqrt(len(draws))


def test_parameters_broadcast_as_numpys_do():
    rng = np.random.default_rng(1)
    for _ in range(100):
        shape = tuple(rng.choice([1, 2, 7, 90], rng.integers(1, 4)))
        own = [rng.choice([1, length]) for length in shape[rng.integers(len(shape) + 1) :]]
        values = np.asarray(rng.integers(999, size=own[::-1])).T
        expected = np.broadcast_to(values, shape)
        assert (fast_generator(1).normal(values, 0, shape) == expected).all()
        assert (fast_generator(1).binomial(values, 1, shape) == expected).all()
        assert np.shape(fast_generator(1).gamma(1, values)) == values.shape


def test_the_methods_keep_numpys_sizes_types_and_outputs():
    rng = fast_generator(1)
    assert (type(rng.normal()), type(rng.poisson(3)), type(rng.random())) == (float, int, float)
    assert rng.beta(1, 2, (0, 3)).shape == rng.poisson(np.ones((0, 3))).shape == (0, 3)
    assert rng.random(3, np.float32).dtype == rng.standard_gamma(2, 3, np.float32).dtype == np.float32
    out = np.zeros(400)
    fast_generator(2).standard_normal(out=out[:300])
    assert (out == np.append(fast_generator(2).standard_normal(300), np.zeros(100))).all()


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("normal", (0, -1)),
        ("normal", (np.zeros(2), 1)),
        ("uniform", (0, np.inf)),
        ("gamma", (-1,)),
        ("beta", (0, 1)),
        ("poisson", ([1, np.nan, 1],)),
        ("poisson", (np.inf,)),
        ("binomial", (5, 1.5)),
        ("binomial", (-5, 0.5)),
    ],
)
def test_parameters_out_of_range_are_errors(method, arguments):
    with pytest.raises((ValueError, OverflowError)):
        getattr(fast_generator(1), method)(*arguments, size=3)


@pytest.mark.parametrize("sigma", [0.5, 400, [0, 2]])
def test_log_normal_draws_are_the_exponentials_of_normal_ones(sigma):
    with np.errstate(over="ignore"):
        expected = np.exp(fast_generator(1).normal(3, sigma, (1001, 2)))
    np.testing.assert_allclose(fast_generator(1).lognormal(3, sigma, (1001, 2)), expected, 2e-15, 1e-323)
