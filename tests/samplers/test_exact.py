import json

import numpy as np
import pytest
from scipy import stats

import workbench as wb

CASES = [
    ("p ~ Beta(2, 2); y ~ Binomial(20, p)", {"y": 14}, "Beta(16, 8)", stats.beta(16, 8)),
    ("p ~ Uniform(0, 1); y ~ Bernoulli(p)", {"y": [1, 1, None, 0, 1]}, "Beta(4, 2)", stats.beta(4, 2)),
    ("p ~ Beta(1, 2); y ~ Geometric(p)", {"y": [3, 1]}, "Beta(3, 4)", stats.beta(3, 4)),
    (
        "p ~ Beta(1, 1); y ~ Bernoulli(p); k ~ Binomial(5, p)",
        {"y": 1, "k": 2},
        "Beta(4, 4)",
        stats.beta(4, 4),
    ),
    ("p ~ Beta(3, 5)", None, "Beta(3, 5)", stats.beta(3, 5)),
    ("p ~ Gamma(3, 1); y ~ Poisson(p)", {"y": [0, 1]}, "Gamma(4, 3)", stats.gamma(4, scale=1 / 3)),
    (
        "p ~ Exponential(2); y ~ Poisson(t * p)",
        {"y": [4, 1], "t": [2, 6]},
        "Gamma(6, 10)",
        stats.gamma(6, scale=0.1),
    ),
    ("p ~ Gamma(2, 1); y ~ Exponential(p)", {"y": [0.5, 2.5]}, "Gamma(4, 4)", stats.gamma(4, scale=0.25)),
    ("p ~ Normal(0, 2); y ~ Normal(p, 1)", {"y": 3}, "Normal(2.4, 0.894427)", stats.norm(2.4, 0.8**0.5)),
    ("p ~ Flat(); y ~ Normal(1 - p / 2, 1)", {"y": [1, 2, 3, 6]}, "Normal(-4, 1)", stats.norm(-4, 1)),
    (
        "p[g] ~ Beta(1, 1); y ~ Bernoulli(p[g])",
        {"g": list("bab"), "y": [1, 0, 1]},
        "Beta([1, 3], [2, 1])",
        stats.beta(1, 2),
    ),
    (
        "p ~ Dirichlet(ones(3)); y ~ Categorical(p)",
        {"y": [0, 2, 2, 0, 0]},
        "Dirichlet([4, 1, 3])",
        stats.beta(4, 4),
    ),
    (
        "p ~ Dirichlet([1, 2]); y ~ Multinomial(5, p)",
        {"y": [[1, 4], [2, 3]]},
        "Dirichlet([4, 9])",
        stats.beta(4, 9),
    ),
    (
        "p[2] ~ Dirichlet(ones(2)); y ~ Categorical(p[g])",
        {"g": [0, 1, 0], "y": [1, 0, 1]},
        "Dirichlet([[1, 3], [2, 1]])",
        stats.beta(1, 3),
    ),
]


@pytest.mark.parametrize(("text", "data", "name", "first_element"), CASES, ids=[case[0] for case in CASES])
def test_conjugate_model_is_named_and_drawn_exactly(text, data, name, first_element):
    tree = wb.sample(text, data, seed=1, draws=5000)
    assert tree.attrs["method"] == "exact"
    assert tree.attrs["description"] == f"p ~ {name}"
    form = json.loads(tree.attrs["closed_form"])["p"]
    assert [form["mean"][0], form["sd"][0]] == pytest.approx([first_element.mean(), first_element.std()])
    assert stats.kstest(tree.posterior["p"].values.reshape(20_000, -1)[:, 0], first_element.cdf).pvalue > 1e-5


def test_named_values_come_from_independent_exact_draws():
    text = "a ~ Beta(1, 1); b ~ Beta(1, 1); x ~ Bernoulli(a); y ~ Bernoulli(b); wins = a > b"
    tree = wb.sample(text, {"x": 1, "y": 0}, sampler="exact", seed=1, draws=10_000)
    assert float(tree.posterior["wins"].mean()) == pytest.approx(5 / 6, abs=0.01)


def test_updates_follow_the_flips_in_order():
    tree = wb.sample("p ~ Beta(1, 1); y ~ Bernoulli(p)", {"y": [1, 0, 1, 1, 1, 0]}, seed=1)
    updates = json.loads(tree.attrs["closed_form"])["p"]["updates"]
    assert {u["observations"]: u["arguments"] for u in updates} == {
        0: [1, 1],
        1: [2, 1],
        2: [2, 2],
        5: [5, 2],
        6: [5, 3],
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("m ~ Normal(0, 1); s ~ Gamma(2, 1); y ~ Normal(m, s)", "depends on both `m` and `s`"),
        (
            "s ~ Gamma(2, 1); y ~ Normal(0, s)",
            "`s` does not enter `y` in a conjugate form",
        ),
        ("m ~ Normal(0, 1); y ~ Normal(m, exp(m))", "does not enter `y` in a conjugate form"),
        ("m[2] ~ Normal(0, 1); y ~ Normal(m[0] + m[1], 1)", "does not enter `y` in a conjugate form"),
        ("m ~ Normal(0, 1); y ~ Normal(1 / m, 1)", "does not enter `y` in a conjugate form"),
        ("p ~ Beta(1, 1); y ~ Bernoulli(p / 2)", "does not enter `y` in a conjugate form"),
        ("r ~ Gamma(1, 1); y ~ Poisson(r + 1)", "does not enter `y` in a conjugate form"),
        ("r ~ Gamma(1, 1); y ~ Poisson(r, lower=1)", "truncated `Poisson`"),
        ("p ~ Beta(1, 1, lower=0.5); y ~ Bernoulli(p)", "truncated or ordered"),
        ("p ~ Uniform(0, 0.5); y ~ Bernoulli(p)", "`Uniform` prior"),
        ("p ~ Beta(1, 1); y ~ Bernoulli(p); target += p", "adds to `target`"),
        ("a ~ Gamma(1, 1); p ~ Beta(a, 1); y ~ Bernoulli(p)", "depends on other parameters"),
    ],
)
def test_exact_says_why_it_cannot_and_auto_turns_to_a_chain(text, reason):
    model = wb.Model(text, {"y": [1, 1]})
    with pytest.raises(wb.SamplingError, match=reason.replace("+", r"\+")):
        wb.sample(model, sampler="exact")
    tree = wb.sample(model, draws=10, seed=1, diagnose=False)
    assert tree.attrs["method"] in ("split_hmc", "nuts")
    assert all(np.isfinite(values).all() for values in tree.posterior.values())
