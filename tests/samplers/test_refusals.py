"""Improper posteriors, models with no start, and proposals that would give wrong draws."""

import numpy as np
import pytest

import workbench as wb

X = np.random.default_rng(1).normal(size=100)
LOGISTIC = "a ~ Flat()\nb ~ Flat()\ny ~ Bernoulli(sigmoid(a + b * x))"


@pytest.mark.parametrize("sampler", ["auto", "nuts", "hmc", "metropolis", "slice"])
@pytest.mark.parametrize(
    ("text", "data", "name"),
    [
        ("mu ~ Flat()", None, "mu"),
        ("a ~ Normal(0, 1); s ~ Flat(lower=0)", None, "s"),
        ("m[3] ~ Flat(); y ~ Normal(m[g], 1)", {"y": [1, 2], "g": [0, 2]}, "m"),
        (LOGISTIC, {"x": X, "y": X > 0.3}, "b"),
    ],
    ids=["alone", "positive", "one element", "separable"],
)
def test_an_improper_posterior_is_refused_by_name(sampler, text, data, name):
    with pytest.raises(wb.SamplingError, match=f"looks improper.*`{name}`"):
        wb.sample(text, data, sampler=sampler, seed=1)


@pytest.mark.parametrize(
    ("text", "data"),
    [
        (LOGISTIC, {"x": X, "y": (X > 0.3) ^ (np.arange(100) == np.argmax(X))}),
        ("x ~ Flat(); target += -log1p(x ** 2)", None),
        ("x ~ Flat(); target += -(x / 1e15) ** 2", None),
        ("s ~ Flat(lower=0); y ~ Normal(0, s)", {"y": [1e20, -2e20, 3e20]}),
        ("x ~ Flat(lower=0, upper=1)", None),
    ],
)
def test_a_proper_posterior_under_flat_priors_is_not_refused(text, data):
    draws = wb.sample(text, data, seed=1, draws=200, diagnose=False).posterior
    assert all(np.isfinite(values).all() for values in draws.values())


def test_no_finite_start_blames_the_statement():
    with pytest.raises(wb.InputError, match="model:2: No finite starting point"):
        wb.sample("a ~ Normal(0, 1)\ny ~ Normal(0, -exp(a))\nb ~ Normal(a, 1)", {"y": 1}, observed=["y"])


def test_no_finite_start_names_a_row_that_the_model_made_infinite():
    with pytest.raises(wb.InputError, match="-inf in `k`, row 2"):
        wb.sample("b ~ Normal(0, 1); y ~ Normal(b * log(k), 1)", {"y": [1, 2], "k": [1, 0]})


def test_a_start_is_found_where_only_large_values_are_possible(assert_moments):
    y = np.linspace(100, 500, 40).reshape(10, 4)
    draws = wb.sample(
        "top[4] ~ Flat(lower=0); y ~ Uniform(0, top)", {"y": y}, sampler="slice", seed=1, draws=5000
    )
    assert_moments(np.log(draws.posterior["top"][..., 3] / 500), 1 / 9, 1 / 81)


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        ("Uniform(0, 5)", "cannot propose every value"),
        ("Normal(0, 1, lower=1)", "cannot propose every value"),
        ("Poisson(2)", "not a proper, continuous"),
        ("Flat()", "not a proper, continuous"),
        ("Normal(0, -1)", "must be positive"),
        ("Normal([0, 1], 1)", "shape"),
        ("nromal", "Did you mean `normal`"),
        ({"rat": "Gamma(1, 1)"}, "Did you mean `rate`"),
    ],
)
def test_a_bad_independence_proposal_is_refused(proposal, cause):
    with pytest.raises(wb.InputError, match=cause):
        wb.sample("rate ~ Gamma(3, 1)", sampler={"metropolis": {"proposal": proposal}})
