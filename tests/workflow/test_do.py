import numpy as np
import pytest
from scipy import integrate, special

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore::workbench.SuspectRunWarning")

RANDOM = np.random.default_rng(2)
Z = RANDOM.normal(1, 1, 30)
X = Z + RANDOM.normal(0, 1, 30)
M = 0.5 * X + RANDOM.normal(0, 1, 30)
DATA = {"z": Z, "x": X, "m": M, "y": X + Z + M, "hit": 1 * (M > 0.5), "arm": ["drug", "none", "none"] * 10}
PRIORS = "a ~ Normal(0, 1); b ~ Normal(0, 1); "
NET = "Z ~ Bernoulli(0.3); X ~ Bernoulli([0.2, 0.9][Z]); Y ~ Bernoulli([[0.1, 0.5], [0.3, 0.8]][X, Z])"


def under(text, do, observed=None, data=DATA):
    """The draws of the posterior, with an axis to spare, and those of the interventions."""
    tree = wb.sample(
        text, data, do=do, observed=observed, chains=1, draws=50, warmup=50, seed=1, diagnose=False
    )
    assert wb.findings(tree)["do"]["status"] == "ok"
    posterior = {name: draws.values[0][..., None] for name, draws in tree["posterior"].items()}
    return posterior, {name: draws.values[0] for name, draws in tree["interventions"].items()}


def test_the_effect_is_the_average_over_the_confounder_and_not_the_association():
    found = wb.findings(wb.sample(NET, do={"X": [0, 1]}, seed=1))["do"]["outcomes"]["Y"]
    assert [each["mean"] for each in found["means"].values()] == pytest.approx([0.22, 0.45])
    effect = found["effects"]["X=1 vs X=0"]
    assert (effect["q5"], effect["q95"], effect["p_positive"]) == pytest.approx(
        (0.7 * 0.2 + 0.3 * 0.3, 0.23, 1)
    )
    seen = [wb.sample(NET, {"X": x}, sampler="exact", seed=1)["posterior"]["Y"].values.mean() for x in (0, 1)]
    assert seen[1] - seen[0] == pytest.approx((0.042 + 0.216) / 0.41 - (0.056 + 0.015) / 0.59, abs=0.04)


def test_a_single_setting_is_compared_with_no_intervention():
    found = wb.findings(wb.sample(NET, do={"X": 1}, seed=1))["do"]["outcomes"]["Y"]
    assert found["means"]["no intervention"]["mean"] == pytest.approx(0.042 + 0.216 + 0.056 + 0.015)
    draws, found = under(PRIORS + "y ~ Normal(a * x + b * z, 1)", {"x": 2})
    assert found["y_effect"] == pytest.approx(draws["a"] * (2 - X.mean()))


def test_a_modelled_treatment_is_cut_from_its_causes_and_the_confounder_stays():
    text = (
        PRIORS
        + "c ~ Normal(0, 1); z ~ Normal(c, 1); x ~ Normal(c * z, 1); hit ~ Bernoulli(logit_p=a * x + b * z)"
    )
    draws, found = under(text, {"x": [-1, 0.5]}, ["z", "x", "hit"])
    assert list(found) == ["hit", "hit_effect"]
    expected = special.expit((draws["a"] * [-1, 0.5])[..., None] + (draws["b"] * Z)[:, None]).mean(axis=-1)
    assert found["hit"] == pytest.approx(expected)


def test_centring_keeps_the_values_of_the_data_and_the_outcome_its_own_scale():
    text = PRIORS + "s = (y - mean(y)) / std(y); s ~ Normal(a + b * (x - mean(x)) / std(x), 1)"
    draws, found = under(text, {"x": [0, 1]})
    assert found["y_effect"] == pytest.approx(draws["b"] * DATA["y"].std() / X.std())


def test_the_mean_of_a_logged_outcome_counts_its_noise_and_its_children_see_it():
    text = PRIORS + "l = log(w); l ~ Normal(a * x, 0.8); y ~ Normal(b * w, 1)"
    draws, found = under(text, {"x": [0, 1]}, ["l", "y"], DATA | {"w": np.exp(M)})
    assert found["w"] == pytest.approx(np.exp(draws["a"] * [0, 1] + 0.32))
    assert found["y"] == pytest.approx(draws["b"] * found["w"])


@pytest.mark.parametrize(
    ("mediation", "mean"),
    [
        ("m ~ Normal(a * x, 1); y ~ Normal(b * m + x, 1)", lambda a, b, x: a * b * x + x),
        ("m ~ Normal(a * x, 1); y ~ Normal(b * m ** 2, 1)", lambda a, b, x: b * ((a * x) ** 2 + 1)),
        ("m[30] ~ Normal(a * x, 1); y ~ Normal(b * m, 1)", lambda a, b, x: a * b * x),
        (
            "hit ~ Bernoulli(logit_p=a * x); y ~ Normal([1, b][hit], 1)",
            lambda a, b, x: 1 + (b - 1) * special.expit(a * x),
        ),
    ],
)
def test_mediators_are_integrated_out(mediation, mean):
    observed = [name for name in ("m", "hit", "y") if f"{name} ~" in mediation]
    draws, found = under(PRIORS + mediation, {"x": [0, 2]}, observed)
    assert found["y"] == pytest.approx(mean(draws["a"], draws["b"], np.array([0, 2])))


def test_a_mediator_that_cannot_be_integrated_out_is_drawn():
    draws, found = under(
        PRIORS + "m ~ Normal(a * x, 1); y ~ Normal(b * (m > 0), 3)", {"x": [0, 2]}, ["m", "y"]
    )
    assert found["y"] / draws["b"] == pytest.approx(special.ndtr(draws["a"] * [0, 2]), abs=0.03)


def test_a_series_carries_the_effect_forward():
    draws, found = under(PRIORS + "now = y[1:]; now ~ Normal(0.5 * y[:-1] + a * x[1:] + b, 1)", {"x": [0, 1]})
    assert found["y_effect"] == pytest.approx(draws["a"] * np.cumsum(0.5 ** np.arange(29)).mean())


@pytest.mark.parametrize("mean", ["a[arm]", "a['drug'] * (arm == 'drug') + a['none'] * (arm != 'drug')"])
def test_a_label_can_be_forced(mean):
    draws, found = under(f"a[arm] ~ Normal(0, 1); y ~ Normal({mean}, 1)", {"arm": ["none", "drug"]})
    assert found["y"] == pytest.approx(draws["a"][:, ::-1, 0])


def test_parameters_and_named_values_can_be_forced_together():
    _, found = under(PRIORS + "slope = exp(b); y ~ Normal(a + slope * x, 1)", {"a": [0, 1], "slope": [2, 3]})
    assert found["y"][0] == pytest.approx(np.array([0, 0, 1, 1]) + X.mean() * np.array([2, 3, 2, 3]))


def test_an_imputed_confounder_keeps_its_draws():
    text = PRIORS + "z ~ Normal(0, 1); y ~ Normal(a * x + b * z, 1)"
    draws, found = under(text, {"x": [0, 1]}, ["z", "y"], DATA | {"z": [None, *Z[1:]]})
    assert found["y"][:, :1] == pytest.approx(draws["b"] * (Z[1:].sum() + draws["z_missing"][:, 0]) / 30)


def test_each_class_of_an_outcome_has_an_effect():
    text = "a ~ Normal(0, 1); arm ~ Categorical(logit_p=columns(a * x, 0), levels=['drug', 'none'])"
    draws, found = under(text, {"x": [0, 1]})
    assert found["arm"][..., 0] == pytest.approx(special.expit(draws["a"] * [0, 1]))


@pytest.mark.parametrize(
    "law",
    [
        "Uniform(1,4)",
        "Beta(2,3)",
        "HalfNormal(2)",
        "HalfStudentT(5,2)",
        "LogNormal(1,0.5)",
        "Exponential(2)",
        "Gamma(3,2)",
        "InverseGamma(4,2)",
        "Weibull(2,3)",
        "Pareto(4,2)",
        "Rayleigh(2)",
        "ChiSquared(3)",
        "Logistic(1,2)",
        "Laplace(1,2)",
        "StudentT(5,1,2)",
        "Binomial(7,0.3)",
        "BetaBinomial(7,2,3)",
        "Geometric(0.4)",
        "NegativeBinomial(3,2)",
        "Poisson(2)",
        "DiscreteUniform(1,4)",
    ],
)
def test_each_mean_agrees_with_its_density(law):
    from workbench.language.nodes import constant

    own = wb.Model(f"v ~ {law}").graph.parameters[0].law
    x = np.arange(200.0) if own.distribution.is_discrete else np.linspace(-60, 140, 400_001) + 1e-9
    moment = x * np.exp(own.pointwise(constant(x), 1).numbers)
    expected = moment.sum() if own.distribution.is_discrete else integrate.trapezoid(moment, x)
    assert own.mean.numbers == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("do", "words"),
    [
        ("x", "names with their values"),
        ({"xx": 1}, "Did you mean `x`"),
        ({"x": "high"}, "finite numbers"),
        ({"x": None}, "needs a value"),
        ({"x": []}, "needs a value"),
        ({"x": [1, 1.0]}, "twice"),
        ({"x": [[1, 2]]}, "has shape"),
        ({"x": list(range(101))}, "limit is 100"),
        ({"arm": "drugg"}, "Did you mean `drug`"),
        ({"hit": 2}, "cannot be 2"),
        ({"y": 1}, "No outcome depends"),
        ({"z": 2}, "changes which elements"),
    ],
)
def test_bad_settings_are_refused_before_sampling(do, words):
    text = (
        PRIORS
        + """hit ~ Bernoulli(0.5); y ~ Normal(a * x + b * (arm == 'drug') + hit, 1)
    some = m[z > 1.5]; some ~ Normal(a, 1)"""
    )
    with pytest.raises(wb.InputError, match=words):
        wb.sample(text, DATA, do=do)


def test_the_input_of_a_gaussian_process_cannot_be_forced():
    text = "f ~ MvNormal(0, exp(-((x[:, None] - x) ** 2)) + 0.1 * eye(30)); y ~ Normal(f, 1)"
    with pytest.raises(wb.InputError, match="Use `predict`"):
        wb.sample(text, DATA, do={"x": [0, 1]})


@pytest.mark.parametrize(
    ("predictor", "slope"), [("x - x[0]", 1), ("x / sqrt(x @ x)", (X @ X) ** -0.5), ("x / x[-1]", 1 / X[-1])]
)
def test_an_origin_or_a_norm_keeps_its_value_in_the_data(predictor, slope):
    draws, found = under(PRIORS + f"y ~ Normal(a + b * ({predictor}), 1)", {"x": [1, 2]})
    assert found["y_effect"] == pytest.approx(draws["b"] * slope)


def test_an_effect_on_a_difference_is_not_put_down_to_the_wrong_column():
    draws, found = under(PRIORS + "loss = z - y; loss ~ Normal(a + b * x, 1)", {"x": [0, 1]})
    assert found["loss_effect"] == pytest.approx(draws["b"])
    draws, found = under(PRIORS + "loss = z - y; loss ~ Normal(a * z + b * x, 1)", {"x": [0, 1]})
    assert found["y_effect"] == pytest.approx(-draws["b"])


def test_a_forced_value_that_cancels_out_gets_a_warning():
    text = PRIORS + "now = y[1:]; now ~ Normal(a + b * diff(x), 1)"
    tree = wb.sample(text, DATA, do={"x": [0, 1]}, chains=1, draws=50, seed=1, diagnose=False)
    assert "cancel out" in wb.findings(tree)["do"]["warnings"][0]


G = np.eye(3)[np.arange(30) % 3]
SQUARE = RANDOM.normal(size=(30, 30))
ROWS = DATA | {"G": G, "S": SQUARE, "A": G @ G.T / 10, "W": np.roll(np.eye(30), 1, 1), "t": [1.0, 2.0, 4.0]}


@pytest.mark.parametrize(
    ("outcome", "forced", "slope"),
    [
        ("y ~ Normal(a + b * (x - G @ (G.T @ x / 10)), 1)", "x", 1),
        ("means = x @ G / sum(G, axis=0); y ~ Normal(a * (G @ means) + b * (x - G @ means), 1)", "x", 1),
        ("y ~ Normal(a + b * (S - mean(S, axis=0))[:, 0], 1)", "S", 1),
        ("y ~ Normal(a + b * (S - mean(S.T, axis=1))[:, 0], 1)", "S", 1),
        ("y ~ Normal(a + b * mean(S, axis=1), 1)", "S", 1),
        ("y ~ Normal(a + b * sum(S - mean(S, axis=0), axis=1), 1)", "S", 30),
        ("k = 2; y ~ Normal(a + b * sum(k * G, axis=1), 1)", "k", 1),
        ("y ~ Normal(a + b * (x + W @ x), 1)", "x", 2),
        ("y ~ Normal(a + b * (x + sum(W * x, axis=1)), 1)", "x", 2),
        ("t ~ Normal(a + b * (G.T @ x), 1)", "x", 10),
    ],
)
def test_a_summary_down_the_rows_stays_and_what_runs_along_them_follows(outcome, forced, slope):
    draws, found = under(PRIORS + outcome, {forced: [0, 1]}, data=ROWS)
    assert found["t_effect" if outcome[0] == "t" else "y_effect"] == pytest.approx(draws["b"] * slope)


def test_a_matrix_that_averages_rows_is_refused_as_ambiguous():
    with pytest.raises(wb.InputError, match=r"`A @ x` averages over rows"):
        under(PRIORS + "y ~ Normal(a + b * (x - A @ x), 1)", {"x": [0, 1]}, data=ROWS)


def test_a_value_that_leaves_no_mean_is_refused_before_sampling_unless_its_infinity_is_harmless():
    data = {"x": np.exp(X), "y": DATA["hit"]}
    with pytest.raises(wb.InputError, match=r"With x=0 .* log\(0\)"):
        under(PRIORS + "y ~ Normal(a + b * log(x), 1)", {"x": [1, 0]}, data=data)
    _, found = under("a ~ Normal(0, 1); y ~ Poisson(exp(a + log(x)))", {"x": [1, 0]}, data=data)
    assert (found["y"][:, 1] == 0).all()


def test_rows_that_forcing_makes_equal_each_still_count():
    draws, found = under(
        "a[arm] ~ Normal(0, 1); b ~ Normal(0, 1); hit ~ Bernoulli(logit_p=a[arm] + b * x)", {"x": [0, 2]}
    )
    for number, x in enumerate((0, 2)):
        chances = special.expit(draws["a"][..., 0] + draws["b"] * x)
        assert found["hit"][:, number] == pytest.approx(chances @ [1 / 3, 2 / 3])
