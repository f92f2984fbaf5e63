"""`RandomWalk` and `ZeroSumNormal`, whose length is the variable's, against SciPy's multivariate Normal."""

import numpy as np
import pytest
from scipy import stats

import workbench as wb
from tests.language.oracles import assert_gradient, law_of, logp, refusal
from workbench.language.drawing import draw

X = np.array([0.4, -0.3, 1.1, 2.0])


def walk(times, sigma, drift=0.0, start=0.0, spread=100.0):
    times = np.asarray(times, float)
    return stats.multivariate_normal(
        start + drift * times, spread**2 + sigma**2 * np.minimum.outer(times, times)
    )


@pytest.mark.parametrize(
    ("arguments", "oracle"),
    [
        ("s", walk(range(4), 0.7)),
        ("sigma=s, drift=-s, init=Normal(1, 2 * s)", walk(range(4), 0.7, -0.7, 1, 1.4)),
        ("s, drift=0.2, init=3 * s", walk(range(1, 5), 0.7, 0.2, 2.1, 0)),
        ("s * [9, 1, 2, 1], init=Normal(mu=0, sigma=1)", walk([0, 1, 5, 6], 0.7, spread=1)),
    ],
)
def test_a_walk_is_a_multivariate_normal(arguments, oracle):
    model = wb.Model(f"s ~ Flat(lower=0); x[4] ~ RandomWalk({arguments})")
    assert model.logp({"s": 0.7, "x": X}) == pytest.approx(oracle.logpdf(X), rel=1e-9)
    assert logp(f"s ~ Flat(); x ~ RandomWalk({arguments})", {"x": [X, -X]}, s=0.7) == pytest.approx(
        oracle.logpdf([X, -X]).sum(), rel=1e-9
    )
    assert_gradient(model, {"s": 0.7, "x": X})
    assert bool(model.notices) == ("init" not in arguments)


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        ([1990, 1995, 2000, 2005], [0, 1, 2, 3]),
        ([2001, 2002, 2005, 2006], [0, 1, 4, 5]),
        (["2024-01-31", "2024-02-29", "2024-03-31", "2024-05-31"], [0, 1, 2, 4]),
        (["2023-11", "2023-12", "2024-01", "2024-02"], [0, 1, 2, 3]),
        (["2024-02-20", "2024-02-27", "2024-03-05", "2024-03-19"], [0, 1, 2, 4]),
        (["2024-01-01T10:00", "2024-01-01T11:00", "2024-01-01T12:00", "2024-01-01T12:30"], [0, 1, 2, 2.5]),
        (["2023Q3", "2023Q4", "2024Q1", "2024Q2"], [0, 1, 2, 3]),
    ],
)
def test_a_step_is_the_median_gap_between_the_labels(labels, steps):
    text = "x[when] ~ RandomWalk(0.7, drift=0.2, init=Normal(0, 1))"
    model = wb.Model(text, {"when": labels[::-1] + labels}, observed=[])
    assert model.logp({"x": X}) == pytest.approx(walk(steps, 0.7, 0.2, spread=1).logpdf(X))
    assert bool(model.notices) == (steps[-1] != 3)


@pytest.mark.parametrize("kept", [[0, 3], [1, 2], [2]])
def test_an_observed_walk_steps_over_its_gaps(kept):
    gappy = np.where(np.isin(range(4), kept), X, np.nan)
    model = wb.Model("s ~ Flat(lower=0); x ~ RandomWalk(s, drift=s, init=Normal(1, 2))", {"x": [gappy, X]})
    expected = walk(kept, 0.7, 0.7, 1, 2).logpdf(X[kept]) + walk(range(4), 0.7, 0.7, 1, 2).logpdf(X)
    assert model.logp({"s": 0.7}) == pytest.approx(expected)
    assert_gradient(model, {"s": 0.7})


def test_each_group_has_a_walk_of_its_own():
    text = "s[g] ~ Flat(lower=0); x[g, t] ~ RandomWalk(s[:, None], init=Normal(level, 1))"
    data = {"g": list("abab"), "t": [1, 2, 3, 4], "level": [5, 6, 5, 6]}
    expected = walk(range(4), 1, 0, 5, 1).logpdf(X) + walk(range(4), 2, 0, 6, 1).logpdf(-X)
    assert logp(text, data, observed=[], s=[1, 2], x=[X, -X]) == pytest.approx(expected)


def test_a_zero_sum_normal_is_a_normal_on_its_plane():
    x, centring = X - X.mean(), np.eye(4) - 1 / 4
    oracles = [stats.multivariate_normal(cov=s**2 * centring, allow_singular=True) for s in (0.7, 2)]
    model = wb.Model("s[2] ~ Flat(lower=0); x[2, 4] ~ ZeroSumNormal(s)")
    values = {"s": [0.7, 2], "x": [x, x[::-1]]}
    assert model.logp(values) == pytest.approx(sum(oracle.logpdf(x) for oracle in oracles))
    assert model.logp(values | {"x": [x, X]}) == -np.inf
    assert model.posterior.size == 2 + 2 * 3
    assert_gradient(model, values)


@pytest.mark.parametrize(
    ("law", "mean", "covariance"),
    [
        ("RandomWalk(2, drift=1, init=Normal(5, 1))", 5 + np.arange(4), walk(range(4), 2, spread=1).cov),
        ("ZeroSumNormal(2)", 0, 4 * (np.eye(4) - 1 / 4)),
    ],
)
def test_draws_have_the_right_moments(law, mean, covariance):
    values = draw(law_of(f"x[4] ~ {law}")[0], np.random.default_rng(0), (40_000, 4))
    assert values.mean(axis=0) == pytest.approx(mean, abs=0.08)
    assert np.cov(values.T) == pytest.approx(covariance, rel=0.04, abs=0.08)


def test_the_likeliest_effects_with_a_zero_sum_are_the_centred_means():
    model = wb.Model(
        "m ~ Flat(); a[g] ~ ZeroSumNormal(1); y ~ Normal(m + a[g], 1)", {"g": list("abcd"), "y": X}
    )
    estimate = wb.fit(model, method="mle")
    assert estimate.values["a"] == pytest.approx(X - X.mean(), abs=1e-6)
    assert estimate.standard_errors["a"] == pytest.approx(np.sqrt(3 / 4), rel=1e-4)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x ~ RandomWalk(1)", "needs a size or a plate"),
        ("x ~ ZeroSumNormal(1)", "needs a size or a plate"),
        ("x[1] ~ ZeroSumNormal(1)", "could only be 0"),
        ("x[3] ~ ZeroSumNormal([1, 2, 3])", "one for each vector"),
        ("x[3] ~ ZeroSumNormal(1, ordered=True)", "has no `ordered`"),
        ("x[3] ~ RandomWalk(-1)", "must be positive"),
        ("x[3] ~ RandomWalk([1, 2])", "must broadcast"),
        ("x[3] ~ RandomWalk(0, 1)", "perhaps with `drift=`"),
        ("x[3] ~ RandomWalk(1, init=Cauchy(0, 1))", "plain `Normal(mu, sigma)`"),
        ("x[3] ~ RandomWalk(1, init=Normal(0, 1, lower=0))", "plain `Normal(mu, sigma)`"),
        ("x[month] ~ RandomWalk(1)", "may not be their order in time"),
        ("x[day] ~ RandomWalk(1)", "may not be their order in time"),
        ("y ~ ZeroSumNormal(1)", "sum to 0"),
    ],
)
def test_bad_statements_are_refused(statement, words):
    data = {"month": ["Jan", "Feb"], "day": ["day 9", "day 10"], "y": [1, 2]}
    assert words in refusal(statement, data, observed=["y"] * statement.startswith("y")).cause
