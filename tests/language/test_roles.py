"""What is observed, what is a parameter, and what data must look like."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.stats import norm

import workbench as wb
from tests.language.oracles import logp, refusal

REGRESSION = "b ~ Normal(0, 1); y ~ Normal(b * x, 1)"
DATA = {"x": [1.0, 2.0, 0.5], "y": [0.5, 1.5, 2.0]}


@pytest.mark.parametrize("sampler", ["exact", "nuts"])
@pytest.mark.parametrize(
    ("text", "y", "mean", "variance"),
    [
        ("t ~ Normal(0, 2); y ~ Normal(t, 1)", 3, 2.4, 0.8),
        ("t ~ Gamma(3, 1); y ~ Poisson(t)", [0, 1], 4 / 3, 4 / 9),
    ],
)
def test_scales_are_standard_deviations_and_jacobians_are_counted(text, y, mean, variance, sampler):
    draws = wb.sample(text, {"y": y}, sampler=sampler, draws=10_000, seed=1, cores=1, diagnose=False)
    assert float(draws.posterior["t"].mean()) == approx(mean, abs=0.03)
    assert float(draws.posterior["t"].var()) == approx(variance, rel=0.05)


@pytest.mark.parametrize(
    ("x", "y"), [([1, 1], [[1], [3]]), ([[1], [1]], [1, 3]), ([1, 1], 3), ([1, 1], [3]), ([1, 1], [1, 2, 3])]
)
def test_arguments_may_not_enlarge_an_outcome(x, y):
    error = refusal("b ~ Normal(0, 1)\ny ~ Normal(b * x, 1)", {"x": x, "y": y})
    assert error.place.line == 2
    assert str(np.shape(x)) in error.cause
    assert str(np.shape(y)) in error.cause


@pytest.mark.parametrize(
    ("law", "good", "bad"),
    [
        ("Poisson(t)", 2.0, 2.5),
        ("Poisson(t)", 0, -1),
        ("Bernoulli(t)", True, 2),
        ("Binomial(4, t)", 4, 5),
        ("Geometric(t)", 1, 0),
        ("Categorical([t, 1 - t])", 1, 2),
        ("Exponential(t)", 0, -0.5),
        ("LogNormal(t, 1)", 1, 0),
        ("Beta(t, 2)", 0.5, 1.5),
        ("Normal(t, 1)", 1, np.inf),
        ("Normal(t, 1, upper=3)", 3, 3.5),
    ],
)
def test_a_value_outside_the_support_is_named_with_its_row(law, good, bad, tmp_path):
    text, path = f"t ~ Uniform(0, 1); y ~ {law}", tmp_path / "counts.csv"
    assert np.isfinite(logp(text, {"y": [good, good]}, t=0.5))
    path.write_text(f"y\n{good + 0}\n{bad}\n")
    assert f"is {bad} in `y`, row 2 ({path}:3)" in refusal(text, path).cause


def test_a_model_says_what_is_observed_and_what_is_a_parameter():
    model = wb.Model(REGRESSION + "; new ~ Normal(b, 1); m = 2 * b; c = 2 * x", DATA | {"spare": [1]})
    assert (model.observed, model.parameters, model.named) == ({"y": (3,)}, {"b": (), "new": ()}, {"m": ()})


@pytest.mark.parametrize(
    "text",
    [
        REGRESSION,
        "b ~ Normal(0, 1); m = b * x; y ~ Normal(m, 1)",
        "b ~ Normal(mean(y), std(y)); y ~ Normal(b * x, 1)",
    ],
)
@pytest.mark.parametrize("b", [[7, 8, 9], 7, ["p", "q", "r"]])
def test_a_stray_column_named_like_a_parameter_needs_observed(text, b):
    assert "`observed: [y]`" in refusal(text, DATA | {"b": b}).cause
    assert logp(text, DATA | {"b": b}, observed=["y"], b=0.3) == logp(text, DATA, b=0.3)


def test_a_stray_column_is_caught_under_target_too():
    assert "observed: []" in refusal("b ~ Flat(); target += -(y - b * x) ** 2", DATA | {"b": [1, 2, 3]}).cause


def test_a_discrete_variable_with_children_is_observed_without_asking():
    model = wb.Model("p ~ Beta(1, 1); d ~ Bernoulli(p); y ~ Normal(d, 1)", DATA | {"d": [0, 1, 1]})
    assert list(model.observed) == ["d", "y"]


@pytest.mark.parametrize("column", ["Height", "heights", "hieght", "heigt", "height_cm"])
@pytest.mark.parametrize("size", ["3", "len({})"])
def test_a_misspelt_outcome_is_an_error_even_if_another_is_observed(column, size):
    text, data = f"{REGRESSION}; height[{size.format(column)}] ~ Normal(b, 1)", DATA | {column: [1, 2, 3]}
    assert f"`{column}`" in refusal(text, data).cause
    assert "height" in wb.Model(text, data, observed=["y"]).parameters


def test_data_of_which_nothing_is_observed_is_an_error():
    text = "b ~ Normal(0, 1); outcome ~ Normal(b * x, 1)"
    assert "nothing in the model is observed" in refusal(text, DATA).cause
    assert "nothing in the model is observed" in refusal(text + "; target += -b ** 2", DATA).cause
    assert wb.Model(text, DATA, observed=[]).observed == {}


@pytest.mark.parametrize("term", ["k * log(p)", "len(y) * log(p) / 3", "log(p ** k)", "named"])
def test_data_that_a_target_uses_is_enough(term):
    assert logp(f"p ~ Flat(); named = k * log(p); target += {term}", DATA | {"k": 1}, p=0.5) == approx(
        np.log(0.5)
    )


@pytest.mark.parametrize(
    ("observed", "words"), [(["yy"], "Did you mean `y`"), (["b"], "not in the data"), (["x"], "no `x ~")]
)
def test_observed_must_list_modelled_data(observed, words):
    error = refusal(REGRESSION, DATA, observed=observed)
    assert words in error.cause
    assert error.key == ("observed",)


def test_an_outcome_made_from_data_is_listed_by_either_name_and_never_silently():
    text = "b ~ Flat(); z = log(y); z ~ Normal(b, 1)"
    for observed in (None, ["z"], ["y"]):
        assert logp(text, DATA, observed=observed, b=0) == approx(norm.logpdf(np.log(DATA["y"])).sum())
    assert "add it to `observed:`" in refusal(text, DATA, observed=[]).cause


@pytest.mark.parametrize("observed", [None, []])
def test_a_literal_is_a_default_that_a_scalar_overrides(observed):
    text = "K = 2; shift = -1.5; a[K] ~ Normal(shift, 1)"
    assert logp(text, observed=observed, a=0) == approx(2 * norm.logpdf(1.5))
    assert logp(text, {"K": 3, "shift": 0}, observed=observed, a=0) == approx(3 * norm.logpdf(0))


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("K = 2", {"K": [3, 3]}),
        ("K = 1 + 1", {"K": 3}),
        ("K = 2; K = 3", {}),
        ("c = 1; c ~ Normal(0, 1); y2 ~ Normal(c, 1)", {}),
    ],
)
def test_any_other_name_defined_twice_is_an_error(text, data):
    assert "defined twice" in refusal(f"{REGRESSION}; {text}", DATA | data).cause


def test_data_may_be_typed_into_the_model():
    assert logp("y = [1, 2]; b ~ Flat(); y ~ Normal(b, 1)", b=1) == approx(norm.logpdf([0, 1]).sum())


@pytest.mark.parametrize(
    "text",
    [
        "later = y[1:]; later ~ Normal(b * y[:-1], 1)",
        "later = y[1:]; later ~ Normal(lags(y, 1) @ [b], 1)",
        "later = after(y, 1); later ~ Normal(lags(y, 1)[:, 0] * b, 1)",
        "step = diff(y); step ~ Normal((b - 1) * y[:-1], 1)",
        "y ~ Normal(concat([0.5, b * y[:-1]]), 1); target += 0.5 * log(2 * pi)",
        "y ~ Normal(recur(0, b * y[:-1], 0.5), 1); target += 0.5 * log(2 * pi)",
        "later = y[1:]; later ~ Normal([[1, 0, 0], [0, 1, 0]] @ (b * y), 1)",
    ],
)
def test_an_outcome_may_feed_its_later_elements(text):
    assert logp(f"b ~ Flat(); {text}", DATA, b=0.4) == approx(norm.logpdf([1.3, 1.4]).sum())


@pytest.mark.parametrize(
    "text",
    [
        "y ~ Normal(b * y, 1)",
        "y ~ Normal(b, std(y))",
        "y ~ Normal(b * y[::-1], 1)",
        "y ~ Normal(b, 1, lower=y - 1)",
        "y ~ Normal(b * cumsum(y), 1)",
        "y ~ Normal(recur(b, y, 0)[1:], 1)",
        "early = y[:-1]; early ~ Normal(b * y[1:], 1)",
        "z = log(y); z ~ Normal(b * y, 1)",
        "step = diff(y); step ~ Normal(b * y[1:], 1)",
    ],
)
def test_an_outcome_may_not_feed_the_same_or_an_earlier_element(text):
    assert "earlier elements" in refusal(f"b ~ Flat(); {text}", DATA).cause


@pytest.mark.parametrize(
    "text",
    [
        "z = M[:, 0]; z ~ Normal(b * M[:, 1], 1)",
        "z = y / x; z ~ Normal(b, 1 / x)",
        "z = y / std(y); z ~ Normal(b, 1 / std(y))",
    ],
)
def test_other_cells_of_the_same_data_are_plain_predictors(text):
    assert wb.Model(f"b ~ Flat(); {text}", DATA | {"M": np.eye(3)}).observed == {"z": (3,)}


@pytest.mark.parametrize(
    "text", ["Z = Y[1:]; Z ~ Normal(Y[:-1] @ A.T, 1)", "Z = W[:, 1:]; Z ~ Normal(A @ W[:, :-1], 1)"]
)
def test_time_may_run_along_either_axis_of_a_matrix(text):
    y, a = np.arange(6.0).reshape(3, 2), np.array([[0.1, 0.2], [0.3, 0.4]])
    expected = norm.logpdf(y[1:] - y[:-1] @ a.T).sum()
    assert logp(f"A[2, 2] ~ Flat(); {text}", {"Y": y, "W": y.T}, A=a) == approx(expected)


def test_two_series_may_not_feed_each_other_in_the_same_row():
    text = "x ~ Normal({}, 1); y ~ Normal(x, 1)"
    assert "each other" in refusal(text.format("y"), DATA, observed=["x", "y"]).cause
    expected = norm.logpdf([1, 1.5, -1, -0.5, -0.5, 1.5]).sum()
    assert logp(text.format("concat([0, y[:-1]])"), DATA, observed=["x", "y"]) == approx(expected)


def test_a_panel_sorted_by_date_is_the_panel_sorted_by_subject():
    y = np.random.default_rng(0).normal(size=(3, 5))
    subject = np.repeat(["b", "a", "c"], 5).reshape(3, 5)
    text = "b ~ Flat(); now = after(y, 2, by=s); now ~ Normal(lags(y, 2, by=s) @ [b, 0.1], 1)"
    expected = approx(norm(0.4 * y[:, 1:-1] + 0.1 * y[:, :-2]).logpdf(y[:, 2:]).sum())
    garch = "b ~ Flat(); y ~ Normal(0, sqrt(recur(b, 0.1 + 0.2 * y ** 2, 1, by=s)))"
    h = np.ones((3, 5))
    for t in range(4):
        h[:, t + 1] = 0.4 * h[:, t] + 0.1 + 0.2 * y[:, t] ** 2
    for order in "CF":
        data = {"y": y.ravel(order), "s": subject.ravel(order)}
        assert logp(text, data, b=0.4) == expected
        assert logp(garch, data, b=0.4) == approx(norm(0, np.sqrt(h)).logpdf(y).sum())
