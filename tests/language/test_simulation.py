"""`simulate` draws data that has the model's distribution."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

import workbench as wb
from tests.language.oracles import refusal


def simulated(text, data=None, observed=None, seed=1, **values):
    model = wb.Model(text, data, observed=observed, simulate={"values": values, "seed": seed})
    return {variable.name: variable.node.value for variable in model.graph.observed} | model.truth


def assert_standard_normal(z):
    assert stats.kstest(z, "norm").pvalue > 1e-3
    assert abs(np.corrcoef(z[1:], z[:-1])[0, 1]) < 4 / np.sqrt(len(z))


@pytest.mark.parametrize(
    ("size", "data"),
    [("[N]", {"N": 4000}), ("", {"y": np.zeros(4000)}), ("", {"y": [None] * 4000}), ("[4000]", None)],
)
def test_an_outcome_takes_its_size_from_the_text_or_the_data(size, data):
    y = simulated(f"p ~ Beta(1, 1); y{size} ~ Bernoulli(p)", data, p=0.3)["y"]
    assert y.shape == (4000,)
    assert y.mean() == approx(0.3, abs=0.03)


def test_a_seed_repeats_the_data_and_may_be_left_out():
    text = "mu ~ Normal(0, 1); y[3] ~ Normal(mu, 1)"
    first, again, other = (simulated(text, seed=seed)["y"].tolist() for seed in (1, 1, 2**63 - 1))
    assert first == again != other
    assert wb.Model(text, simulate={}).truth["mu"] != wb.Model(text, simulate={"seed": None}).truth["mu"]


def test_parameters_left_out_are_drawn_given_the_others():
    text = "mu ~ Flat(); a[2000] ~ Normal(mu, 2); twice = 2 * a; y ~ Normal(twice, 0.5)"
    got = simulated(text, mu=5)
    assert_standard_normal((got["a"] - 5) / 2)
    assert_standard_normal((got["y"] - 2 * got["a"]) / 0.5)
    assert got["twice"] == approx(2 * got["a"])


@pytest.mark.parametrize("a", [[10, 20], {"b": 20, "a": 10}])
def test_a_plate_takes_its_values_in_sorted_order_or_by_label(a):
    y = simulated("a[g] ~ Normal(0, 1); y ~ Normal(a[g], 1e-6)", {"g": list("bab")}, a=a)["y"]
    assert y == approx([20, 10, 20], abs=1e-4)


@pytest.mark.parametrize("levels", [["low", "high"], [5, 3]])
@pytest.mark.parametrize("has_data", [False, True])
def test_levels_name_the_simulated_outcomes(levels, has_data):
    data = {"y": levels * 1000} if has_data else None
    y = simulated(f"p ~ Dirichlet([1, 1]); y[2000] ~ Categorical(p, levels={levels})", data, p=[0.2, 0.8])[
        "y"
    ]
    assert set(y) == set(levels)
    assert np.mean(y == levels[0]) == approx(0.2, abs=0.04)


def test_predictors_and_indices_can_be_simulated_too():
    text = """
        x[2000] ~ Normal(0, 1); g[2000] ~ Categorical([0.2, 0.3, 0.5]); h[2000] ~ DiscreteUniform(5, 6)
        a[3] ~ Normal(0, 5); c[h] ~ Normal(0, 5)
        y ~ Normal(a[g] + c[h] + 3 * (x - mean(x)), 1)
    """
    got = simulated(text, observed=["x", "g", "h", "y"])
    assert_standard_normal(got["x"])
    assert_standard_normal(
        got["y"] - got["a"][got["g"]] - got["c"][got["h"] - 5] - 3 * (got["x"] - got["x"].mean())
    )


@pytest.mark.parametrize("phi", [0.9, 1.0])
def test_an_autoregression_is_drawn_step_by_step(phi):
    later = simulated(
        "phi ~ Flat(); later = y[1:]; later ~ Normal(phi * y[:-1], 2)", {"y": np.full(400, 30)}, phi=phi
    )["later"]
    assert_standard_normal((later - phi * np.r_[30, later[:-1]]) / 2)


def test_garch_is_drawn_step_by_step_with_no_data():
    text = "K = 500; T = 2 * K; y[T] ~ Normal(0, sqrt(recur(0.5, 0.2 + 0.4 * y[:-1] ** 2, 1)))"
    y, h = simulated(text)["y"], [1]
    for value in y[:-1]:
        h.append(0.5 * h[-1] + 0.2 + 0.4 * value**2)
    assert_standard_normal(y / np.sqrt(h))


def test_counts_that_feed_themselves_are_drawn_step_by_step():
    y = simulated("y[1000] ~ Poisson(concat([5, 2 + 0.6 * y[:-1]]))")["y"]
    mean = 2 + 0.6 * y[:-1]
    z = (y[1:] - mean) / np.sqrt(mean)
    assert (z.mean(), z.std(), np.corrcoef(z, mean)[0, 1]) == approx((0, 1, 0), abs=0.12)


@pytest.mark.parametrize(
    ("law", "oracle"),
    [
        ("Poisson(m, lower=1)", lambda m: m / -np.expm1(-m)),
        ("BetaBinomial(9, m, 2)", lambda m: 9 * m / (m + 2)),
        ("NegativeBinomial(m, m)", lambda m: m),
    ],
)
def test_draws_in_several_stages_are_step_by_step_too(law, oracle):
    y = simulated(f"m = concat(1, 1 + 0.5 * y[:-1]); y[600] ~ {law}")["y"]
    errors = y[1:] - oracle(1 + 0.5 * y[:-1])
    for score in (errors, errors * (y[:-1] - y.mean())):
        assert abs(score.mean()) < 4 * score.std() / np.sqrt(len(score))


def test_two_series_may_feed_each_other():
    text = "x[500] ~ Normal(concat([0, 0.8 * y[:-1]]), 1); y[500] ~ Normal(concat([0, -0.9 * x[:-1]]), 1)"
    got = simulated(text)
    assert_standard_normal(got["x"][1:] - 0.8 * got["y"][:-1])
    assert_standard_normal(got["y"][1:] + 0.9 * got["x"][:-1])


def test_an_outcome_made_from_data_is_drawn_itself():
    data = {"y": np.arange(1, 501)}
    assert_standard_normal(simulated("mu ~ Flat(); z = log(y); z ~ Normal(mu, 1)", data, mu=3)["z"] - 3)
    later = simulated("z = log(y); later = z[1:]; later ~ Normal(0.7 * z[:-1], 1)", data)["later"]
    assert_standard_normal(later - 0.7 * np.r_[0, later[:-1]])
    text = "later = log(y[1:]); later ~ Normal(0.7 * log(y[:-1]), 1)"
    assert "step by step" in refusal(text, data, simulate={}).cause


def test_joint_outcomes_and_chains():
    got = simulated("z[3000] ~ MarkovChain([[0.9, 0.1], [0.3, 0.7]]); y[3000] ~ MvNormal([1, 2], eye(2))")
    assert got["z"][1:][got["z"][:-1] == 0].mean() == approx(0.1, abs=0.03)
    assert_standard_normal((got["y"] - [1, 2]).ravel())


@pytest.mark.parametrize(
    ("settings", "key", "words"),
    [
        ({"values": {"pp": 0.3}}, ("values", "pp"), "Did you mean `p`"),
        ({"values": {"p": 1.3}}, ("values", "p"), "outside the support"),
        ({"values": {"p": [0.1, 0.2]}}, ("values", "p"), "one number"),
        ({"values": {"p": "high"}}, ("values", "p"), "one number"),
        ({"p": 0.3}, ("p",), "not a known key"),
        *(({"seed": seed}, ("seed",), "`seed`") for seed in (-1, 1.5, True, 2**63)),
    ],
)
def test_bad_settings_carry_their_key(settings, key, words):
    error = refusal("p ~ Beta(1, 1); y[3] ~ Bernoulli(p)", simulate=settings)
    assert error.key == ("simulate", *key)
    assert words in error.cause


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mu ~ Flat(); y ~ Normal(mu, 1)", "needs a value"),
        ("s ~ Uniform(-2, -1); y ~ Normal(0, s)", "must be positive"),
        ("y[3] ~ Normal(y + 1, 1)", "depend"),
        ("y ~ Poisson(1e300)", "cannot be simulated"),
    ],
)
def test_what_cannot_be_simulated_says_why(text, words):
    assert words in refusal(text, simulate={"seed": 1}).cause
