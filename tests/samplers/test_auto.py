"""`auto` under default settings, on posteriors that are hard for NUTS, and what it says that it did."""

import json
from itertools import product

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import integrate, signal, stats
from threadpoolctl import threadpool_limits

import workbench as wb
from workbench.results.summary import summarise

SCHOOLS = {"y": [28, 8, -3, 7, -1, 1, 18, 12], "sigma": [15, 10, 16, 11, 9, 11, 10, 18]}
CENTRED = "mu ~ Normal(0, 5); tau ~ HalfCauchy(5); theta[8] ~ Normal(mu, tau); y ~ Normal(theta, sigma)"
FUNNEL = "v ~ Normal(0, 3); x[{}] ~ Normal(0, exp(v / 2))"
LEVELS = (0.005, 0.05, 0.5, 0.95, 0.995)


def sample(text, data=None, **settings):
    return wb.sample(text, data, **{"seed": 1, "draws": 5000, "diagnose": False, "cores": 1, **settings})


def assert_tails(draws, quantiles, levels=LEVELS):
    """The share of draws below each quantile, to 5 standard errors that must be small beside the tail."""
    draws = np.asarray(draws).reshape(*draws.shape[:2], -1)[..., 0]
    for level, quantile in zip(levels, quantiles, strict=True):
        below = (draws < quantile).astype(float)
        error = float(array_stats.mcse(below))
        assert 0 < error < 0.3 * min(level, 1 - level)
        assert abs(below.mean() - level) < 5 * error


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("x ~ Cauchy(3, 2)", stats.cauchy(3, 2)),
        ("x[10] ~ Cauchy(0, 1)", stats.cauchy()),
        ("x[3] ~ StudentT(2, 0, 1e-4)", stats.t(2, 0, 1e-4)),
        ("x ~ HalfCauchy(1)", stats.halfcauchy()),
        ("x ~ Gamma(0.1, 1); z ~ Laplace(0, 1)", stats.gamma(0.1)),
        ("x[20] ~ Weibull(0.7, 1)", stats.weibull_min(0.7)),
        ("x ~ Laplace(1e6, 1e-3); z ~ Logistic(0, 1e6)", stats.laplace(1e6, 1e-3)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_heavy_skewed_and_badly_scaled_posteriors_have_their_tails(text, law):
    tree = sample(text)
    assert not tree.sample_stats["diverging"].any()
    assert_tails(tree.posterior["x"], law.ppf(LEVELS))


def test_a_banana_has_its_tails():
    tree = sample("x ~ Normal(0, 1); z ~ StudentT(30, x**2, 0.5)", draws=30_000)
    assert_tails(tree.posterior["x"], stats.norm.ppf(LEVELS))


def test_many_mild_bananas_get_long_set_turns_and_have_their_tails():
    tree = sample("x[10] ~ Normal(0, 1); z[10] ~ Normal(0.5 * x**2, 1)")
    assert "166°" in tree.attrs["kernel"]
    assert_tails(tree.posterior["x"], stats.norm.ppf(LEVELS))


def test_a_gather_is_not_taken_to_cost_more_for_more_groups():
    text = "a[g] ~ Normal(0, 1); y ~ Cauchy(a[g], 1)"
    rows = np.arange(5000)
    few, many = (wb.Model(text, {"g": rows % n, "y": np.sin(rows)}).posterior.cost for n in (5, 500))
    assert many < 1.5 * few


def test_a_funnel_has_its_tails():
    tree = sample(FUNNEL.format(9))
    assert summarise(tree).status == "ok"
    assert_tails(tree.posterior["v"], stats.norm(0, 3).ppf(LEVELS))


def test_subdivided_steps_reach_the_neck_of_a_funnel_that_is_run_as_written():
    tree = sample(FUNNEL.format(2), rewrites=False, draws=150_000, cores=2)
    assert json.loads(tree.attrs["rewrites"]) == []
    assert "subdivided" in tree.attrs["kernel"]
    assert not tree.sample_stats["diverging"].any()
    assert_tails(tree.posterior["v"], stats.norm(0, 3).ppf(LEVELS))


def test_centred_eight_schools_match_quadrature_down_to_the_smallest_scales(assert_moments):
    y, sigma = map(np.array, SCHOOLS.values())
    grid = np.linspace(0, 200, 200_001)
    precisions = 1 / (sigma**2 + grid[:, None] ** 2)
    total, pull = precisions.sum(axis=1) + 1 / 25, precisions @ y
    exponent = (pull**2 / total - precisions @ y**2) / 2
    density = np.sqrt(precisions.prod(axis=1) / total) * np.exp(exponent) / (25 + grid**2)
    shares = integrate.cumulative_trapezoid(density, grid, initial=0)
    # Given tau, the first school is y + shrinkage * (mu - y), plus noise.
    shrinkage = sigma[0] ** 2 * precisions[:, 0]
    mean = y[0] + shrinkage * (pull / total - y[0])
    square = mean**2 + shrinkage**2 / total + shrinkage * grid**2
    first, second = (integrate.trapezoid(density * each, grid) / shares[-1] for each in (mean, square))

    tree = sample(CENTRED, SCHOOLS)
    assert summarise(tree).status == "ok"
    assert set(tree.posterior.data_vars) == {"mu", "tau", "theta"}
    assert_tails(tree.posterior["tau"], np.interp(LEVELS, shares / shares[-1], grid))
    assert_moments(tree.posterior["theta"][..., 0], first, second - first**2)


def test_a_posterior_near_a_normal_gets_a_warm_start_a_short_warm_up_and_few_steps():
    rng = np.random.default_rng(1)
    x = rng.normal(3, 1, (2000, 4))
    data = {"X": x, "y": rng.binomial(1, 1 / (1 + np.exp(-(x - 3) @ [1, -1, 0.5, 0])))}
    text = "a ~ Normal(0, 10); b[4] ~ Normal(0, 10); y ~ Bernoulli(logit_p=a + X @ b)"
    tree = sample(text, data, draws=1000)
    run = summarise(tree)
    assert (run.method, run.status) == ("split_hmc", "ok")
    assert "dense metric; warm start" in run.kernel
    assert tree.attrs["warmup"] < 200
    assert run.evaluations / run.least_ess < 4
    assert 0 < (tree.sample_stats["tree_depth"] > 0).mean() < 0.2
    assert sample(text, data, draws=10, warmup=300).attrs["warmup"] == 300


def test_a_mode_in_the_neck_of_a_funnel_is_not_taken_for_a_start():
    for seed in range(5):
        assert "; cold start" in sample(FUNNEL.format(9), rewrites=False, draws=1, seed=seed).attrs["kernel"]


def test_a_long_even_slope_is_not_taken_for_a_mode():
    y = np.array([1e20, -2e20, 3e20])
    variance = stats.invgamma(1, scale=y @ y / 2)
    for seed in range(3):
        tree = sample("s ~ Flat(lower=0); y ~ Normal(0, s)", {"y": y}, seed=seed)
        assert_tails(tree.posterior["s"], np.sqrt(variance.ppf(LEVELS)))


def test_a_neck_that_cannot_be_recentred_traps_no_chain():
    y = np.random.default_rng(3).binomial(20, np.random.default_rng(4).beta(3, 12, 25))
    text = "m ~ Beta(1, 1); k ~ HalfCauchy(20); p[25] ~ Beta(m * k, (1 - m) * k); y ~ Binomial(20, p)"
    model = wb.Model(text, {"y": y})
    for seed in range(8):
        assert (sample(model, seed=seed, draws=100).posterior["k"].median("draw") < 1000).all()


def test_a_curved_ridge_falls_back_to_nuts():
    tree = sample("x ~ Normal(0, 2); z ~ Normal(x**2, 0.2)", draws=100)
    assert tree.attrs["method"] == "nuts"
    assert (tree.sample_stats["tree_depth"] > 0).mean() > 0.95


def test_one_wide_direction_among_many_gets_a_low_rank_metric(assert_moments):
    tree = sample("m ~ Normal(0, 1); x[200] ~ Logistic(m, 0.1)", draws=1000)
    assert "; low-rank metric;" in tree.attrs["kernel"]
    assert_moments(tree.posterior["m"], 0, 1)


def test_a_jump_in_the_density_does_not_shrink_the_steps_without_end():
    for jump in (1.5, 3):
        tree = sample(f"x ~ Normal(0, 1); target += where(x > 0, 0, -{jump})")
        assert tree.sample_stats["n_steps"].mean() < 30
        assert_tails(tree.posterior["x"], [0], [1 / (1 + np.exp(jump))])


def test_effects_whose_scales_are_known_are_drawn_independently(assert_moments):
    design = np.random.default_rng(2).normal(size=(30, 20))
    y, covariance = design.sum(axis=1), np.linalg.inv(design.T @ design + np.eye(20))
    tree = sample("b[20] ~ Normal(0, 1); y ~ Normal(X @ b, 1)", {"X": design, "y": y}, draws=1000)
    assert (tree.attrs["method"], summarise(tree).status) == ("direct", "ok")
    assert_moments(tree.posterior["b"][..., 3], (covariance @ design.T @ y)[3], covariance[3, 3])


def test_what_is_kept_does_not_change_the_chain():
    whole, part = sample(CENTRED, SCHOOLS, draws=50), sample(CENTRED, SCHOOLS, draws=50, keep=["tau"])
    np.testing.assert_array_equal(whole.posterior["tau"], part.posterior["tau"])


def test_divergences_are_met_with_each_remedy_in_turn_and_reported():
    """No remedy removes a wall, so all are tried, and the run with the fewest divergences is kept."""
    text = "top ~ HalfNormal(10); y ~ Uniform(0, top); s ~ HalfNormal(1); e[3] ~ Laplace(0, s)"
    tree = sample(text, {"y": [1, 2, 5]}, draws=200)
    run = summarise(tree)
    assert ["smaller steps" in run.remedies[0], "non-centred" in run.remedies[1]] == [True, True]
    assert set(run.remedies) <= set(run.notes)
    counts = [int(word) for remedy in run.remedies for word in remedy.split() if word.isdigit()]
    assert run.divergences == min(counts)
    assert run.status == "suspect"
    assert run.evaluations > 2 * int(tree.sample_stats["n_steps"].sum())


def test_a_remedy_that_works_replaces_every_draw(monkeypatch):
    from workbench.samplers import auto

    reckless = auto.Care(rejection=0.4, least_rejection=0.4, tolerance=np.inf)
    monkeypatch.setattr(auto, "USUAL", reckless)
    tree = sample("v ~ Normal(0, 1.5); x ~ Normal(0, exp(v))", rewrites=False, draws=None)
    run = summarise(tree)
    assert "None diverged in that run, which was kept" in run.remedies[0]
    assert run.divergences == 0
    assert np.log2(run.draws / 1000) % 1 == 0


def test_nuts_takes_over_when_the_chains_mix_slowly():
    """Warm-up sees one peak, which looks normal, and a quarter turn seldom crosses to the other."""
    tree = sample("x ~ Flat(); target += logsumexp([-2 * (x - 1.4)**2, -2 * (x + 1.4)**2])", draws=None)
    assert "had not converged in 2,000 draws" in summarise(tree).remedies[0]
    assert (tree.sample_stats["tree_depth"][:, 2000:] > 0).mean() > 0.6
    assert_tails(tree.posterior["x"], [0], [0.5])


def test_options_that_fix_the_step_or_the_metric_are_obeyed():
    fixed = sample(CENTRED, SCHOOLS, sampler={"auto": {"step_size": 0.05}}, draws=20)
    assert (fixed.sample_stats["step_size"] == 0.05).all()
    text = "x ~ MvNormal(zeros(3), 0.9 + 0.1 * eye(3)); target += -(x**4) / 9"
    tree = sample(text, sampler={"auto": {"metric": "diagonal", "target_accept": 0.99}}, draws=500)
    assert "; diagonal metric;" in tree.attrs["kernel"]
    assert tree.sample_stats["acceptance_rate"].mean() > 0.975


@pytest.mark.parametrize("effects", ["b ~ Normal(0, t * k)", "z[15] ~ Normal(0, 1); b = z * t * k"])
def test_a_logistic_horseshoe_on_correlated_columns_mixes_in_either_spelling(effects):
    rng = np.random.default_rng(0)
    X = 0.8 * rng.normal(size=(200, 15)) + 0.6 * rng.normal(size=(200, 1))
    data = {"X": X, "y": X[:, :3] @ [2, -2, 1] > rng.logistic(size=200)}
    text = f"t ~ HalfCauchy(0.5); k[15] ~ HalfCauchy(1); {effects}; y ~ Bernoulli(logit_p=X @ b)"
    tree = wb.sample(text, data, seed=2, cores=1)
    assert tree["posterior"].sizes["draw"] == 1000
    assert not tree["sample_stats"]["diverging"].any()
    assert tree["sample_stats"]["n_steps"].mean() < 15


@pytest.mark.parametrize(("sigma", "level"), [(0.005, 0), (0.1, 2), (0.1, 9)])
def test_a_walk_under_counts_mixes_whether_they_say_little_or_much(sigma, level):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(level + np.cumsum(rng.normal(0, sigma, 40))))
    tree = wb.sample(
        "s ~ HalfNormal(1); x[40] ~ RandomWalk(s); y ~ Poisson(exp(x))", {"y": counts}, seed=1, cores=1
    )
    assert tree["posterior"].sizes["draw"] == 1000
    assert not tree["sample_stats"]["diverging"].any()
    assert tree["sample_stats"]["n_steps"].mean() < 10


def test_curves_with_a_rate_and_a_midpoint_each_match_quadrature_in_few_steps(assert_moments):
    t, g = np.tile(np.linspace(20, 60, 5), 6), np.repeat(np.arange(6), 5)
    y = np.random.default_rng(6).binomial(20, stats.logistic.cdf(0.1 * (t - 30 - 7 * g)))
    text = "rate[6] ~ LogNormal(-2, 0.5); mid[6] ~ Normal(40, 20); "
    text += "y ~ Binomial(20, logit_p=rate[g] * (t - mid[g]))"
    tree = sample(text, {"t": t, "g": g, "y": y}, draws=2000)
    assert "`mid` rescaled with `rate`" in tree.attrs["rewrites"]
    assert tree["sample_stats"]["n_steps"].mean() < 4
    log_rate, mid = np.meshgrid(np.linspace(-5, 0.5, 200), np.linspace(-20, 160, 400))
    for curve in (0, 5):
        odds = np.exp(log_rate)[..., None] * (t[g == curve] - mid[..., None])
        fit = (y[g == curve] * odds - 20 * np.logaddexp(0, odds)).sum(axis=-1)
        weights = np.exp(fit - fit.max()) * stats.norm.pdf(log_rate, -2, 0.5) * stats.norm.pdf(mid, 40, 20)
        for name, values in {"rate": np.exp(log_rate), "mid": mid}.items():
            mean = np.average(values, weights=weights)
            variance = np.average((values - mean) ** 2, weights=weights)
            assert_moments(tree.posterior[name][..., curve], mean, variance)


def test_the_threads_that_blas_has_change_neither_the_draws_of_a_seed_nor_its_estimate():
    generator = np.random.default_rng(0)
    data = {"X": generator.normal(size=(1501, 171)), "y": generator.normal(size=1501)}
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            model = wb.Model("b[171] ~ Normal(0, 10); s ~ HalfNormal(2); y ~ Normal(X @ b, s)", data)
            tree = wb.sample(model, chains=1, draws=10, warmup=20, seed=1, diagnose=False)
            found.append([tree.posterior["b"], wb.fit(model, restarts=1, seed=1, diagnose=False).values["b"]])
    np.testing.assert_equal(*([np.asarray(each) for each in own] for own in found))


@pytest.mark.parametrize("level", [0, 4])
def test_a_hidden_autoregression_under_counts_takes_few_steps_and_agrees_with_the_model_as_written(level):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(level + signal.lfilter([0.4], [1, -0.7], rng.normal(size=30))))
    text = "m ~ Normal(2, 2); k ~ Uniform(-0.9, 0.9); s ~ LogNormal(-1, 0.3); e[30] ~ Normal(0, 1); "
    text += "y ~ Poisson(exp(m + recur(k, s * e[1:], s * e[0] / sqrt(1 - k ** 2))))"
    ours, plain = (
        wb.sample(text, {"y": counts}, seed=1, cores=1, draws=2000, diagnose=False, **keys)
        for keys in ({}, {"sampler": "nuts", "rewrites": False})
    )
    assert "`e` partly centred" in ours.attrs["rewrites"]
    assert ours["sample_stats"]["n_steps"].mean() < 5
    for name, power in product("mkse", (1, 2)):
        batches = [tree.posterior[name].values.reshape(40, 200, -1) ** power for tree in (ours, plain)]
        means, errors = zip(*((x.mean((0, 1)), x.mean(1).var(0) / 40) for x in batches), strict=True)
        assert (abs(means[0] - means[1]) < 5 * np.sqrt(sum(errors))).all()


def test_a_series_whose_scale_can_be_zero_keeps_that_part_of_its_posterior():
    y = np.random.default_rng(0).normal(size=30)
    text = "s ~ Normal(0, 0.5); e[30] ~ Normal(0, 1); k ~ Uniform(0.499, 0.501); "
    text += "y ~ Normal(recur(k, maximum(s, 0) * e[1:], maximum(s, 0) * e[0]), 1)"
    responses = signal.lfilter([1], [1, -0.5], np.eye(30), axis=0)

    def density(s):
        covariance = s * s * responses @ responses.T + np.eye(30)
        return stats.multivariate_normal.pdf(y, cov=covariance) / stats.norm.pdf(y).prod()

    odds = 2 * integrate.quad(lambda s: density(s) * stats.norm.pdf(s, 0, 0.5), 0, 3)[0]
    draws = wb.sample(text, {"y": y}, seed=1, cores=1, draws=2000, diagnose=False).posterior["s"]
    assert float((draws > 0).mean()) == pytest.approx(odds / (1 + odds), abs=0.04)
