import numpy as np
import pytest
from scipy import special, stats

import workbench as wb
from cython_kernels.samplers.chain import Chain
from cython_kernels.tape.tape import Tape
from workbench.compiler.conjugacy.updates import conditional
from workbench.compiler.priors import PriorDraws
from workbench.language.nodes import constant
from workbench.language.traversal import Substitution
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.recipe import recipe_for
from workbench.samplers.runner import Request

CHAIN = "z[len(y)] ~ MarkovChain([[0.8, 0.2], [0.2, 0.8]]); y ~ Bernoulli([0.25, 0.75][z])"
MIXTURE = "w ~ Dirichlet([2, 3]); z[3] ~ Categorical(w); "


def sample(text, data=None, **settings):
    return wb.sample(text, data, **{"seed": 1, "draws": 5000, "diagnose": False, **settings})


def blocks(*entries):
    return {"gibbs": {"blocks": list(entries)}}


# Nothing is observed, so the prior is the target. In each, `v` has a conjugate update of the family named.
CONJUGATE = {
    "Dirichlet weights": "v ~ Dirichlet([1, 2, 3]); z[4] ~ Categorical(v)",
    "Dirichlet rows": "v[2] ~ Dirichlet([2, 1]); i ~ Dirichlet([1, 1]); z[5] ~ MarkovChain(v, init=i)",
    "Dirichlet, one row of two": "v ~ Dirichlet([2, 1]); u ~ Dirichlet([1, 3]); z[5] ~ MarkovChain([u, v])",
    "Beta in a matrix": "v ~ Uniform(0, 1); u ~ Beta(2, 3); z[5] ~ MarkovChain([[1 - u, u], [v, 1 - v]])",
    "Beta table": "v[2, 2] ~ Beta(2, 1); a[3] ~ Bernoulli(0.5); b[3] ~ Bernoulli(0.3); "
    "c ~ Bernoulli(v[a, b])",
    "Beta times a state": "v ~ Beta(2, 2); a[3] ~ Bernoulli(0.5); c ~ Binomial(3, a * v)",
    "Gamma rate": MIXTURE + "v[2] ~ Gamma(3, 2); y ~ Exponential(2 * v[z])",
    "Gamma count": "v ~ Gamma(3, 2); z[3] ~ Bernoulli(0.5); y ~ Poisson(where(z, v, 0.5))",
    "Gamma precision": MIXTURE + "v[2] ~ Gamma(3, 2); y ~ Normal(z, 1 / sqrt(v[z]))",
    "InverseGamma variance": MIXTURE + "v[2] ~ InverseGamma(3, 2); y ~ Normal(1, 2 * sqrt(v)[z])",
    "Normal slope": MIXTURE + "h ~ Normal(0, 1); v[2] ~ Normal(h, 2); y ~ Normal(h + v[z] * [1, -2, 0], 0.7)",
    "MvNormal mean": MIXTURE
    + "v[2] ~ MvNormal([1, 0], [[2, 1], [1, 1]]); y ~ MvNormal(v[z], [[1, 0.5], [0.5, 2]])",
    "MvNormal, from a Normal prior": MIXTURE
    + "v[2, 2] ~ Normal(1, 2); y ~ MvNormal(v[z], [eye(2), 3 * eye(2)][z])",
    "InverseWishart": MIXTURE + "v[2] ~ InverseWishart(5, [[2, 1], [1, 1]]); y ~ MvNormal([1, 0], v[z])",
    "InverseWishart, shared": "v ~ InverseWishart(5, eye(2)); y[3] ~ MvNormal([1, 0], v)",
}
FAMILIES = {
    "Beta": lambda v, a, b: stats.beta.logpdf(v, a, b).sum(),
    "Dirichlet": lambda v, a, _: ((a - 1) * np.log(v)).sum(),
    "Gamma": lambda v, a, b: stats.gamma.logpdf(v, a, scale=1 / b).sum(),
    "InverseGamma": lambda v, a, b: stats.invgamma.logpdf(v, a, scale=b).sum(),
    "Normal": lambda v, precision, shift: (v * shift - precision * v * v / 2).sum(),
    "MvNormal": lambda v, precision, shift: (v * (shift - (precision @ v[..., None])[..., 0] / 2)).sum(),
    "InverseWishart": lambda v, nu, scale: sum(
        stats.invwishart.logpdf(v[at], float(nu[at]), scale[at]) for at in np.ndindex(nu.shape)
    ),
}


@pytest.mark.parametrize("name", CONJUGATE)
def test_the_ratio_of_conditionals_is_the_ratio_of_joints(name):
    model = wb.Model(CONJUGATE[name])
    joint, variables = model.with_latents, model.graph.parameters
    drawn = joint.function([v.node for v in variables])(PriorDraws(joint)(np.random.default_rng(1), 6, True))
    found = conditional(next(v for v in variables if v.name == "v"), model.graph.terms)
    assert name.startswith(found.family)
    for row in range(5):
        values = {v.name: each[row] for v, each in zip(variables, drawn, strict=True)}
        other = drawn[list(values).index("v")][row + 1]
        at_values = Substitution({v.node: constant(values[v.name]) for v in variables})
        statistics = [at_values(statistic).numbers for statistic in found.statistics]
        ratio = FAMILIES[found.family](other, *statistics) - FAMILIES[found.family](values["v"], *statistics)
        assert ratio == pytest.approx(
            model.logp(values | {"v": other}) - model.logp(values), rel=1e-8, abs=1e-9
        )


HIDDEN = (
    "m ~ Normal(0, 1); p ~ Beta(2, 2); z[4] ~ MarkovChain([[p, 1 - p], [0.3, 0.7]]); y ~ Normal(m + 2 * z, 1)"
)
# The block under test goes last: a later draw of its children would hide its errors.
SWEEPS = {
    **{name: (text, None) for name, text in CONJUGATE.items()},
    "particles on a chain": (HIDDEN, blocks("nuts", {"particle_gibbs": {"particles": 2}})),
    "particles on labels": (
        MIXTURE + "y ~ Normal(2 * z, 1)",
        blocks("nuts", {"particle_gibbs": {"particles": 3}}),
    ),
    "an exact path": (HIDDEN, blocks("nuts", {"exact": {"variables": ["z"]}})),
    "exact labels": (MIXTURE + "y ~ Normal(2 * z, 1)", blocks("nuts", {"exact": {"variables": ["z"]}})),
    "moving blocks": (
        HIDDEN,
        blocks(
            {"metropolis": {"variables": ["m"]}},
            {"slice": {"variables": ["y"]}},
            {"hmc": {"variables": ["p"], "repeat": 2}},
        ),
    ),
    "Metropolis after a draw": (
        "z ~ Bernoulli(0.5); y ~ Normal(0, [0.1, 2][z])",
        blocks({"exact": {"variables": ["z"]}}, {"metropolis": {"scale": 1}}),
    ),
    "NUTS for the rest": (MIXTURE + "s[2] ~ HalfNormal(1); y ~ StudentT(5, z, s[z])", "gibbs"),
    "whole numbers": (
        "n[2] ~ Poisson(20); k ~ Binomial(n, 0.3); c ~ DiscreteUniform(0, 30)",
        blocks({"metropolis": {"variables": ["n", "k", "c"]}}),
    ),
    "bounds that a latent sets": (
        "z ~ Bernoulli(0.3); u ~ Uniform(0, 1 + 2 * z); y ~ Normal(u, 0.5)",
        "gibbs",
    ),
    "bounds that another block sets": (
        "a ~ HalfNormal(1); u ~ Uniform(0, a); y ~ Normal(u, 0.2)",
        blocks({"slice": {"variables": ["a"]}}),
    ),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_a_sweep_leaves_the_joint_distribution_invariant(name):
    text, spelled = SWEEPS[name]
    model, generator = wb.Model(text), np.random.default_rng(1)
    count = 4000 if "MarkovChain" in text else 30_000
    others = [other for other in model.parameters if other != "v"]
    sampler = Sampler.parse(spelled or blocks({"metropolis": {"variables": others}}))
    joint = model.with_latents
    before, fresh = np.split(PriorDraws(joint)(generator, 2 * count, True), 2)
    recipe = recipe_for(Request(model, sampler, Settings.parse({"warmup": 100}), 1, {}))
    assert (
        name not in CONJUGATE or f"`v` by its {name.split()[0].strip(',')} conditional" in recipe.description
    )
    recorder = Tape(joint.function([joint.position]).program)
    chain = Chain(
        *recipe.make(Tape(joint.program), generator, before[0]), recorder, generator.bit_generator, 100, 3
    )
    chain.position = before[0]
    after = np.empty((count + 1, 1, joint.size))
    for number, start in enumerate([before[0], *before]):
        chain.position = start
        assert chain.advance(after[number], np.empty((3, 1)), number, 10**9)
    after = after[1:, 0]
    assert (after != before).mean(axis=0).min() > 0.1
    # The log density ties the variables together, which their marginals do not.
    tape = Tape(joint.program)
    after, fresh = (np.column_stack([each, tape.evaluate(each, False)[0]]) for each in (after, fresh))
    p_values = stats.ks_2samp(after, fresh, method="asymp").pvalue
    assert min(p_values) > 1e-5 / len(p_values)


@pytest.mark.parametrize("sampler", ["exact", "nuts", "gibbs", {"particle_gibbs": {"particles": 2}}], ids=str)
@pytest.mark.parametrize(
    ("y", "smoothed", "evidence"),
    [
        ([1, 1, 0], [291 / 364, 3 / 4, 163 / 364], 91 / 800),
        ([1, None, 0], [123 / 182, 1 / 2, 59 / 182], 91 / 400),
    ],
    ids=["whole", "gap"],
)
def test_a_short_chain_has_its_known_posterior(sampler, y, smoothed, evidence):
    tree = sample(CHAIN, {"y": y}, sampler=sampler, draws=20_000)
    for step, p in enumerate(smoothed):
        draws = tree.posterior["z"].values[..., step]
        assert abs(draws.mean() - p) < 5 * draws.reshape(100, -1).mean(axis=1).std() / 10 < 0.04
    np.testing.assert_allclose(tree["latent_states"]["z_probability"][:, 1], smoothed)
    assert np.exp(wb.Model(CHAIN, {"y": y}).logp({})) == pytest.approx(evidence)


@pytest.mark.parametrize("sampler", ["exact", "gibbs"])
def test_a_deterministic_table_does_not_freeze_a_chain(sampler):
    tree = sample(
        "a ~ Bernoulli(0.3); b ~ Bernoulli(0.6); one ~ Bernoulli(a + b - 2 * a * b)",
        {"one": 1},
        sampler=sampler,
    )
    np.testing.assert_allclose(tree.posterior["a"].mean("draw"), 2 / 9, atol=5 * (14 / 81 / 5000) ** 0.5)


@pytest.mark.parametrize(
    ("text", "name", "mean", "variance"),
    [
        ("z[2] ~ Bernoulli([0.3, 0.6]); a = z[0]; one ~ Bernoulli(z[0] != z[1])", "a", 2 / 9, 14 / 81),
        ("n[2] ~ Poisson([2, 6]); a = n[0]; one ~ Bernoulli(sum(n) == 8)", "a", 2, 1.5),
        ("a ~ Bernoulli(0.5); n ~ Poisson(2); one ~ Bernoulli(n == a)", "a", 2 / 3, 2 / 9),
    ],
)
def test_a_constraint_does_not_freeze_latents_that_cannot_be_enumerated(
    text, name, mean, variance, assert_moments
):
    assert_moments(sample(text, {"one": 1}, draws=20_000).posterior[name], mean, variance)


def test_exact_gives_the_marginal_and_the_evidence_of_a_net():
    text = (
        "rain ~ Bernoulli(0.2); hose ~ Bernoulli(0.7); wet ~ Bernoulli([[0.1, 0.4], [0.6, 0.9]][rain, hose])"
    )
    assert float(sample(text, draws=1)["latent_states"]["wet_probability"][1]) == pytest.approx(0.41)
    tree = sample(text, {"wet": 1}, draws=1)
    assert np.exp(tree.attrs["log_evidence"]) == pytest.approx(0.41)
    assert float(tree["latent_states"]["rain_probability"][1]) == pytest.approx(0.2 * 0.81 / 0.41)


def test_a_net_too_wide_to_eliminate_is_refused_and_gibbs_gets_it_right():
    """Every pair of 14 nodes has an observed child, and one pair must differ."""
    count, rng = 14, np.random.default_rng(1)
    pairs = {(i, j): rng.uniform(0.4, 0.6) for i in range(count) for j in range(i)} | {(1, 0): 0.0}
    lines = [f"x{i} ~ Bernoulli(0.3)" for i in range(count)]
    lines += [f"e{i}_{j} ~ Bernoulli(where(x{i} == x{j}, {p}, 0.5))" for (i, j), p in pairs.items()]
    model = wb.Model("\n".join(lines), {f"e{i}_{j}": 1 for i, j in pairs})
    with pytest.raises(wb.InputError, match=r"model:\d+: .*combinations of states.*Use `gibbs`"):
        sample(model, sampler="exact")
    x = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
    weights = np.where(x, 0.3, 0.7).prod(1) * np.prod(
        [np.where(x[:, i] == x[:, j], p, 0.5) for (i, j), p in pairs.items()], 0
    )
    tree = sample(model, draws=1500, warmup=50, chains=2)
    assert tree.attrs["method"] == "gibbs"
    means = np.stack([tree.posterior[f"x{i}"].mean("draw") for i in range(count)], axis=1)
    np.testing.assert_allclose(means - weights @ x / weights.sum(), 0, atol=5 * 0.5 / 1000**0.5)


def test_an_unbounded_count_has_its_known_posterior(assert_moments):
    # What a thinning leaves out of a Poisson count is Poisson too.
    tree = sample("n ~ Poisson(1000); k ~ Binomial(n, 0.4)", {"k": 380})
    assert_moments(tree.posterior["n"], 380 + 600, 600)


@pytest.mark.parametrize(
    "sampler", ["nuts", "hmc", "metropolis", "gibbs", blocks({"metropolis": {"variables": "tau"}})], ids=str
)
def test_a_change_point_matches_its_closed_form(sampler, assert_moments):
    y = np.random.default_rng(2).poisson(np.repeat([4, 1.5], [8, 12]))
    text = (
        "tau ~ DiscreteUniform(1, 19); r[2] ~ Gamma(2, 1); y ~ Poisson(where(arange(20) < tau, r[0], r[1]))"
    )
    tau = np.arange(1, 20)
    shapes, rates = (
        2 + np.array([np.cumsum(y)[:-1], y.sum() - np.cumsum(y)[:-1]]),
        1 + np.array([tau, 20 - tau]),
    )
    weights = special.softmax((special.gammaln(shapes) - shapes * np.log(rates)).sum(axis=0))
    tree = sample(text, {"y": y}, sampler=sampler, draws=10_000)
    assert_moments(tree.posterior["tau"], weights @ tau, weights @ tau**2 - (weights @ tau) ** 2)
    mean, square = weights @ (shapes[0] / rates[0]), weights @ (shapes[0] * (shapes[0] + 1) / rates[0] ** 2)
    assert_moments(tree.posterior["r"][..., 0], mean, square - mean**2)
    assert int(tree["latent_states"]["tau_most_probable"]) == tau[weights.argmax()]


def test_every_chain_finds_the_main_mode_of_an_hmm_with_different_priors():
    rng = np.random.default_rng(3)
    y = rng.normal(np.array([-5, 0, 5])[np.cumsum(rng.random(300) < 0.1) % 3], 0.7)
    text = "P[3] ~ Dirichlet(ones(3)); m[3] ~ Normal([-5, 0, 5], 2); s ~ HalfNormal(1); "
    text += "z[300] ~ MarkovChain(P); y ~ Normal(m[z], s)"
    for sampler in ("nuts", "gibbs"):
        means = (
            sample(text, {"y": y}, sampler=sampler, chains=20, draws=20, warmup=100)
            .posterior["m"]
            .mean("draw")
        )
        np.testing.assert_allclose(means - [-5, 0, 5], 0, atol=0.4)


@pytest.mark.parametrize("sampler", ["nuts", "gibbs", "particle_gibbs"])
def test_the_seed_fixes_states_whatever_the_cores(sampler):
    one, two = (
        sample(HIDDEN, {"y": [1, 2, 0, 3]}, sampler=sampler, draws=30, cores=cores) for cores in (1, 2)
    )
    assert one.posterior.equals(two.posterior)
    assert one.posterior["z"].dtype == np.int64


@pytest.mark.parametrize(
    ("text", "sampler", "cause"),
    [
        (
            "m ~ Normal(0, 1)\nn ~ Poisson(3)\ny ~ Normal(m + n, 1)",
            "nuts",
            "model:2: .*no largest value. Use `gibbs`",
        ),
        (
            "m ~ Normal(0, 1)\nz[9] ~ Bernoulli(0.5)\ny ~ Normal(m + sum(z), 1)",
            "hmc",
            "model:3: .*ties several.*`gibbs`",
        ),
        ("n ~ Poisson(3)\ny ~ Normal(n, 1)", "particle_gibbs", "model:1: .*plain `gibbs`"),
        ("m ~ Normal(0, 1)\ny ~ Normal(m, 1)", "particle_gibbs", "no discrete latents"),
        (
            "z ~ Bernoulli(0.5)\ny ~ Normal(z, 1)",
            blocks({"hmc": {"variables": ["z"]}}),
            "model:1: `z` is discrete",
        ),
        (
            "mu ~ Normal(0, 1)\ny ~ Normal(mu, 1)",
            blocks({"hmc": {"variables": ["muu"]}}),
            "Did you mean `mu`",
        ),
        ("mu ~ Normal(0, 1)\ny ~ Normal(mu, 1)", blocks({"hmcc": {}}), "Did you mean `hmc`"),
        ("mu ~ Cauchy(0, 1)\ny ~ Normal(mu, 1)", blocks("exact"), "no closed form"),
        ("z ~ Bernoulli(0)\ny ~ Bernoulli(z)", "exact", "probability 0"),
    ],
)
def test_what_a_sampler_cannot_do_is_an_input_error(text, sampler, cause):
    with pytest.raises(wb.InputError, match=cause):
        sample(text, {"y": 1}, sampler=sampler)


@pytest.mark.parametrize("hidden", ["", "; z[2] ~ Bernoulli(0.5); w ~ Normal(z, 1)"])
def test_gibbs_reaches_the_neck_of_a_funnel_that_it_leaves_to_nuts(hidden, assert_moments):
    y, scales = np.array([0.3, -0.2, 0.1, 0.5, -0.4, 0.0, 0.2, -0.1]), np.linspace(0, 6, 6001)[:-1] + 5e-4
    variances = scales**2 + 1
    weights = np.exp(-(scales**2) / 2 - y.var() * len(y) / (2 * variances)) * variances ** (-3.5)
    mean = np.average(scales, weights=weights)
    text = "s ~ HalfNormal(1); a[8] ~ ZeroSumNormal(s); m ~ Normal(0, 5); y ~ Normal(m + a, 1)" + hidden
    tree = sample(text, {"y": y} | ({"w": [0, 1]} if hidden else {}), sampler="gibbs", draws=3000)
    drawn, share = tree.posterior["s"].values, weights[scales < 0.03].sum() / weights.sum()
    assert_moments(drawn, mean, np.average((scales - mean) ** 2, weights=weights))
    assert_moments(drawn < 0.03, share, share * (1 - share))


def test_the_mean_of_a_non_centred_effect_moves_with_it(assert_moments):
    text = "m ~ Normal(0, 1); s ~ HalfNormal(1); a[3] ~ Normal(m, s); target += -0.5 * (a[0] - 2) ** 2"
    scales = np.linspace(0, 8, 8001)[:-1] + 5e-4
    weights = stats.halfnorm.pdf(scales) * stats.norm.pdf(2, 0, np.sqrt(2 + scales**2))
    means = 2 / (2 + scales**2)
    mean = np.average(means, weights=weights)
    variance = np.average(1 - means / 2 + (means - mean) ** 2, weights=weights)
    assert_moments(sample(text, sampler="gibbs", draws=2000).posterior["m"], mean, variance)


def test_a_chain_of_one_state_has_conjugate_transitions():
    tree = sample(
        "s ~ Normal(0, 1); P[1] ~ Dirichlet([1]); j ~ MarkovChain(P)",
        {"j": [0] * 3},
        sampler="gibbs",
        draws=5,
    )
    assert (tree.posterior["P"] == 1).all()
