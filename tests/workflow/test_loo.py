import warnings

import arviz_stats
import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench.results import smoothing, tree_files
from workbench.workflow import densities
from workbench.workflow.loo.series import is_one_step_ahead

Y = np.random.default_rng(1).normal(1, 1, 30)
MEAN = "mu ~ Normal(0, 2); y ~ Normal(mu, 1)"


def checked(text, data, **settings):
    settings = {"draws": 500, "chains": 2, "seed": 1, "diagnose": False} | settings
    tree = wb.sample(text, data, checks=["loo"], **settings)
    return tree, wb.findings(tree)["loo"]


def test_a_normal_mean_has_its_exact_leave_one_out_densities():
    tree, found = checked(MEAN, {"y": Y}, draws=5000)
    variance = 1 / (1 / 4 + len(Y) - 1)
    exact = stats.norm.logpdf(Y, (Y.sum() - Y) * variance, np.sqrt(1 + variance))
    np.testing.assert_allclose(tree["loo/y_elpd"], exact, atol=0.02)
    assert (found["elpd"], found["se"]) == pytest.approx((exact.sum(), exact.std(ddof=1) * 30**0.5), abs=0.06)
    assert (found["status"], found["high_k"], found["rows"]) == ("ok", 0, 30)


def test_coin_flips_have_their_exact_leave_one_out_probabilities():
    flips = (Y > 0.5) * 1
    tree, _ = checked("p ~ Beta(2, 2); y ~ Bernoulli(p)", {"y": flips}, draws=5000)
    heads = (2 + flips.sum() - flips) / (4 + len(flips) - 1)
    np.testing.assert_allclose(tree["loo/y_elpd"], stats.bernoulli.logpmf(flips, heads), atol=0.015)


@pytest.mark.parametrize("on_disk", [False, True])
def test_arviz_agrees_on_each_outcome_despite_missing_cells(monkeypatch, on_disk):
    if on_disk:
        monkeypatch.setattr(tree_files, "LARGE_BYTES", 100)
        monkeypatch.setattr(densities, "BLOCK_ELEMENTS", 100)
        monkeypatch.setattr(tree_files, "SLAB_ELEMENTS", 4000)
    gappy = np.where(np.arange(30) % 7 == 2, np.nan, Y)
    text = "s ~ HalfNormal(2); mu ~ Normal(0, 2); y ~ Normal(mu, s); t ~ Laplace(mu, s); w ~ Normal(mu, 3)"
    tree, found = checked(text, {"y": gappy, "t": gappy.reshape(5, 6), "w": Y.reshape(3, 10)}, sampler="nuts")
    assert tree["log_likelihood/y"].variable._in_memory != on_disk
    assert tree["log_likelihood/y"].y_dim_0.values.tolist() == np.flatnonzero(~np.isnan(gappy)).tolist()
    assert tree["log_likelihood/w"].dims[2:] == tree["observed_data/w"].dims
    for name, share in found["outcomes"].items():
        theirs = arviz_stats.loo(tree, var_name=name, pointwise=True)
        assert (share["elpd"], share["se"], share["p_loo"]) == pytest.approx(
            (theirs.elpd, theirs.se, theirs.p)
        )
        np.testing.assert_allclose(tree["loo"][f"{name}_pareto_k"], theirs.pareto_k, atol=1e-8)
    assert found["elpd"] == pytest.approx(sum(share["elpd"] for share in found["outcomes"].values()))


def test_the_log_likelihood_is_pymcs_whatever_was_rewritten():
    import pymc

    text = "a[g] ~ Normal(0, 1); s ~ HalfNormal(1); y ~ Normal(a[g], s)"
    tree, _ = checked(text, {"y": Y, "g": np.arange(30) % 3}, draws=50, keep=["a", "s"])
    a, s = (tree["posterior"][name].values for name in "as")
    theirs = pymc.logp(pymc.Normal.dist(a[..., np.arange(30) % 3], s[..., None]), Y)
    np.testing.assert_allclose(tree["log_likelihood/y"], theirs.eval(mode="FAST_COMPILE"), rtol=1e-8)


def test_an_influential_row_is_named_with_its_line(tmp_path):
    x = np.append(np.linspace(-1, 1, 29), 40)
    lines = [f"{a},{b if b < 2 else ''}" for a, b in zip(x, [*Y[:29], -200], strict=True)]
    (tmp_path / "d.csv").write_text("\n".join(["x,y", *lines]))
    with pytest.warns(wb.SuspectRunWarning, match=r"Pareto k is above 0.67 in 1 of .*`y\[29\]` \(k = .*31"):
        _, found = checked("b ~ Normal(0, 5); y ~ Normal(1 + b * x, 1)", tmp_path / "d.csv", diagnose=True)
    assert [row["row"] for row in found["worst"]] == ["y[29]"]


def test_rows_that_no_parameter_bears_on_have_their_own_density():
    text = "z[30] ~ Bernoulli(0.3); y ~ Normal(2 * z, 1)"
    _, found = checked(text, {"y": Y})
    assert found["elpd"] == pytest.approx(np.log(stats.norm.pdf(Y[:, None], [0, 2]) @ [0.7, 0.3]).sum())
    assert (found["status"], found["p_loo"]) == ("ok", pytest.approx(0, abs=1e-9))


def test_weights_that_one_draw_outweighs_have_a_high_k():
    logs = -np.abs(np.random.default_rng(1).normal(size=(1, 1000))) * 1e5
    assert smoothing.Smoother(1000, 1.0)(logs)[2, 0] > 1


def test_another_process_gives_the_same_result(monkeypatch):
    logs = -(np.random.default_rng(1).normal(size=(3, 1000)) ** 2)
    expected = smoothing.Smoother(1000, 0.5)(logs.copy())
    monkeypatch.setattr(smoothing, "smooth", None)
    with smoothing.Smoother(1000, 0.5, processes=1) as smoother:
        np.testing.assert_allclose(smoother(logs), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("text", "is_ahead"),
    [
        ("y ~ Normal(b * concat(0, y[:-1]), 1)", True),
        ("now = after(y, 2); now ~ Normal(lags(y, 2) @ [b, b], 1)", True),
        ("d = diff(y); d ~ Normal(b * y[:-1], 1)", True),
        ("now = k[1:]; now ~ Bernoulli(sigmoid([b, 0])[k[:-1]])", True),
        ("u = log(abs(y)); u ~ Normal(b, std(y))", False),
        ("u = y / (1 + k); u ~ Normal(b * k, 1)", False),
        ("u = y[1:]; u ~ Normal(b, 1, censored=u > 2)", False),
    ],
)
def test_only_an_outcome_that_feeds_itself_is_one_step_ahead(text, is_ahead):
    model = wb.Model(f"b ~ Normal(0, 1); {text}", {"y": Y, "k": (Y > 1) * 1})
    assert is_one_step_ahead(model, model.graph.observed[0]) == is_ahead


def test_the_findings_say_what_each_row_is_given():
    text = """b ~ Normal(0, 1); z[30] ~ MarkovChain([[0.9, 0.1], [0.2, 0.8]]); c[30] ~ Bernoulli(0.5)
    y ~ Normal(b * z, 1); w ~ Normal(b * c, 1); now = v[1:]; now ~ Normal(b * v[:-1], 1); target += -b**2"""
    _, found = checked(text, {"y": Y, "w": Y, "v": Y}, draws=50)
    kinds = {name: share["kind"] for name, share in found["outcomes"].items()}
    assert kinds == {"y": "given the other rows", "w": "leave-one-out", "now": "one-step-ahead"}
    assert "`target +=` (line 2) is never left out" in found["notes"][-1]


def test_latents_that_cannot_be_summed_out_are_given_with_a_warning():
    with warnings.catch_warnings(action="ignore"):
        tree, found = checked("n ~ Poisson(9); y ~ Binomial(n, 0.5)", {"y": [3, 5, 4]}, draws=100)
    expected = stats.binom.logpmf([3, 5, 4], tree["posterior/n"].values[..., None], 0.5)
    np.testing.assert_allclose(tree["log_likelihood/y"], expected, rtol=1e-9)
    assert "not summed out" in found["warnings"][-1]


def test_what_cannot_be_left_out_is_refused():
    with pytest.raises(wb.InputError, match=r"observes nothing.*`target \+=` has no rows"):
        checked("x ~ Flat(); target += -x**2", None)
    with pytest.raises(wb.InputError, match="at least 25 draws"):
        checked(MEAN, {"y": Y}, draws=10)


def test_a_high_k_is_put_down_to_a_filled_in_predictor():
    text = "b ~ Normal(0, 2); x ~ Normal(1, 1); y ~ Normal(b * x, 0.2)"
    data = {"x": np.where(np.arange(30) < 2, np.nan, Y), "y": Y}
    _, found = checked(text, data, observed=["x", "y"])
    assert {each["row"] for each in found["worst"]} == {"y[0]", "y[1]"}
    assert "filled-in cell of `x_missing`" in found["warnings"][0]
