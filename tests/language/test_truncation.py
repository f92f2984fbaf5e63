"""`lower=`, `upper=` and `ordered=`, against SciPy."""

from math import factorial, inf, log

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

import workbench as wb
from tests.language.cases import CONTINUOUS, SCALAR, TRUNCATED, bounds_of, call, log_mass, with_variables
from tests.language.oracles import assert_gradient, logp, refusal
from workbench.language.distributions import DISTRIBUTIONS


@pytest.mark.parametrize("side", ["lower", "upper", "both"])
@pytest.mark.parametrize("name", TRUNCATED)
def test_truncation_renormalises(name, side):
    case, bounds = SCALAR[name], bounds_of(name, side)
    mass = log_mass(name, bounds.get("lower", -inf), bounds.get("upper", inf))
    expected = approx(case.density(case.xs).sum() - 4 * mass, rel=1e-9)
    typed = call(name, "".join(f", {key}={at}" for key, at in bounds.items()))
    assert logp(f"y ~ {typed}", {"y": case.xs}) == expected
    if name in CONTINUOUS:
        assert logp(f"x[4] ~ {typed}", x=case.xs) == expected
        assert (
            logp(f"x ~ {typed}", x=bounds.get("lower", 1) - 0.01 if side != "upper" else case.xs[-1] + 0.05)
            == -inf
        )

    # Here the bounds are parameters too. Those of counts are kept off the steps of the density.
    priors, statement, values = with_variables(name, "".join(f", {key}={key}" for key in bounds))
    priors += "".join(f"\n{key} ~ Flat()" for key in bounds)
    pad = 0.5 * DISTRIBUTIONS[name].is_discrete
    values |= {key: at + (pad if key == "upper" else -pad) for key, at in bounds.items()}
    model = wb.Model(priors + statement, {"y": case.xs})
    assert model.logp(values) - logp(priors, **values) == expected
    assert_gradient(model, values)
    if name in CONTINUOUS:
        assert_gradient(wb.Model(priors + statement.replace("y ~", "x[4] ~")), values | {"x": case.xs})


@pytest.mark.parametrize("name", [name for name in SCALAR if SCALAR[name].deep])
def test_truncation_is_accurate_far_in_a_tail(name):
    case = SCALAR[name]
    lower, upper = case.deep
    for options, end in ((f", lower={lower}", inf), (f", lower={lower}, upper={upper}", upper)):
        expected = approx(case.density(upper) - log_mass(name, lower, end), abs=1e-7)
        assert logp(f"y ~ {call(name, options)}", {"y": upper}) == expected
        priors, statement, values = with_variables(name, options)
        model = wb.Model(priors + statement, {"y": upper})
        assert model.logp(values) == expected
        assert_gradient(model, values)


@pytest.mark.parametrize(
    ("law", "y", "expected"),
    [
        ("Normal(m, 1, upper=-60)", -61, stats.norm(1).logpdf(-61) - stats.norm(1).logcdf(-60)),
        ("Normal(m, 1, lower=60)", 61, stats.norm(1).logpdf(61) - stats.norm(1).logsf(60)),
        ("Normal(m, 1, lower=-inf, upper=inf)", 2, stats.norm(1).logpdf(2)),
        (
            "Normal(m, 1, lower=[-inf, 0, 0], upper=[3, 3, inf])",
            [2, 2, 2],
            stats.truncnorm([-inf, -1, -1], [2, 2, inf], 1).logpdf(2).sum(),
        ),
        ("StudentT(3, m, 1, lower=1)", 2, stats.t(3, 1).logpdf(2) + log(2)),
        (
            "Laplace(m, 1, lower=0.5, upper=[inf, 4])",
            [2, 2],
            -2
            + 2 * log(0.5)
            - log(stats.laplace(1).sf(0.5))
            - log(np.diff(stats.laplace(1).cdf([0.5, 4]))[0]),
        ),
        ("Gamma(2, m, lower=[-1, 0, 1])", [2, 2, 2], 3 * stats.gamma(2).logpdf(2) - stats.gamma(2).logsf(1)),
        ("Gamma(30, m, upper=1e-3)", 9e-4, stats.gamma(30).logpdf(9e-4) - stats.gamma(30).logcdf(1e-3)),
        (
            "LogNormal(m, 1, lower=0, upper=3)",
            2,
            stats.norm(1).logpdf(log(2)) - log(2) - stats.norm(1).logcdf(log(3)),
        ),
        ("Weibull(2, m, lower=[0, 1])", [2, 2], 2 * stats.weibull_min(2).logpdf(2) + 1),
        ("Exponential(m, lower=-2)", 2, -2),
        ("Poisson(m, lower=1)", 2, stats.poisson(1).logpmf(2) - log(1 - np.exp(-1))),
        ("Poisson(m, lower=0, upper=1)", 1, log(0.5)),
        ("Poisson(m, lower=2, upper=2)", 2, 0),
        ("Poisson(600 * m, upper=2)", 2, log(180000 / 180601)),
        ("Binomial(4, m / 2, lower=0, upper=9)", 2, log(6 / 16)),
        ("Binomial([1, 4], m / 2, lower=1)", [1, 2], log(6 / 15)),
        ("BetaBinomial([1, 4], m, 1, lower=1)", [1, 2], log(1 / 4)),
        ("Bernoulli(m / 3, lower=1)", 1, 0),
        ("Geometric(m / 2, lower=1, upper=2)", 2, log(1 / 3)),
    ],
)
def test_truncation_at_awkward_bounds(law, y, expected):
    model = wb.Model(f"m ~ Flat(); y ~ {law}", {"y": y})
    assert model.logp({"m": 1}) == approx(expected, abs=1e-9)
    assert_gradient(model, {"m": 1})


@pytest.mark.parametrize(
    ("law", "y", "expected"),
    [
        ("Poisson(900 * m, upper=2)", 2, log(405000 / 405901)),
        ("Gamma(2, m, lower=900)", 901, -1),
        ("Beta(900, m, upper=0.1)", 0.09, log(9000) + 899 * log(0.9)),
        ("Binomial(5000, m / 2, lower=4999)", 4999, log(5000 / 5001)),
    ],
)
def test_truncation_survives_a_tail_too_small_for_a_double(law, y, expected):
    assert logp(f"m ~ Flat(); y ~ {law}", {"y": y}, m=1) == approx(expected, abs=1e-8)


def test_bounds_on_flat_only_bound():
    model = wb.Model("x[2] ~ Flat(lower=1, upper=5)")
    assert model.logp({"x": [2, 4]}) == 0
    assert model.logp({"x": [0, 4]}) == model.logp({"x": [2, 6]}) == -inf
    assert logp("x ~ Flat()", x=-1e9) == 0


@pytest.mark.parametrize(
    ("law", "constant"),
    [
        ("Normal(0, 1", log(6)),
        ("Normal(zeros(3), [1, 1, 1]", log(6)),
        ("Normal(m, exp(m)", log(6)),
        ("Normal(m * ones(3), 1, lower=-1", log(6)),
        ("Uniform(0, 1", log(6)),
        ("Normal([0, 1, 2], 1", 0),
        ("Normal(m * [1, 2, 3], 1", 0),
    ],
)
@pytest.mark.parametrize("rows", [1, 2])
def test_ordering_adds_log_k_factorial_only_for_identical_elements(law, constant, rows):
    x = [0.1, 0.3, 0.6]
    model = wb.Model(f"m ~ Flat(); x[{rows}, 3] ~ {law}, ordered=True)")
    unordered = logp(f"m ~ Flat(); x[{rows}, 3] ~ {law})", m=0.2, x=x)
    assert model.logp({"m": 0.2, "x": x}) == approx(unordered + rows * constant)
    assert model.logp({"m": 0.2, "x": x[::-1]}) == -inf
    assert_gradient(model, {"m": 0.2, "x": x})


def test_ordered_dirichlet_and_ordered_data():
    x = [0.1, 0.3, 0.6]
    assert logp("x ~ Dirichlet(ones(3), ordered=True)", x=x) == approx(log(2 * factorial(3)))
    assert logp("x ~ Normal(0, 1, ordered=True)", {"x": x}) == approx(stats.norm.logpdf(x).sum() + log(6))
    assert "increasing" in refusal("x ~ Normal(0, 1, ordered=True)", {"x": x[::-1]}).cause
