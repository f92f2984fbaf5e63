"""Draws from NumPy's generators follow each distribution."""

from math import inf

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from tests.language.cases import COV, SCALAR, TRUNCATED, P, bounds_of, call, log_mass
from tests.language.oracles import law_of
from workbench.language.drawing import draw


def draws_of(text, seed=1):
    law, shape = law_of(text)
    values = draw(law, np.random.default_rng(seed), shape)
    assert values.shape == shape
    return values


def assert_follows(values, name, lower=-inf, upper=inf):
    """The empirical distribution function is within the DKW bound for a chance of 1 in 10,000."""
    assert lower <= values.min()
    assert values.max() <= upper
    points = np.quantile(values, np.linspace(0.05, 0.95, 10), method="lower")
    expected = np.exp([log_mass(name, lower, x) - log_mass(name, lower, upper) for x in points])
    assert (values <= points[:, None]).mean(axis=1) == approx(expected, abs=np.sqrt(5 / len(values)))


@pytest.mark.parametrize("name", SCALAR)
def test_draws_follow_the_distribution_function(name):
    assert_follows(draws_of(f"x[20000] ~ {call(name)}"), name)


@pytest.mark.parametrize("name", TRUNCATED)
def test_truncated_draws_follow_the_distribution_function(name):
    intervals = [bounds_of(name, side) for side in ("lower", "upper", "both")]
    if deep := SCALAR[name].deep:
        intervals += [{"lower": deep[0]}, {"lower": deep[0], "upper": deep[1]}]
    for bounds in intervals:
        options = "".join(f", {key}={at}" for key, at in bounds.items())
        assert_follows(draws_of(f"x[2000] ~ {call(name, options)}"), name, **bounds)


@pytest.mark.parametrize(
    ("law", "statistic", "expected"),
    [
        (
            call("Dirichlet"),
            lambda x: x**2,
            stats.dirichlet([0.8, 2, 3.5]).var() + (np.array([0.8, 2, 3.5]) / 6.3) ** 2,
        ),
        ("Dirichlet([0.001, 0.003])", lambda x: x, [0.25, 0.75]),
        (call("Multinomial"), lambda x: x, [1.8, 2.7, 4.5]),
        (call("MvNormal"), lambda x: x[:, None] * x[:, :, None], COV + np.outer([0.5, -1, 2], [0.5, -1, 2])),
        (call("InverseWishart"), lambda x: x, COV / 5.5),
        (call("InverseWishart"), np.linalg.inv, 9.5 * np.linalg.inv(COV)),
        ("LKJCholesky(4, 1.7)", lambda x: (x @ x.mT) ** 2, np.where(np.eye(4), 1, 1 / (2 * 1.7 + 3))),
        ("Flat(lower=1, upper=3)", lambda x: x**2, 13 / 3),
        ("Uniform(zeros(3), 1, ordered=True)", lambda x: x, [0.25, 0.5, 0.75]),
        ("Exponential([1, 1], lower=2, ordered=True)", lambda x: x, [2.5, 3.5]),
        ("Exponential([1, 3], ordered=True)", lambda x: x, [1 / 4, 1 / 4 + 1 / 3]),
    ],
)
def test_joint_and_ordered_draws_have_the_right_moments(law, statistic, expected):
    one, shape = law_of(f"x ~ {law}")
    values = statistic(draw(one, np.random.default_rng(1), (20000, *shape)))
    assert (abs(values.mean(axis=0) - expected) <= 4.5 * values.std(axis=0) / np.sqrt(20000) + 1e-12).all()


def test_a_drawn_chain_starts_at_init_and_moves_by_p():
    z = draws_of(f"z[20000, 3] ~ {call('MarkovChain')}")
    pairs = np.bincount(3 * z[:, 1] + z[:, 2]).reshape(3, 3) / len(z)
    assert pairs == approx(([0.5, 0.2, 0.3] @ P)[:, None] * P, abs=0.015)
