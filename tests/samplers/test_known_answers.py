"""Whole runs against closed forms."""

import numpy as np
import pytest
from scipy import integrate, stats

import workbench as wb

SAMPLERS = [
    "auto",
    "nuts",
    "hmc",
    "slice",
    "metropolis",
    {"nuts": {"metric": "dense"}},
    {"hmc": {"steps": 5}},
    {"hmc": {"step_size": 0.2}},
    {"metropolis": {"scale": 1}},
    {"metropolis": {"proposal": "cauchy"}},
    {"metropolis": {"proposal": "uniform", "coordinatewise": True}},
    {"metropolis": {"proposal": "Normal(2, 3)"}},
]


def sample(text, data=None, **settings):
    return wb.sample(text, data, **{"seed": 1, "draws": 5000, "diagnose": False, **settings})


@pytest.mark.parametrize("sampler", SAMPLERS, ids=str)
def test_scales_are_standard_deviations(sampler, assert_moments):
    draws = sample("mu ~ Normal(0, 2); y ~ Normal(mu, 1)", {"y": 3}, sampler=sampler)
    assert_moments(draws.posterior["mu"], 2.4, 0.8)


@pytest.mark.parametrize(
    "sampler", [*SAMPLERS, {"metropolis": {"proposal": {"rate": "Exponential(0.4)"}}}], ids=str
)
def test_a_positive_parameter_gets_its_jacobian(sampler, assert_moments):
    draws = sample("rate ~ Gamma(3, 1); y ~ Poisson(rate)", {"y": [0, 1]}, sampler=sampler)
    assert_moments(draws.posterior["rate"], 4 / 3, 4 / 9)


@pytest.mark.parametrize("sampler", ["auto", "nuts", "hmc", "metropolis"])
def test_a_correlated_regression_matches_its_closed_form(sampler, assert_moments):
    year = np.arange(2000.0, 2020.0)
    y = 3 + 0.5 * (year - 2000) + np.random.default_rng(1).normal(size=20)
    design = np.column_stack([np.ones(20), year])
    covariance = np.linalg.inv(design.T @ design)
    draws = sample(
        "b[2] ~ Flat(); y ~ Normal(b[0] + b[1] * year, 1)", {"year": year, "y": y}, sampler=sampler
    )
    for j, mean in enumerate(covariance @ design.T @ y):
        assert_moments(draws.posterior["b"][..., j], mean, covariance[j, j])


@pytest.mark.parametrize("sampler", ["auto", "nuts", "hmc", "slice", "metropolis"])
@pytest.mark.parametrize(("centre", "spread"), [(1e9, 1), (0, 1e-7), (-1e5, 1e4)])
def test_warm_up_finds_a_posterior_that_is_far_or_badly_scaled(sampler, centre, spread, assert_moments):
    y = centre + spread * np.random.default_rng(2).normal(size=50)
    text = "m ~ Flat(); log_s ~ Flat(); y ~ Normal(m, exp(log_s))"
    draws = sample(text, {"y": y}, sampler=sampler)
    assert_moments(draws.posterior["m"], y.mean(), y.var(ddof=1) / 50 * 49 / 47)


def test_a_predictor_in_the_hundreds_under_a_log_link_is_no_obstacle():
    x = 100 * np.random.default_rng(3).normal(size=200)
    y = np.random.default_rng(4).poisson(np.exp(5 + x / 200))
    for seed in range(5):
        text = "a ~ Normal(0, 10); b ~ Normal(0, 10); y ~ Poisson(exp(a + b * x))"
        b = sample(text, {"x": x, "y": y}, seed=seed, draws=200).posterior["b"]
        np.testing.assert_allclose(b.mean("draw"), 0.005, atol=3e-4)


@pytest.mark.parametrize("sampler", ["auto", "nuts", "hmc"])
def test_a_funnel_is_non_centred_and_comes_out_right(sampler, assert_moments):
    draws = sample("v ~ Normal(0, 3); x[9] ~ Normal(1, exp(v / 2))", sampler=sampler)
    assert "`x` non-centred" in draws.attrs["description"]
    assert not draws.sample_stats["diverging"].any()
    assert_moments(draws.posterior["v"], 0, 9)
    assert_moments((draws.posterior["x"][..., 0] - 1) / np.exp(draws.posterior["v"] / 2), 0, 1)


def test_a_funnel_run_as_written_is_flagged():
    with pytest.warns(wb.SuspectRunWarning, match="`v`"):
        sample(
            "v ~ Normal(0, 3); x[9] ~ Normal(0, exp(v / 2))",
            sampler="nuts",
            rewrites=False,
            diagnose=True,
            draws=1000,
        )


def test_partly_centred_effects_match_quadrature(assert_moments):
    rng = np.random.default_rng(5)
    sigma = np.geomspace(0.1, 5, 30)
    y = rng.normal(0, np.hypot(1, sigma))
    draws = sample(
        "tau ~ HalfNormal(2); e[30] ~ Normal(0, tau); y ~ Normal(e, sigma)",
        {"y": y, "sigma": sigma},
        sampler="nuts",
    )
    assert "`e` partly non-centred" in draws.attrs["description"]

    def weighted(tau, power):
        return tau**power * stats.norm.pdf(tau, 0, 2) * stats.norm.pdf(y, 0, np.hypot(tau, sigma)).prod()

    mass, first, second = (integrate.quad(weighted, 0, 6, (power,), epsabs=0)[0] for power in range(3))
    assert_moments(draws.posterior["tau"], first / mass, second / mass - (first / mass) ** 2)


def test_constrained_priors_have_their_known_moments(assert_moments):
    text = """
    w ~ Dirichlet([1, 2, 5])
    L ~ LKJCholesky(3, 2)
    S ~ InverseWishart(20, eye(2))
    o[3] ~ Uniform(0, 1, ordered=True)
    """
    draws = sample(text).posterior
    assert_moments(draws["w"][..., 0], *stats.beta(1, 7).stats())
    assert_moments((draws["L"].values @ draws["L"].values.mT)[..., 2, 1], 0, 1 / 6)
    assert_moments(draws["S"][..., 1, 1], *stats.invgamma(9.5, scale=0.5).stats())
    assert_moments(draws["o"][..., 2], *stats.beta(3, 1).stats())


@pytest.mark.parametrize(("correlation", "metric"), [(0.999, "dense"), (0, "diagonal")])
def test_the_metric_is_dense_only_where_that_pays(correlation, metric):
    text = f"x ~ MvNormal(zeros(12), {correlation} + {1 - correlation} * eye(12))"
    draws = sample(text, draws=200, sampler="nuts")
    assert draws.attrs["description"].endswith(f"; {metric} metric")
    assert float(draws.sample_stats["n_steps"].mean()) < 8


def test_a_fixed_scale_has_the_acceptance_that_theory_gives():
    for scale in (0.1, 2.4, 50):
        draws = sample("x ~ Normal(0, 1)", sampler={"metropolis": {"scale": scale}}, draws=20_000)
        expected = 2 / np.pi * np.arctan(2 / scale)
        assert float(draws.sample_stats["acceptance_rate"].mean()) == pytest.approx(expected, abs=0.01)


def test_hmc_takes_the_steps_that_it_is_given():
    statistics = sample(
        "x ~ Normal(0, 1)", sampler={"hmc": {"step_size": 0.01, "steps": 7}}, draws=10
    ).sample_stats
    assert (statistics["n_steps"] == 7).all()
    assert (statistics["step_size"] == 0.01).all()
