"""Sizes, positions, plates and labelled axes."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.stats import multivariate_normal, norm

import workbench as wb
from tests.language.oracles import assert_gradient, logp, refusal

# In each, sorted order is: second, third, first.
KINDS = {
    "text": ["z", "A b", "m"],
    "integers": [30, -1, 2],
    "positions": [2, 0, 1],
    "floats": [2.5, -0.5, 1.0],
    "large": [2**62 + 1, 7, 2**62],
}
SCHOOLS = {
    "school": list("cabcab"),
    "district": [20, 10, 20, 20, 10, 20],
    "funding": [3000.0, 1000, 2000, 3000, 1000, 2000],
    "age": [1000.0, 2000, 3000, 4000, 5000, 6000],
    "y": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
}


def normal(x, mu=0):
    return norm(np.asarray(mu, float)).logpdf(x).sum()


@pytest.mark.parametrize(
    ("statement", "shape"),
    [
        ("x ~ Normal(0, 1)", ()),
        ("x ~ Normal(zeros(3), ones((2, 1)))", (2, 3)),
        ("x ~ Normal(0, 1, lower=[1, 2])", (2,)),
        ("x[1] ~ Normal(0, 1)", (1,)),
        ("x[K - 1, 2 * K] ~ Normal(0, 1)", (2, 6)),
        ("x[2, K] ~ Normal([1, 2, 3], 1)", (2, 3)),
        ("x ~ Dirichlet(ones(K))", (3,)),
        ("x[K] ~ Dirichlet(ones(K))", (3, 3)),
        ("x[2] ~ Dirichlet(ones((2, K)))", (2, 3)),
        ("x[4] ~ MvNormal(0, eye(K))", (4, 3)),
        ("x[2] ~ LKJCholesky(K, 1)", (2, 3, 3)),
        ("x ~ InverseWishart([4, 5], eye(K))", (2, 3, 3)),
    ],
)
def test_a_parameter_has_its_sizes_and_then_the_distributions_axes(statement, shape):
    assert wb.Model(f"K = 3; {statement}").parameters == {"x": shape}


@pytest.mark.parametrize(
    "statement",
    ["x[2] ~ Normal(zeros(3), 1)", "x[3] ~ Normal(zeros((2, 3)), 1)", "x[1] ~ Normal(zeros(3), 1)"],
)
def test_arguments_cannot_change_a_declared_size(statement):
    assert "declared with shape" in refusal(statement).cause


@pytest.mark.parametrize("g", [[1, 2, 3], [-1, 0, 1]])
def test_a_position_out_of_range_names_its_row_and_suggests_a_plate(g):
    data = {"g": g, "y": [1, 2, 3]}
    cause = refusal("a[3] ~ Normal(0, 1); y ~ Normal(a[g], 1)", data).cause
    assert f"row {3 if g[0] == 1 else 1}" in cause
    assert "a[g] ~" in cause
    assert logp("a[g] ~ Flat(); y ~ Normal(a[g], 1)", data, a=[3, 2, 1]) == approx(normal([2, 0, 2]))


@pytest.mark.parametrize("index", ["g - 1", "k", "k + 0", "zero - 1", "g / 2", "-g", "word"])
def test_a_position_from_data_is_never_negative_or_fractional(index):
    data = {"g": [0, 1], "k": -1, "zero": 0, "word": ["a", "b"], "y": [1, 2]}
    assert "`a`" in refusal(f"a[3] ~ Flat(); y ~ Normal(a[{index}], 1)", data).cause


def test_a_position_typed_as_negative_counts_from_the_end():
    assert logp("a[3] ~ Flat(); target += a[-k] + a[-1]", {"k": 2}, a=[1, 10, 100]) == 110


@pytest.mark.parametrize(("g", "count"), [([1, 2], 1), ([1.0, 2.0], 1), ([0, 2], 0)])
def test_positions_that_never_hold_zero_get_a_notice(g, count):
    notices = wb.Model("a[3] ~ Flat(); y ~ Normal(a[g], 1)", {"g": g, "y": [1, 2]}).notices
    assert sum("never holds 0" in notice for notice in notices) == count


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 1, 2, 0, 1], [0], [1, 1]])
def test_a_plate_has_one_element_for_each_label_in_sorted_order(kind, rows):
    g, y = [KINDS[kind][row] for row in rows], np.arange(len(rows))
    effects = dict(zip(sorted(set(g)), [10, 20, 30], strict=False))
    text = f"raw[g] ~ Flat(); a = 1 + 2 * raw; y ~ Normal(a[g], 1); target += raw[{g[0]!r}]"
    expected = normal(y, [1 + 2 * effects[label] for label in g]) + effects[g[0]]
    assert logp(text, {"g": g, "y": y}, raw=list(effects.values())) == approx(expected)


@pytest.mark.parametrize("g", [[True, False], [True, False, True]])
def test_true_and_false_are_labels_on_a_labelled_axis(g):
    data, expected = {"g": g, "y": np.zeros(len(g))}, normal(np.where(g, 2, 1))
    assert logp("a[g] ~ Flat(); y ~ Normal(a[g], 1); target += a[True]", data, a=[1, 2]) == approx(
        expected + 2
    )
    assert logp("a[g > 0] ~ Flat(); y ~ Normal(a[g > 0], 1)", data, a=[1, 2]) == approx(expected)


def test_labels_become_coordinates():
    text = "raw[school, 2] ~ Normal(0, 1); a = 2 * raw[:, 0]; y ~ Normal(a[school], 1)"
    draws = wb.sample(text, SCHOOLS, draws=20, warmup=20, chains=1, seed=1, diagnose=False).posterior
    assert draws["school"].values.tolist() == ["a", "b", "c"]
    assert (draws["a"].sel(school="b") == 2 * draws["raw"].sel(school="b")[..., 0]).all()


def test_another_column_indexes_by_label():
    data = {"g": [3, 1, 2], "other": [2.0, 2.0, 3.0, 1.0], "y": np.zeros(4)}
    assert logp("a[g] ~ Flat(); y ~ Normal(a[other], 1)", data, a=[5, 6, 7]) == approx(normal([6, 6, 7, 5]))


@pytest.mark.parametrize(
    ("mean", "words"),
    [
        ("a[0]", "0 is not a label"),
        ("a[-1]", "not a label"),
        ("a['B']", "Did you mean `b`"),
        ("a[other]", '"d" in `other`, row 3'),
        ("a[1:]", "by label"),
        ("a", "`a[g]`"),
        ("2 * a + x", "`a[g]`"),
        ("a[g] + a", "`a[g]`"),
        ("sum(a * x)", "`a[g]`"),
        ("sum(a * [1, 2, 3])", "`a[g]`"),
        ("a @ x", "`a[g]`"),
        ("x @ a", "`a[g]`"),
        ("where(x > 1, a, 0)", "`a[g]`"),
        ("sum(columns(a, x))", "`a[g]`"),
        ("sum([a, x])", "`a[g]`"),
        ("sum(x[per(g, x) > 1])", "`g`"),
        ("sum(a + c)", "`other`"),
    ],
)
def test_a_labelled_axis_meets_only_its_own_labels_even_where_lengths_match(mean, words):
    data = {"g": list("cab"), "other": list("abd"), "x": [1, 2, 3], "y": [1, 2, 3]}
    assert words in refusal(f"a[g] ~ Flat(); c[other] ~ Flat(); y ~ Normal({mean}, 1)", data).cause


def test_one_row_for_each_school_still_needs_the_index():
    data = {"school": list("cab"), "y": [28, 8, -3], "sigma": [15, 10, 16]}
    assert "`theta[school]`" in refusal("theta[school] ~ Normal(0, 5); y ~ Normal(theta, sigma)", data).cause


@pytest.mark.parametrize(
    "mean",
    [
        "d[district] + g * funding",
        "(d[district] + g * funding) * 1",
        "d[per(school, district)] + g * per(school, funding)",
        "d[district] + g * per(school, funding)",
        "per(school, d[district]) + funding * g",
        "columns(d[district], funding) @ [1, g]",
        "columns(district == 10, district == 20, funding) @ [d[10], d[20], g]",
        "named",
    ],
)
def test_a_plates_arguments_are_reduced_to_one_value_for_each_label(mean):
    text = (
        f"d[district] ~ Flat(); g ~ Flat(); named = d[district] + g * funding; a[school] ~ Normal({mean}, 1)"
    )
    model, values = wb.Model(text, SCHOOLS, observed=[]), {"d": [1, 2], "g": 0.001, "a": [0, 1, 3]}
    assert model.logp(values) == approx(normal([0, 1, 3], [2, 4, 5]))
    assert_gradient(model, values)


def test_rows_are_put_in_label_order_when_each_label_has_one():
    data = {"g": list("cab"), "x": [3, 1, 2]}
    assert logp("a[g] ~ Normal(x, 1, lower=x - 50)", data, observed=[], a=[1, 2, 3]) == approx(
        normal([0] * 3)
    )


@pytest.mark.parametrize(
    "mean",
    [
        "age",
        "g * age",
        "sigmoid(g * age)",
        "log(g - 1) * age",
        "maximum(g - 1, 0) * age",
        "columns(1, age) @ [g, g]",
        "r",
        "per(school, age)",
    ],
)
def test_a_value_that_varies_within_a_label_is_an_error_that_names_two_rows(mean):
    cause = refusal(f"g ~ Flat(); r[6] ~ Flat(); a[school] ~ Normal({mean}, 1)", SCHOOLS, observed=[]).cause
    assert "row 1" in cause
    assert "row 4" in cause


def test_plates_mix_with_sizes_and_joint_axes():
    a = np.arange(6.0).reshape(3, 2)
    rows, districts, y = [2, 0, 1] * 2, [1, 0, 1] * 2, np.array(SCHOOLS["y"])
    text = "a[school, district] ~ Flat(); y ~ Normal(a[school, district] + a['b', 10] + a.T[20][school], 1)"
    assert logp(text, SCHOOLS, a=a) == approx(normal(y, a[rows, districts] + 2 + a[rows, 1]))
    text = "a[school] ~ MvNormal(columns(funding / 1000, 0), eye(2)); "
    text += "y ~ Normal(a[school, 0] + a[school][:, 1], 1)"
    assert logp(text, SCHOOLS, a=a) == approx(normal(a, [[1, 0], [2, 0], [3, 0]]) + normal(y, a[rows].sum(1)))
    text = "a[2, school] ~ Normal(funding / 1000, 1); y ~ Normal(sum(a, axis=0)[school], 1)"
    assert logp(text, SCHOOLS, a=a.T) == approx(normal(a.T, [1, 2, 3]) + normal(y, a[rows].sum(1)))


def test_a_covariance_over_labels_must_have_those_labels():
    data = {"g": list("cab"), "x": [3.0, 1.0, 1.5], "C": np.diag([1.0, 2, 3])}
    text = "at = per(g, x); m[g] ~ Flat(); a ~ MvNormal(m, exp(-abs(at[:, None] - at))); target += a['c']"
    at = np.array([1, 1.5, 3])
    expected = multivariate_normal([0] * 3, np.exp(-abs(at[:, None] - at))).logpdf([1, 2, 3]) + 3
    assert logp(text, data, observed=[], m=0, a=[1, 2, 3]) == approx(expected)
    assert "labels" in refusal("m[g] ~ Flat(); a ~ MvNormal(m, C)", data, observed=[]).cause


@pytest.mark.parametrize("kind", KINDS)
def test_labels_is_the_union_of_its_columns(kind):
    c, a, b = KINDS[kind]
    data = {"home": [c, a, c], "away": [a, b, b], "y": [0, 0, 0]}
    text = "team = labels(home, away); skill[team] ~ Flat(); y ~ Normal(skill[home] - skill[away], 1)"
    assert logp(text, data, skill=[1, 2, 4]) == approx(normal([3, -1, 2]))


def test_nest_has_a_label_for_each_pair_that_occurs():
    data = {"school": list("baaba"), "classroom": [1, 10, 2, 1, 2], "y": np.zeros(5)}
    text = "room = nest(school, classroom); s[school] ~ Flat(); r[room] ~ Normal(s[school], 1); "
    text += "y ~ Normal(r[room], 1)"
    model = wb.Model(text, data)
    assert model.graph.parameters[1].value.axes[0].values.tolist() == ["a/2", "a/10", "b/1"]
    assert model.logp({"s": [0, 5], "r": [1, 2, 3]}) == approx(normal([1, 2, -2]) + normal([3, 2, 1, 3, 1]))
    assert wb.Model(
        "r[nest(a, b)] ~ Flat()", {"a": ["x/y", "x"], "b": ["z", "y/z"]}, observed=[]
    ).parameters == {"r": (2,)}


@pytest.mark.parametrize("kind", KINDS)
def test_labelled_probabilities_name_the_outcomes(kind):
    c, a, b = KINDS[kind]
    text = "u[choice] ~ Flat(); choice ~ Categorical(logit_p=u)"
    assert logp(text, {"choice": [c, a, b, c]}, u=np.log([0.2, 0.3, 0.5])) == approx(np.log(0.2 * 0.3 * 0.25))


def test_group_summaries_can_be_observed_on_the_labels():
    text = "t[school] ~ Flat(); z = per(school, funding / 1000); z ~ Normal(t, 1)"
    assert logp(text, SCHOOLS, t=[0, 0, 1]) == approx(normal([1, 2, 2]))


@pytest.mark.parametrize("g", [["a", None, "b"], [1, None, 2]])
def test_a_missing_label_names_its_row(g):
    assert "row 2" in refusal("a[g] ~ Flat(); y ~ Normal(a[g], 1)", {"g": g, "y": [1, 2, 3]}).cause


def test_a_comparison_with_a_word_that_never_occurs_gets_a_notice():
    for test in ("arm == 'Drug'", "'Drug' != arm"):
        (notice,) = wb.Model(
            f"b ~ Flat(); y ~ Normal(b * ({test}), 1)", {"arm": ["drug", "none"], "y": [1, 2]}
        ).notices
        assert "Did you mean `drug`" in notice
