import arviz_stats
import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench.compiler.pointwise.priors import top_level

Y = np.random.default_rng(1).normal(5, 1, 12)
DATA = {"y": Y, "g": np.arange(12) % 4, "X": np.random.default_rng(2).normal(size=(12, 2))}

pytestmark = pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated")


def checked(text, checks=("sensitivity",), draws=1000):
    tree = wb.sample(text, DATA, checks=list(checks), draws=draws, chains=2, seed=1, diagnose=False)
    return tree, wb.findings(tree)["sensitivity"]


def test_conflict_and_a_weak_likelihood_are_told_from_a_sound_prior():
    text = "mu ~ Normal(0, 0.5); idle ~ Normal(0, 1); y ~ Normal(mu + 0.001 * idle, 1)"
    _, found = checked(text)
    assert found["variables"]["mu"]["diagnosis"] == "prior-data conflict"
    assert "both sway `mu`" in found["warnings"][0]
    assert "prior of `mu`" in found["warnings"][0]
    _, found = checked(text.replace("0.5", "50"))
    assert [each["diagnosis"] for each in found["variables"].values()] == [
        "",
        "strong prior, weak likelihood",
    ]
    assert "prior of `idle`" in found["warnings"][0]


def test_a_normal_mean_has_the_sensitivity_of_its_exact_power_posteriors():
    def posterior(power):
        precision = power / 4 + len(Y)
        return stats.norm(Y.sum() / precision, precision**-0.5)

    def distance(p, q):
        middle = (p + q) / 2
        return np.sqrt((p * np.log2(p / middle) + q * np.log2(q / middle)).sum() / (p + q).sum())

    _, found = checked("mu ~ Normal(0, 2); y ~ Normal(mu, 1)", draws=10_000)
    x, base, scaled = (
        posterior(1).ppf(0.5) + np.linspace(-4, 4, 999) * posterior(1).std(),
        *map(posterior, (1, 1.01)),
    )
    exact = max(distance(base.cdf(x), scaled.cdf(x)), distance(base.sf(x), scaled.sf(x))) / np.log2(1.01)
    assert found["variables"]["mu"]["prior"] == pytest.approx(exact, rel=0.1)


@pytest.mark.filterwarnings("ignore:`loo`")
@pytest.mark.parametrize("checks", [["sensitivity"], ["loo", "sensitivity"]])
def test_arviz_agrees_with_or_without_the_pointwise_likelihood(checks):
    text = "mu ~ Normal(0, 3); tau ~ HalfNormal(1); a[g] ~ Normal(mu, tau); y ~ Normal(a[g], 1)"
    tree, found = checked(text, checks, draws=300)
    assert list(tree["log_likelihood"].data_vars) == (["y"] if "loo" in checks else ["total"])
    assert list(tree["log_prior"].data_vars) == found["priors"] == ["mu", "tau"]
    np.testing.assert_allclose(tree["log_prior/mu"], stats.norm.logpdf(tree["posterior/mu"], 0, 3))
    theirs = arviz_stats.psense_summary(tree, round_to=9)
    for name, own in found["variables"].items():
        assert [own["prior"], own["likelihood"]] == pytest.approx(theirs.loc[name].tolist()[:2], abs=1e-6)
    assert list(wb.check(wb.Model(text, DATA), tree, ["loo"])["log_likelihood"].data_vars) == ["y"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("m ~ Normal(0, 1); a[g] ~ Normal(m, s); y ~ Normal(a[g], 1)", "s m"),
        ("a[g] ~ Normal(0, 1); y ~ Normal(s * a[g], 1)", "s"),
        ("a[12] ~ Normal(0, 1); y ~ Normal(cumsum(a) * s, 1)", "s"),
        ("a[12] ~ RandomWalk(1, init=Normal(0, 5)); y ~ Normal(a * s, 1)", "s"),
        ("a[12] ~ RandomWalk(1, init=0); y ~ Normal(a, s)", "s a"),
        ("b[2] ~ Normal(0, 1); y ~ Normal(X @ b, s)", "s b"),
        ("b[2] ~ Normal(0, 1); y ~ Normal(s * exp(X @ b), 1)", "s b"),
        ("b[2] ~ Normal(0, 10 * s); y ~ Normal(X @ b, s)", "s b"),
        ("m ~ Flat(); z[12] ~ Bernoulli(0.5); y ~ Normal(m * z, s)", "s"),
    ],
)
def test_only_the_top_of_a_hierarchy_is_scaled_however_it_is_written(text, expected):
    graph = wb.Model(f"s ~ HalfNormal(1); {text}", DATA).graph
    assert [variable.name for variable in top_level(graph)] == expected.split()


def test_flat_priors_sway_nothing_and_latents_are_not_judged():
    tree, found = checked(
        "m ~ Flat(); p ~ Uniform(0, 1); z[12] ~ Bernoulli(p); y ~ Normal(m + z, 1)", draws=200
    )
    assert {name: each["prior"] for name, each in found["variables"].items()} == {"m": 0, "p": 0}
    theirs = arviz_stats.psense(tree, "m", group="likelihood")["m"].item()
    assert found["variables"]["m"]["likelihood"] == pytest.approx(theirs)
    assert "`m`, `p`" in found["notes"][0]


def test_the_option_chooses_the_priors():
    text = "m ~ Normal(0, 5); f ~ Flat(); a[g] ~ Normal(m, 1); y ~ Normal(a[g], 1); target += -f**2"
    tree, _ = checked(text, [{"sensitivity": {"priors": "a"}}], draws=50)
    assert tree["log_prior/a"].dims == tree["posterior/a"].dims
    for name, message in (("f", "cannot be scaled"), ("aa", "Did you mean `a`")):
        with pytest.raises(wb.InputError, match=message):
            checked(text, [{"sensitivity": {"priors": [name]}}])
    with pytest.raises(wb.InputError, match="there is none"):
        wb.sample("m ~ Normal(0, 1)", checks=["sensitivity"])


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("p ~ Beta(0.5, 0.02); k ~ Binomial(5, p)", {"k": 5}),
        ("p ~ Gamma(0.002, 1); k ~ Poisson(p)", {"k": 0}),
        ("p ~ Dirichlet([0.002, 0.002, 0.002]); k ~ Multinomial(3, p)", {"k": [3, 0, 0]}),
    ],
)
def test_draws_that_round_to_a_bound_are_used_and_counted(text, data):
    tree = wb.sample(text, data, sampler="exact", checks="sensitivity", draws=200, seed=1, diagnose=False)
    draws, found = tree["posterior"]["p"].values.reshape(800, -1), wb.findings(tree)["sensitivity"]
    assert (draws == (1 if "Beta" in text else 0)).any()
    assert "of 800 draws a parameter rounds to a bound" in found["notes"][0]
    assert all(np.isfinite([each["prior"], each["likelihood"]]).all() for each in found["variables"].values())
    assert max(each["prior"] for each in found["variables"].values()) > 0.05
