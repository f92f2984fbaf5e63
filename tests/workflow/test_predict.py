from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import workbench as wb
from tests.workflow.predicting import CHAIN, DRAWS, LINE, X, Y, assert_normal, at, draws_of
from workbench.data.columns import Column
from workbench.results import tree_files
from workbench.results.predictions import prediction_table
from workbench.workflow.predict import record, step

pytestmark = pytest.mark.filterwarnings("ignore::workbench.SuspectRunWarning")

GROUPS = {"g": list("aabbcc"), "u": [1, 1, 2, 2, 4, 4], "y": [0.1, 0.3, 1.2, 0.8, 2.0, 2.4]}


def refusal(text, data, new, **keywords):
    with pytest.raises(wb.InputError) as raised:
        wb.sample(text, data, predict=new, **keywords)
    return str(raised.value)


def test_a_conjugate_regression_predicts_students_t():
    text = (
        "v ~ InverseGamma(3, 2); b[2] ~ Normal(0, 10 * sqrt(v)); m = b[0] + b[1] * x; y ~ Normal(m, sqrt(v))"
    )
    tree = wb.sample(text, {"x": X, "y": Y}, predict={"x": [0, 5, 20]}, draws=2000, seed=1)
    design, new = np.column_stack([np.ones(12), X]), np.array([[1, 0], [1, 5], [1, 20]])
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 100)
    centre = covariance @ design.T @ Y
    shape, rate = 3 + 6, 2 + (Y @ Y - centre @ design.T @ Y) / 2
    for name, noise in (("y", 1), ("m", 0)):
        scales = np.sqrt(rate / shape * (noise + np.einsum("ij,jk,ik->i", new, covariance, new)))
        for column in ((draws_of(tree, name)[::4] - new @ centre) / scales).T:
            assert stats.kstest(column, stats.t(2 * shape).cdf).pvalue > 1e-4
    table = prediction_table(tree)
    assert list(table)[:6] == ["x", "y_mean", "y_sd", "y_q5", "y_median", "y_q95"]
    assert table["y_q95"] == pytest.approx(np.quantile(draws_of(tree, "y"), 0.95, axis=0), abs=0.02)
    assert tree["predictions_constant_data"]["x"].values.tolist() == [0, 5, 20]


def test_a_single_count_predicts_the_beta_binomial():
    tree = wb.sample("coin", {"n": 20, "heads": 14}, sampler="exact", predict={"n": [1, 10]}, seed=1)
    law = stats.betabinom(np.array([1, 10]), 16, 8)
    assert draws_of(tree, "heads").mean(axis=0) == pytest.approx(law.mean(), abs=0.12)
    assert draws_of(tree, "heads").var(axis=0) == pytest.approx(law.var(), rel=0.1)


@pytest.mark.parametrize(
    "scaled",
    [
        "(x - mean(x)) / std(x)",
        "(x - sum(x) / len(x)) / sqrt(var(x))",
        "((X - mean(X, axis=0)) / std(X, axis=0))[:, 0]",
    ],
)
def test_centring_and_scaling_reuse_the_training_values(scaled):
    text = LINE + f"X = columns(x, 1 + x); m = a + b * {scaled}; y ~ Normal(m, 1)"
    tree = at(text, {"x": X, "y": Y}, {"x": [100, 101]}, a=1, b=2)
    assert draws_of(tree, "m")[0] == pytest.approx(1 + 2 * (np.array([100, 101]) - X.mean()) / X.std())


def test_a_sum_along_each_row_and_a_count_of_rows_follow_the_new_rows():
    text = LINE + "N = len(y); m = a * sum(columns(x, x), axis=1) + b * arange(N) / N; y ~ Normal(m, ones(N))"
    tree = at(text, {"x": X, "y": Y}, {"x": [1, 2]}, a=1, b=12)
    assert draws_of(tree, "m")[0] == pytest.approx([2 + 12, 4 + 13])


@pytest.mark.parametrize(
    ("outcome", "forward"),
    [
        ("(y - mean(y)) / std(y)", lambda y: (y - Y.mean()) / Y.std()),
        ("log(y / x) - mean(log(y))", lambda y: np.log(y / [1, 2]) - np.log(Y).mean()),
        ("logit(y / 100)", lambda y: special.logit(y / 100)),
    ],
)
def test_an_outcome_comes_back_on_its_own_scale(outcome, forward):
    tree = at(LINE + f"s = {outcome}; s ~ Normal(a + b * x, 0.5)", {"x": X, "y": Y}, {"x": [1, 2]}, a=1, b=-1)
    assert_normal(forward(draws_of(tree, "y")), [0, -1], 0.25)


def test_a_given_outcome_does_not_predict_itself():
    new = pd.DataFrame({"x": [1.0, 2.0], "y": [50, None]})
    assert_normal(
        draws_of(at(LINE + "y ~ Normal(a + b * x, 1)", {"x": X, "y": Y}, new, a=1, b=2), "y"), [3, 5], 1
    )


@pytest.mark.parametrize(
    ("effects", "values"),
    [
        ("a[g] ~ Normal(mu + u, tau)", {"a": [7, 8, 9]}),
        ("raw[g] ~ Normal(0, 1); a = mu + per(g, u) + tau * raw", {"raw": [2.5, 2.5, 2]}),
    ],
)
def test_known_groups_keep_their_effects_and_new_ones_come_from_the_population(effects, values):
    text = f"mu ~ Normal(0, 1); tau ~ HalfNormal(1); {effects}; y ~ Normal(a[g], 1)"
    new = {"g": ["c", "aa", "a", "aa", "zz"], "u": [None, 10, None, 10, 20]}
    y = draws_of(at(text, GROUPS, new, mu=1, tau=2, **values), "y")
    assert_normal(y, [9, 11, 7, 11, 21], [1, 5, 1, 5, 5])
    assert np.cov(y.T)[1, 3:] == pytest.approx([4, 0], abs=0.4)


def test_nested_and_crossed_labels_are_each_known_or_new():
    text = """s ~ HalfNormal(1); room = nest(g, k); d[g] ~ Normal(0, s); r[room] ~ Normal(d[g], 2 * s)
    c[k] ~ Normal(0, 3 * s); y ~ Normal(r[room] + c[k], 1)"""
    data, new = {"g": list("aab"), "k": [1, 2, 1], "y": [0, 1, 2]}, {"g": list("abzz"), "k": [2, 2, 1, 9]}
    tree = at(text, data, new, s=1, d=[10, 20], r=[1, 2, 3], c=[100, 200])
    assert_normal(draws_of(tree, "y"), [202, 220, 100, 0], [1, 5, 6, 15])


def test_a_joined_table_carries_over_even_for_groups_that_had_no_rows(tmp_path):
    (tmp_path / "groups.csv").write_text("g,u\na,1\nb,2\nc,4\nd,30\n")
    data = [{"g": GROUPS["g"], "y": GROUPS["y"]}, {"file": tmp_path / "groups.csv", "on": "g"}]
    tree = at(LINE + "m = a + b * u; y ~ Normal(m, 1)", data, {"g": ["d", "b"]}, a=0, b=1)
    assert draws_of(tree, "m")[0].tolist() == [30, 2]


def test_a_label_is_the_same_whether_it_reads_as_text_or_as_a_number():
    text = "s ~ HalfNormal(1); a[g] ~ Normal(0, s); y ~ Normal(a[g], 1)"
    tree = at(text, {"g": [2, 10], "y": [0, 0]}, {"g": ["10", "new", "2"]}, s=1, a=[5, 9])
    assert_normal(draws_of(tree, "y"), [9, 0, 5], [1, 2, 1])
    tree = at(text, {"g": ["7", "x"], "y": [0, 0]}, {"g": [7]}, s=1, a=[5, 9])
    assert_normal(draws_of(tree, "y"), 5, 1)


def test_a_new_team_is_drawn_around_the_mean_of_the_old():
    text = (
        "team = labels(home, away); skill[team] ~ ZeroSumNormal(2); y ~ Normal(skill[home] - skill[away], 1)"
    )
    data, new = (
        {"home": list("ab"), "away": list("ba"), "y": [1, 0]},
        {"home": list("ann"), "away": list("bam")},
    )
    assert_normal(draws_of(at(text, data, new, skill=[1, -1]), "y"), [2, -1, 0], [1, 7, 9])


def test_a_mean_by_label_keeps_its_training_value_and_a_new_label_has_its_own():
    new = {"g": ["b", "aa", "aa"], "u": [10, 3, 5]}
    tree = at("b ~ Normal(0, 1); y ~ Normal(b * (u - mean(u, by=g)[g]), 0.1)", GROUPS, new, b=1)
    assert_normal(draws_of(tree, "y"), [8, -1, 1], [0.01] * 3)


def test_new_rows_follow_the_order_of_the_training_labels():
    data = GROUPS | {"g": Column(np.array(GROUPS["g"], object), order=("c", "a", "b"))}
    text = 'b ~ Normal(0, 1); a[g] ~ Normal(0, 1); y ~ Normal(a[g] + b * (g > "c"), 0.1)'
    tree = at(text, data, {"g": ["a", "c"]}, a=[1, 2, 3], b=10)
    assert_normal(draws_of(tree, "y"), [12, 1], [0.01] * 2)


def test_a_new_label_under_a_fixed_prior_gets_a_warning():
    tree = at("a[g] ~ Normal(0, 10); y ~ Normal(a[g], 1)", GROUPS, {"g": ["a", "bb"]}, a=0)
    (warning,) = wb.findings(tree)["predict"]["warnings"]
    assert '"bb" in `g`, new row 2' in warning


@pytest.mark.parametrize(
    ("text", "new", "words"),
    [
        ("a[g] ~ Flat(); y ~ Normal(a[g], 1)", {"g": ["a", "q"]}, ["no population", '"q" in `g`, new row 2']),
        (
            "a[g] ~ Normal(0, 1, ordered=True); y ~ Normal(a[g], 1)",
            {"g": ["q"]},
            ["no population", "new row 1"],
        ),
        ("a[g] ~ Normal(0, 1); y ~ Normal((a - mean(a))[g], 1)", {"g": ["q"]}, ["would change"]),
        (
            "a[g] ~ Normal(0, 1); target += -sum(a) ** 2; y ~ Normal(a[g], 1)",
            {"g": ["q"]},
            ["Write that with `~`"],
        ),
        ("a[5] ~ Normal(0, 1); y ~ Normal(a[u], 1)", {"u": [1, 7]}, ["7 in `u`, new row 2"]),
        ("b ~ Normal(0, 1); y ~ Normal(b * u, 1)", {"u": [1, None]}, ["missing in `u`, new row 2"]),
        ("b ~ Normal(0, 1); y ~ Normal(b * u, 1)", {"uu": [1]}, ["no such column", "`uu`"]),
        ("b ~ Normal(0, 1); y ~ Normal(b * u, 1)", {"u": [1, "x"]}, ['"x" in `u`, new row 2']),
        ("b ~ Normal(0, 1); y ~ Normal(b * u, 1)", {"u": [1, 2], "y": [1]}, ["has 2 rows"]),
        ("b ~ Normal(0, 1); y ~ Normal(b * u, 1)", {"u": [0, np.inf]}, ["infinite in new row 2"]),
        ("b ~ Normal(0, 1); y ~ Normal(b * u, 1)", {"u": []}, ["0 new rows"]),
        ("b ~ Normal(0, 1); y ~ Normal(b, 1)", {"steps": 0.5}, ["whole number"]),
        ("b ~ Normal(0, 1); y ~ Normal(b, 1)", {"steps": 10**12}, ["1,000,000 at a time"]),
        ("b ~ Normal(0, 1); y ~ Normal(b, 1)", 3, ["steps: 12"]),
        ("b ~ Normal(0, 1); y ~ LogNormal(b, 1)", {"y": [-1]}, ["-1 in `y`, new row 1"]),
        ("f[6] ~ Flat(); y ~ Normal(f, 1)", {"steps": 1}, ["improper"]),
        ("f ~ Dirichlet(ones(len(y))); y ~ Normal(f, 1)", {"steps": 1}, ["training data alone"]),
        ("e[u] ~ Normal(0, 1); y ~ Normal(cumsum(e)[u], 1)", {"u": [3]}, ["would change"]),
    ],
)
def test_what_cannot_be_predicted_is_refused_before_sampling(text, new, words):
    message = refusal(text, GROUPS, new)
    assert all(word in message for word in words), message


def test_new_cells_of_a_chain_inform_its_states():
    table = prediction_table(at(CHAIN.format(size="len(y)", by=""), {"y": [1]}, {"y": [None, 0]}))
    assert table["P(z=1)"] == pytest.approx([1 / 2, 59 / 182])
    assert table["y_mean"] == pytest.approx([0.5, 0.25 + 0.5 * (0.5 + 0.25 * 0.36)], abs=0.02)


def test_hidden_chains_go_on_by_subject_and_a_new_subject_starts_afresh():
    data = {"s": list("abaab"), "y": [1, 1, 1, 0, None]}
    table = prediction_table(at(CHAIN.format(size="len(y)", by=", by=s"), data, {"s": list("bna")}))
    assert table["P(z=1)"] == pytest.approx([0.5 + 0.25 * 0.36, 0.5, 0.5 + (163 / 364 - 0.5) * 0.6])


def test_a_mixture_gives_each_component_its_probability_by_bayes_rule():
    text = "w ~ Dirichlet(ones(2)); mu[2] ~ Normal(0, 5); z[12] ~ Categorical(w); y ~ Normal(mu[z], 1)"
    table = prediction_table(at(text, {"y": Y}, {"y": [0, 1.5, None]}, w=[0.3, 0.7], mu=[0, 2]))
    assert table["P(z=1)"] == pytest.approx([*special.expit(np.log(7 / 3) + 2 * np.array([0, 1.5]) - 2), 0.7])
    assert table["y_mean"] == pytest.approx([1.4] * 3, abs=0.1)


@pytest.mark.parametrize("levels", [["dog", "cat"], [7, 3]])
@pytest.mark.parametrize("is_labelled", [False, True])
def test_naive_bayes_uses_whichever_features_a_row_has(levels, is_labelled):
    text = f"""w ~ Dirichlet(ones(2)); kind ~ Categorical(w, levels={levels}); m[kind] ~ Normal(0, 5)
    p ~ Beta(1, 1); size ~ Normal(m[kind], 1); barks ~ Bernoulli(where(kind == {levels[0]!r}, p, 0.1))"""
    data, new = (
        {"kind": levels, "size": [2, 0], "barks": [1, 0]},
        {"size": [1.5, None, 0], "barks": [1, 0, None]},
    )
    new |= {"kind": [levels[1], levels[1], None]} if is_labelled else {}
    table = prediction_table(at(text, data, new, w=[0.3, 0.7], m=[0, 2], p=0.8))
    odds = 3 / 7 * np.array([np.exp(1) * 8, 0.2 / 0.9, np.exp(-2)])
    assert table[f"P(kind={levels[0]})"] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize(("size", "data"), [("", {"wet": 1}), ("[N]", {"N": 4, "wet": [1, 0, 0, 1]})])
def test_the_nodes_of_a_net_are_inferred_for_each_new_row(size, data):
    text = f"""rain{size} ~ Bernoulli(0.2); hose{size} ~ Bernoulli(0.7)
    wet ~ Bernoulli([[0.1, 0.4], [0.6, 0.9]][rain, hose])"""
    table = prediction_table(at(text, data, {"wet": [1, 1, None], "hose": [None, 0, None]}))
    assert table["P(rain=1)"] == pytest.approx([0.2 * 0.81 / 0.41, 0.12 / 0.2, 0.2])
    assert table["P(hose=1)"] == pytest.approx([0.35 / 0.41, 0.35 / 0.41, 0.7])
    assert table["P(wet=1)"][2] == pytest.approx(0.41, abs=0.02)


def test_classes_that_rest_on_an_unknown_effect_are_refused():
    text = "s ~ HalfNormal(1); a[g] ~ Normal(0, s); z[len(y)] ~ Bernoulli(0.5); y ~ Normal(a[g] + z, 1)"
    assert "cannot be inferred from `y`" in refusal(text, GROUPS, {"g": ["q"], "y": [1]})
    y = draws_of(at(text, GROUPS, {"g": ["q"]}, s=2, a=0), "y")
    assert (y.mean(), y.var()) == pytest.approx((0.5, 5.25), rel=0.2)


def test_an_ordered_outcome_has_the_probability_of_each_level():
    text = "b ~ Normal(0, 1); y ~ OrderedLogistic(b * x, [0, 1], levels=['low', 'mid', 'high'])"
    table = prediction_table(at(text, {"x": [1, 2], "y": ["low", "high"]}, {"x": [3]}, b=0.5))
    expected = np.diff([0, *special.expit([-1.5, -0.5]), 1])
    assert [table[f"P(y={level})"][0] for level in ("low", "mid", "high")] == pytest.approx(expected)


@cache
def kernel():
    x = np.array([0, 1, 2.5, 0.5, 4])
    return np.exp(-0.5 * (x[:, None] - x) ** 2) + 0.01 * np.eye(5)


@pytest.mark.parametrize(
    ("process", "name"),
    [
        ("f ~ MvNormal(zeros(len(x)), K); y ~ Normal(f, 1)", "f"),
        ("e[len(x)] ~ Normal(0, 1); f = cholesky(K) @ e; y ~ Normal(f, 1)", "f"),
        ("y ~ MvNormal(zeros(len(x)), K)", "y"),
    ],
)
def test_a_gaussian_process_is_conditioned_on_its_training_values(process, name):
    text = "s ~ HalfNormal(1); K = s * exp(-0.5 * (x[:, None] - x) ** 2) + 0.01 * eye(len(x)); " + process
    f, full = np.array([1.0, -1, 2]), kernel()
    white = np.linalg.solve(np.linalg.cholesky(full[:3, :3]), f)
    tree = at(text, {"x": [0, 1, 2.5], "y": f}, {"x": [0.5, 4]}, s=1, f=f, e=white)
    weights = np.linalg.solve(full[:3, :3], full[:3, 3:])
    assert_normal(draws_of(tree, name), f @ weights, np.diag(full[3:, 3:] - full[3:, :3] @ weights))


def test_a_partly_given_vector_predicts_its_other_cells():
    text = "r ~ Uniform(-1, 1); both = columns(x, y); both ~ MvNormal([0, 0], [[1, r], [r, 1]])"
    assert_normal(draws_of(at(text, {"x": X, "y": Y}, {"x": [1, -2]}, r=0.6), "y"), [0.6, -1.2], 0.64)


def test_a_modelled_predictor_is_drawn_where_it_is_missing():
    text = "b ~ Normal(0, 1); x ~ Normal(1, 1); y ~ Normal(b * x, 1)"
    tree = at(text, {"x": [1, None], "y": [0, 1]}, {"x": [3, None]}, ["x", "y"], b=2, x_missing=50)
    assert_normal(draws_of(tree, "y"), [6, 2], [1, 5])


def test_a_given_outcome_that_bears_on_a_missing_predictor_gets_a_warning():
    text = "b ~ Normal(0, 1); x ~ Normal(1, 1); y ~ Normal(b * x, 1)"
    tree = at(text, {"x": X, "y": Y}, {"y": [3]}, ["x", "y"], b=2)
    assert "says something of `x`" in wb.findings(tree)["predict"]["warnings"][0]
    tree = at(text, {"x": X, "y": Y}, {"x": [1], "y": [3]}, ["x", "y"], b=2)
    assert (list(tree["predictions"]), wb.findings(tree)["predict"]["status"]) == (["y"], "ok")


def test_a_censored_outcome_is_predicted_in_full():
    text = "m ~ Normal(0, 1); y ~ Normal(m, 1, censored=gone)"
    assert_normal(draws_of(at(text, {"y": [0, 1], "gone": [0, 1]}, {"steps": 1}, m=2), "y"), 2, 1)


def test_one_of_two_outcomes_may_go_without_its_predictor():
    text = LINE + "y ~ Normal(a * x, 1); v ~ Normal(b * w, 1)"
    tree = at(text, {"x": X, "y": Y, "w": X, "v": Y}, {"x": [2]}, a=2, b=1)
    assert list(tree["predictions"]) == ["y"]
    assert "`v` is not predicted" in wb.findings(tree)["predict"]["notes"][0]


def test_many_rows_are_predicted_from_fewer_draws(monkeypatch):
    monkeypatch.setattr(step, "MOST_VALUES", 1000)
    tree = at(LINE + "y ~ Normal(a + b * x, 1)", {"x": X, "y": Y}, {"x": [1, 2]}, a=1, b=2)
    assert tree["predictions"]["draw"].values.tolist() == list(range(0, DRAWS, 8))


def test_a_change_that_shows_only_at_the_fitted_parameters_is_caught():
    text = "r ~ HalfNormal(100); w[2] ~ Normal(0, 1); y ~ Normal(exp(-(((x[:, None] - x) / r) ** 2)) @ w, 1)"
    with pytest.raises(wb.SamplingError, match="would change"):
        at(text, {"x": [0, 100], "y": [0, 1]}, {"x": [50]}, r=100, w=1)


def test_a_parameter_for_each_row_comes_from_its_population_or_gets_a_warning():
    text = "m ~ Normal(0, 1); t[3] ~ Normal({}, 2); y ~ Normal(t, 1)"
    tree = at(text.format("m"), {"y": [0, 1, 2]}, {"steps": 2}, m=5, t=0)
    assert_normal(draws_of(tree, "y"), 5, 5)
    assert wb.findings(tree)["predict"]["status"] == "ok"
    tree = at(text.format(0), {"y": [0, 1, 2]}, {"steps": 2}, m=5, t=0)
    assert "an element for each row" in wb.findings(tree)["predict"]["warnings"][0]


def test_a_default_of_the_model_can_be_given_for_each_new_row():
    tree = at("s = 1; m ~ Normal(0, 1); y ~ Normal(m, s)", {"y": Y}, {"s": [1, 10]}, m=2)
    assert_normal(draws_of(tree, "y"), 2, [1, 100])


def test_a_label_that_no_comparison_has_seen_gets_a_warning_unless_only_its_encoding_differs():
    text, data = (
        "b ~ Normal(0, 1); y ~ Normal(b * (g == 'c\u00f4te'), 1)",
        {"g": ["c\u00f4te", "x"], "y": [0, 1]},
    )
    tree = at(text, data, {"g": ["co\u0302te", "cotte"]}, b=9)
    assert_normal(draws_of(tree, "y"), [9, 0], 1)
    assert '"cotte" in `g`, new row 2' in wb.findings(tree)["predict"]["warnings"][0]


def test_rows_that_share_a_latent_get_its_probability():
    text = "present[site] ~ Bernoulli(0.5); seen ~ Bernoulli(0.5 * present[site])"
    data = {"site": list("aab"), "seen": [1, 0, 0]}
    assert prediction_table(at(text, data, {"site": list("ba")}))["P(present=1)"] == pytest.approx([1 / 3, 1])
    table = prediction_table(at(text, data, {"site": list("bcc"), "seen": [0, 0, None]}))
    assert table["P(present=1)"] == pytest.approx([1 / 5, 1 / 3, 1 / 3])


def test_arguments_that_are_invalid_in_a_new_row_are_named():
    with pytest.raises(wb.SamplingError, match="`sigma` must be"):
        at("b ~ HalfNormal(1); y ~ Normal(0, b * x)", {"x": X, "y": Y}, {"x": [1, -1]}, b=1)


def test_a_label_that_has_lost_its_zeros_is_still_that_label():
    text = "a[g] ~ Normal(0, 10); y ~ Normal(a[g], 1)"
    tree = at(text, {"g": ["007", "012", "1.50"], "y": [0, 0, 0]}, {"g": [12, 1.5, 7]}, a=[10, 20, 30])
    assert_normal(draws_of(tree, "y"), [20, 30, 10], 1)


def test_a_point_estimate_predicts_with_the_noise_alone():
    model = wb.Model(LINE + "y ~ Normal(a + b * x, 0.7)", {"x": X, "y": Y})
    tree = wb.predict(model, wb.fit(model, seed=1), {"x": [0, 20]})
    assert_normal(draws_of(tree, "y"), np.polyval(np.polyfit(X, Y, 1), [0, 20]), 0.49)


def test_the_summary_is_of_the_stored_draws_when_they_wait_on_disk_in_many_slabs(monkeypatch):
    monkeypatch.setattr(tree_files, "LARGE_BYTES", 100)
    monkeypatch.setattr(tree_files, "SLAB_ELEMENTS", 2000)
    monkeypatch.setattr(record, "SORTED_AT_ONCE", 100)
    text, new = "b ~ Normal(0, 1); y ~ Normal(b * x, 1)", {"x": np.arange(45.0)}
    tree = wb.sample(text, {"x": X, "y": Y}, predict=new, chains=2, draws=50, seed=1, diagnose=False)
    assert not tree["predictions/y"].variable._in_memory
    draws = tree["predictions/y"].values.reshape(100, 45)
    ends = np.quantile(draws, [0.05, 0.5, 0.95], axis=0, method="inverted_cdf")
    np.testing.assert_allclose(tree["predictions_summary/y"].T, [draws.mean(0), draws.std(0), *ends])
