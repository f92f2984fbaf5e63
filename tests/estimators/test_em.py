"""EM against the model's own density, against hmmlearn and scikit-learn, and on hard data. All is made up."""

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.mixture import GaussianMixture

import workbench as wb
from workbench.estimators.problem import pose
from workbench.estimators.search import Search

RANDOM = np.random.default_rng(0)
Z = np.cumsum(RANDOM.random(240) < 0.15) % 2
X = RANDOM.normal(size=240)
Y = RANDOM.normal(4 * Z - 2, 1 + Z / 2)
POINTS = RANDOM.normal(size=(240, 2)) @ [[1, 0.5], [0, 1]] + np.array([[-2, 0], [2, 2]])[Z]
COUNTS = RANDOM.poisson(1 + 5 * Z)
SYMBOLS = (Z + RANDOM.choice(3, 240, p=[0.8, 0.15, 0.05])) % 3
GAPS = np.where(RANDOM.random(240) < 0.3, np.nan, 1)

MIXTURE = "w ~ Dirichlet(ones(2)); z[len(y)] ~ Categorical(w); "
CHAIN = "P[2] ~ Dirichlet(ones(2)); start ~ Dirichlet(ones(2)); z[len(y)] ~ MarkovChain(P, init=start); "
NORMALS = "mu[2] ~ Normal(0, 5); s[2] ~ HalfNormal(2); y ~ Normal(mu[z], s[z])"
CENTRES = "mu[2, 2] ~ Normal(0, 5); "
COVARIANCES = {
    "full": "S[2] ~ InverseWishart(4, eye(2)); y ~ MvNormal(mu[z], S[z])",
    "tied": "S ~ InverseWishart(4, eye(2)); y ~ MvNormal(mu[z], S)",
    "diag": "S[2, 2] ~ InverseGamma(2, 2); y ~ Normal(mu[z], sqrt(S[z]))",
}
# A model, its data, and the parameters that have no closed form.
SHAPES = {
    "scales": (MIXTURE + NORMALS, {"y": Y}, []),
    "ordered scales": (MIXTURE + NORMALS.replace("(2)", "(2, ordered=True)"), {"y": -Y}, []),
    "ordered weights": (MIXTURE.replace("(2))", "(2), ordered=True)") + NORMALS, {"y": Y}, []),
    "bounded means": (MIXTURE + NORMALS.replace("5)", "5, upper=1, ordered=True)"), {"y": Y}, []),
    "bounded scales": (MIXTURE + NORMALS.replace("(2)", "(2, lower=1.3)"), {"y": Y}, []),
    "regressions with one precision": (
        "p ~ Beta(2, 2); a[2] ~ Normal(0, 2); b[2] ~ Normal(0, 2); t ~ Gamma(2, 2); "
        "z[len(y)] ~ Bernoulli(p); y ~ Normal(a[z] + b[z] * x, 1 / sqrt(t))",
        {"y": Y + X * Z, "x": X},
        [],
    ),
    "outcomes of several forms that share parameters": (
        MIXTURE + "m[2] ~ Flat(); c ~ Flat(); d[2] ~ Flat(); s[2] ~ HalfNormal(2); "
        "S ~ InverseWishart(4, eye(2)); y ~ Normal(m[z] + c * x, s[z]); u ~ Normal(m[z], 2 * s[z]); "
        "v ~ Normal(d[z], s[0]); pair ~ MvNormal(m, S)",
        {"y": Y + X, "x": X, "u": 2 * POINTS[:, 0], "v": POINTS[:, 1], "pair": POINTS},
        [],
    ),
    "known errors": (MIXTURE + "m[2] ~ Normal(0, 5); y ~ Normal(m[z], e)", {"y": Y, "e": 1 + X**2}, []),
    "correlations": (
        f"{MIXTURE}{CENTRES}L[2] ~ LKJCholesky(2, 2); s[2, 2] ~ HalfNormal(1); "
        "y ~ MvNormal(mu[z], chol=L[z], sigma=s[z])",
        {"y": POINTS},
        [],
    ),
    "one correlation": (
        f"{MIXTURE}{CENTRES}L ~ LKJCholesky(2, 2); s[2, 2] ~ HalfNormal(1); "
        "y ~ MvNormal(mu[z], chol=L, sigma=s[z])",
        {"y": POINTS},
        ["mu", "L", "s"],
    ),
    "heavy tails": (MIXTURE + NORMALS.replace("Normal(mu", "StudentT(5, mu"), {"y": Y}, ["mu", "s"]),
    "shapes and rates": (
        MIXTURE + "a[2] ~ HalfNormal(9); b[2] ~ HalfNormal(9); y ~ Gamma(a[z], b[z])",
        {"y": np.exp(Y / 2)},
        ["a", "b"],
    ),
    "zero inflation": (
        "p ~ Beta(1, 1); rate ~ Gamma(2, 1); z[len(y)] ~ Bernoulli(p); y ~ Poisson(z * rate)",
        {"y": COUNTS * Z},
        [],
    ),
    "waits": (MIXTURE + "m[2] ~ HalfNormal(9); y ~ Exponential(1 / m[z])", {"y": X**2 * 20**Z + 0.1}, []),
    "trials": (MIXTURE + "p[2] ~ Beta(1, 1); y ~ Binomial(20, p[z])", {"y": COUNTS}, []),
    "shared by rows": (
        "p ~ Beta(1, 1); q ~ Beta(1, 1); here[site] ~ Bernoulli(p); y ~ Bernoulli(here[site] * q)",
        {"site": np.arange(240) // 4, "y": Z * (X > 0)},
        [],
    ),
    "net with gaps": (
        "a ~ Beta(1, 1); t[2, 2] ~ Beta(1, 1); rain ~ Bernoulli(a); hose ~ Bernoulli(0.5); "
        "wet ~ Bernoulli(t[rain, hose])",
        {"rain": Z * GAPS, "hose": (X > 0) * GAPS[::-1], "wet": Y + X > 0},
        [],
    ),
    "table of p and 1 - p": (
        "p ~ Beta(1, 1); q ~ Beta(1, 1); z[len(y)] ~ MarkovChain([[p, 1 - p], [1 - q, q]]); "
        "y ~ Normal(4 * z - 2, 1.2)",
        {"y": Y * GAPS},
        [],
    ),
    "sequences, partly known": (
        CHAIN.replace("=start", "=start, by=g") + NORMALS,
        {"y": Y, "g": np.arange(240) % 20, "z": np.where(np.isnan(GAPS), Z, np.nan)},
        [],
    ),
    "change point": (
        "at ~ DiscreteUniform(1, 59); a ~ Exponential(1); b ~ Exponential(1); "
        "y ~ Poisson(where(arange(60) < at, a, b))",
        {"y": np.concatenate([COUNTS[Z == 0][:25], COUNTS[Z == 1][:35]])},
        ["a", "b"],
    ),
}


def em(model, data=None, **options):
    return wb.fit(model, data, **({"method": "em", "seed": 1, "cores": 1, "restarts": 3} | options))


@pytest.mark.parametrize("shape", SHAPES)
def test_em_never_falls_and_ends_where_a_gradient_search_does(shape):
    text, data, numerical = SHAPES[shape]
    model = wb.Model(text, data)
    assert [variable.name for variable in Search(pose(model, "em")).numerical] == numerical
    found, polished = em(model), em(model, method="mle")
    for restart in found.restarts:
        assert (np.diff(restart.trace) > -1e-9).all()
    assert found.status == polished.status == "ok"
    assert found.log_likelihood == pytest.approx(polished.log_likelihood, abs=1e-7)
    for name, value in found.values.items():
        assert_allclose(value, polished.values[name], atol=2e-4)


def test_mle_leaves_em_after_a_few_rounds_where_each_would_hold_a_search():
    text = "P[2] ~ Dirichlet([1, 1]); z[len(y)] ~ MarkovChain(P, init=stationary(P)); " + NORMALS
    slow, quick = (em(text, {"y": Y}, method=method) for method in ("em", "mle"))
    assert quick.log_likelihood == pytest.approx(slow.log_likelihood, abs=1e-7)
    assert quick.iterations <= 10 < slow.iterations


def test_the_log_likelihood_is_the_density_less_the_priors():
    model = wb.Model(MIXTURE + "mu[2] ~ Flat(); s[2] ~ Flat(lower=0); y ~ Normal(mu[z], s[z])", {"y": Y})
    found = em(model, max_iterations=4, tolerance=0, restarts=1)
    assert found.iterations == len(found.trace) == 4
    assert found.log_likelihood == found.trace[-1] == pytest.approx(model.logp(found.values), abs=1e-9)
    assert em(model, max_iterations=300, tolerance=0, restarts=1).iterations == 300
    assert found.bic == pytest.approx(5 * np.log(240) - 2 * found.log_likelihood)


def test_stopping_early_is_suspect():
    with pytest.warns(wb.SuspectRunWarning, match="not converged"):
        assert not em(MIXTURE + NORMALS, {"y": Y}, max_iterations=2).converged


def test_a_seed_gives_one_result_on_any_number_of_cores():
    first, second = (em(*SHAPES["heavy tails"][:2], cores=cores, restarts=4) for cores in (1, 2))
    assert first.restarts == second.restarts
    assert_array_equal(first.values["mu"], second.values["mu"])


def test_one_state_pools_its_sequences():
    model = "mu[1] ~ Normal(0, 1); v[1] ~ InverseGamma(2, 2); z[4] ~ MarkovChain([[1]], by=g); "
    found = em(model + "y ~ Normal(mu[z], sqrt(v[z]))", {"y": [0, 2, 10, 12], "g": [0, 0, 1, 1]})
    assert_allclose([found.values["mu"], found.values["v"]], [[6], [26]], rtol=1e-12)


def test_a_mixture_far_from_zero_is_the_same_mixture():
    near, far = (em(MIXTURE + NORMALS, {"y": Y + shift}) for shift in (0, 1e9))
    assert_allclose(far.values["mu"] - 1e9, near.values["mu"], atol=1e-4)
    assert_allclose(far.values["s"], near.values["s"], atol=1e-4)


def test_narrow_clusters_far_apart_are_no_collapse():
    found = em(MIXTURE + NORMALS, {"y": X + 1e10 * Z})
    assert_allclose(found.values["s"], [X[Z == 0].std(), X[Z == 1].std()], rtol=1e-5)


def test_restarts_that_collapse_are_discarded():
    found = em(
        MIXTURE + NORMALS, {"y": [*[9.0] * 5, *np.linspace(-10, -3, 12), *np.linspace(1, 8, 8)]}, restarts=30
    )
    assert {restart.outcome for restart in found.restarts} == {"best", "finished", "collapsed"}
    assert found.values["s"].min() > 1
    assert "discarded" in found.notes[0]


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (NORMALS, [0] * 5 + [10, 12, 15, 19]),
        (NORMALS.replace("Normal(mu", "StudentT(5, mu"), [0.1] * 5 + [10, 12, 15, 19]),
        (CENTRES + COVARIANCES["full"], np.vstack([X[:5, None] * [1, 2] + 100, POINTS[:9] / 9])),
    ],
)
def test_if_all_restarts_collapse_there_is_no_estimate(model, y):
    with pytest.raises(wb.SamplingError, match="All 2 restarts collapsed"):
        em(MIXTURE + model, {"y": y}, restarts=2)


def test_true_values_follow_the_order_of_the_estimate():
    truth = {"values": {"w": [0.7, 0.3], "mu": [3, -3], "s": [1, 0.5]}, "seed": 1}
    found = em(MIXTURE.replace("len(y)", "300") + NORMALS, simulate=truth)
    assert_array_equal(found.truth["mu"], [-3, 3])
    for name, value in found.truth.items():
        assert (abs(found.values[name] - value) < 4 * found.standard_errors[name]).all()


@pytest.mark.parametrize("kind", COVARIANCES)
def test_a_mixture_is_scikit_learns(kind):
    ours = em(MIXTURE + CENTRES + COVARIANCES[kind], {"y": POINTS})
    theirs = GaussianMixture(2, covariance_type=kind, reg_covar=0, tol=1e-13, max_iter=2000, random_state=0)
    order = np.argsort(theirs.fit(POINTS).means_[:, 0])
    assert ours.log_likelihood == pytest.approx(theirs.score(POINTS) * 240, abs=1e-7)
    assert (ours.aic, ours.bic) == pytest.approx((theirs.aic(POINTS), theirs.bic(POINTS)))
    assert_allclose(ours.values["w"], theirs.weights_[order], atol=1e-4)
    assert_allclose(ours.values["mu"], theirs.means_[order], atol=1e-4)
    assert_allclose(
        ours.values["S"], theirs.covariances_[slice(None) if kind == "tied" else order], atol=1e-4
    )


@pytest.mark.parametrize(
    ("emission", "y", "peer", "attributes"),
    [
        (
            NORMALS,
            Y,
            lambda **shared: hmm.GaussianHMM(covars_prior=0, min_covar=0, **shared),
            lambda values: {"means_": values["mu"][:, None], "covars_": values["s"][:, None] ** 2},
        ),
        (
            "rate[2] ~ Gamma(2, 1); y ~ Poisson(rate[z])",
            COUNTS,
            hmm.PoissonHMM,
            lambda values: {"lambdas_": values["rate"][:, None]},
        ),
        (
            "E[2] ~ Dirichlet(ones(3)); y ~ Categorical(E[z])",
            SYMBOLS,
            hmm.CategoricalHMM,
            lambda values: {"emissionprob_": values["E"]},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning:hmmlearn")
def test_a_chain_is_a_fixed_point_of_hmmlearn_and_no_lower_than_its_own(emission, y, peer, attributes):
    ours, rows = em(CHAIN + emission, {"y": y}, restarts=6), y[:, None]
    given = {"startprob_": ours.values["start"], "transmat_": ours.values["P"], **attributes(ours.values)}
    theirs = peer(n_components=2, init_params="", n_iter=1)
    for name, value in given.items():
        setattr(theirs, name, value.copy())
    assert theirs.score(rows) == pytest.approx(ours.log_likelihood, abs=1e-8)
    theirs.fit(rows)
    for name, value in given.items():
        assert_allclose(getattr(theirs, name).ravel(), value.ravel(), atol=1e-4)
    afresh = peer(n_components=2, n_iter=200, tol=1e-8, random_state=0).fit(rows)
    assert ours.log_likelihood >= afresh.score(rows) - 1e-6


def test_latents_that_cannot_be_summed_out_are_refused():
    with pytest.raises(wb.InputError, match=r"`n` has no largest value.*gibbs"):
        em("rate ~ Gamma(9, 1); n[3] ~ Poisson(rate); y ~ Binomial(n, 0.5)", {"y": [3, 4, 5]})
