"""Missing cells in outcomes, in modelled predictors and in plain ones."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

import workbench as wb
from tests.language.oracles import assert_gradient, logp, refusal

COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.7]])


def normal(x):
    return stats.norm.logpdf(x).sum()


@pytest.mark.parametrize(
    "law",
    [
        "Normal(a[g] + b * x, exp(b))",
        "Normal(columns(1, x) @ [b, 2], x, lower=-x)",
        "Bernoulli(logit_p=b * x)",
        "Binomial(3 * x, sigmoid(a[g]))",
        "Poisson(exp(b * x), upper=5)",
        "Categorical(logit_p=columns(0, b * x))",
        "OrderedLogistic(b * x, [0, 1])",
    ],
)
@pytest.mark.parametrize("kept", [[0, 1, 3], [1, 2], [0, 1, 2, 3]])
@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_outcome_is_a_dropped_row(law, kept, gap):
    data = {"y": np.array([1, 0, 1, 1]), "x": np.array([1, 2, 3, 4]), "g": np.array(list("abab"))}
    text, values = f"a[g] ~ Flat(); b ~ Flat(); y ~ {law}", {"a": [0.2, -0.4], "b": 0.3}
    model = wb.Model(text, data | {"y": [y if row in kept else gap for row, y in enumerate(data["y"])]})
    assert model.logp(values) == approx(
        logp(text, {name: column[kept] for name, column in data.items()}, **values)
    )
    assert model.observed == {"y": (4,)}
    assert_gradient(model, values)


@pytest.mark.parametrize(
    ("y", "expected"),
    [(None, 0), ([None, None], 0), ([None, 2], normal(1)), ([[1, None], [3, 4]], normal([0, 2, 3]))],
)
def test_any_cells_of_any_shape_may_be_missing(y, expected):
    assert logp("b ~ Flat(); y ~ Normal(b, 1)", {"y": y}, b=1) == approx(expected)


def test_one_empty_cell_leaves_a_standardised_outcome_with_one_missing_value():
    model = wb.Model(
        "b ~ Flat(); scaled = (y - mean(y)) / std(y); scaled ~ Normal(b, 1)", {"y": [1, None, 3]}
    )
    assert model.logp({"b": 0.5}) == approx(normal([1.5, 0.5]))
    assert "1 missing" in model.notices[0]


@pytest.mark.parametrize(
    "law",
    [
        "m, C",
        "m, chol=cholesky(C)",
        "m + zeros((5, 3)), [C, C, C, C, C]",
        "m, chol=cholesky(s * C), sigma=1 / sqrt(s)",
    ],
)
def test_a_partly_missing_normal_vector_uses_the_rest(law):
    y = np.array([[1, 2, 3], [np.nan, 1, 0], [1, np.nan, np.nan], [np.nan] * 3, [np.nan, 2, 2]])
    values = {"m": np.array([0.1, 0.2, 0.3]), "s": 2}
    expected = sum(
        stats.multivariate_normal(values["m"][has], COV[has][:, has]).logpdf(row[has])
        for row, has in zip(y, ~np.isnan(y), strict=True)
        if has.any()
    )
    model = wb.Model(f"m[3] ~ Flat(); s ~ Flat(); y ~ MvNormal({law})", {"y": y, "C": COV})
    assert model.logp(values) == approx(expected)
    assert_gradient(model, values)


def test_a_single_partly_missing_normal_vector():
    assert logp("y ~ MvNormal(0, C)", {"y": [None, 1, None], "C": COV}) == approx(normal(1))


@pytest.mark.parametrize(
    ("law", "y"),
    [("Dirichlet([1, 1])", [[None, None], [0.5, None]]), ("Multinomial(1, [0.5, 0.5])", [[0, 1], [None, 1]])],
)
def test_other_partly_missing_vectors_name_the_row(law, y):
    assert "row 2" in refusal(f"y ~ {law}", {"y": y}).cause


@pytest.mark.parametrize(
    "law",
    [
        "Normal(b * x, 1)",
        "Normal(x, 1)",
        "Normal(b, x)",
        "Normal(b * (x > 1), 1)",
        "Normal(b * (x - mean(x)), 1)",
        "Normal(columns(1, x) @ [b, b], 1)",
        "Normal(sum(columns(1, x) * b, axis=1), 1)",
        "Normal(b * (word == 'a'), 1)",
        "Binomial(x, 0.5)",
        "BetaBinomial(x, 1, 1, lower=1)",
        "Normal(b, 1, lower=x - 5)",
        "Normal(b * cumsum(x), 1)",
    ],
)
def test_a_missing_predictor_is_an_error_that_names_the_row(law):
    cause = refusal(
        f"b ~ Flat(); y ~ {law}", {"y": [1, 1, 1], "x": [1, None, 3], "word": ["a", None, "b"]}
    ).cause
    assert "missing" in cause
    assert "row 2" in cause


@pytest.mark.parametrize(
    "mean", ["b * x[0]", "b * mean(x) / 2", "where([True, True, True], b, x)", "b * x[[0, 0, 0]]"]
)
def test_a_missing_cell_that_is_not_used_is_harmless(mean):
    assert logp(f"b ~ Flat(); y ~ Normal({mean}, 1)", {"y": [1, 2, 3], "x": [1, None, 3]}, b=1) == approx(
        normal([0, 1, 2])
    )


@pytest.mark.parametrize(
    "use", ["y ~ Normal(m, 1)", "target += sum(-0.5 * (y - m) ** 2 - 0.5 * log(2 * pi))"]
)
def test_a_missing_cell_of_a_modelled_predictor_is_latent(use):
    text = f"b ~ Flat(); x ~ Exponential(1); m = b * (x - mean(x)); {use}"
    data = {"x": [1, None, 3], "y": [0, 1, 2]}
    model = wb.Model(text, data, observed=["x", "y"] if "y ~" in use else ["x"])
    assert model.parameters == {"b": (), "x_missing": (1,)}
    assert model.logp({"b": 2, "x_missing": 5}) == approx(-9 + normal([2, 5, 0]))
    assert model.logp({"b": 2, "x_missing": -1}) == -np.inf
    assert_gradient(model, {"b": 2, "x_missing": 5})


def test_a_summary_of_residuals_skips_a_missing_outcome():
    text = "b ~ Normal(0, 1); y ~ Normal(b, 1); error = mean((y - b) ** 2)"
    draws = wb.sample(text, {"y": [1, None, 3]}, draws=5, chains=1, seed=1, diagnose=False).posterior
    assert draws["error"].values == approx(1 + (draws["b"].values - 2) ** 2)


def test_a_latent_cell_has_its_posterior():
    text, data = "x ~ Normal(0, 2); y ~ Normal(x, 1)", {"x": [1, None], "y": [0, 3]}
    draws = wb.sample(text, data, observed=["x", "y"], draws=5000, seed=1, cores=1, diagnose=False).posterior
    assert float(draws["x_missing"].mean()) == approx(2.4, abs=0.05)


def test_a_gap_in_a_series_is_latent_unless_it_is_last():
    text = "later = y[1:]; later ~ Normal(0.5 * y[:-1], 1)"
    assert logp(text, {"y": [2, None, 3]}, later_missing=4) == approx(normal([3, 1]))
    assert logp(text, {"y": [2, 3, None]}) == approx(normal(2))
    assert "row 1" in refusal(text, {"y": [None, 3, 2]}).cause


def test_columns_of_one_matrix_keep_their_own_gaps():
    text = "x = M[:, 0]; y = M[:, 1]; x ~ Normal(0, 1); y ~ Categorical(logit_p=columns(0, x))"
    expected = normal([1, 2, 0]) + np.log(0.5 / (1 + np.exp(-2)))
    assert logp(text, {"M": [[1, None], [None, 1], [0, 0]]}, x_missing=2) == approx(expected)


def test_a_missing_discrete_cell_that_others_need_is_summed_out():
    model = wb.Model("d ~ Bernoulli(0.5); y ~ Normal(d, 1)", {"d": [1, None], "y": [1, 2]})
    expected = 0.5 * stats.norm.pdf(0) * stats.norm.pdf([2, 1]).mean()
    assert model.logp({}) == pytest.approx(np.log(expected))
