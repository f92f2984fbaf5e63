"""Relabelling, verdicts and agreement on real runs of models with discrete latents."""

import json
from functools import cache
from itertools import product

import numpy as np
import pytest

import workbench as wb
from workbench.results.agreement import compare
from workbench.results.labellings import labellings_of
from workbench.results.summary import summarise
from workbench.results.verdict import judge
from workbench.samplers.options import Sampler, Settings
from workbench.sampling.job import prepare

rng = np.random.default_rng(5)
LABELS = rng.choice(3, 60, p=[0.5, 0.3, 0.2])
ROWS = {"y": rng.normal(np.array([-6.0, 0.0, 6.0])[LABELS], 1.0)}
MIXTURE = """
w ~ Dirichlet(2 * ones(3))
mu[3] ~ Normal(0, 6{})
z[len(y)] ~ Categorical(w)
y ~ Normal(mu[z], 1.2)
gap = mu[2] - mu[0]
"""
PATH = np.cumsum(rng.random(100) < 0.15) % 2
CHAIN = """
p1 ~ Uniform(0, 1)
p2 ~ Uniform(0, 1)
P = [[p1, 1 - p1], [p2, 1 - p2]]
z[len(x)] ~ MarkovChain(P, init=[0.5, 0.5])
"""
TWO_STATES = CHAIN + "x ~ Normal(z + 1, 0.1)"
HMM = CHAIN + "mu[2] ~ Normal(0, 3)\nx ~ Normal(mu[z], 0.5)\nlevel = mu[z]"
SERIES = {"x": rng.normal(2.0 * PATH - 1, 0.5)}
NET = """
rain ~ Bernoulli(0.2)
hose ~ Categorical([0.5, 0.4999, 0.0001], levels=[1, 2, 5])
wet ~ Bernoulli([[0.1, 0.6], [0.7, 0.9]][rain, hose > 1])
"""
EITHER = "a ~ Bernoulli(0.3)\nb ~ Bernoulli(0.6)\none ~ Bernoulli(a + b - 2 * a * b)"
ONE_BY_ONE = {"gibbs": {"blocks": [{"exact": {"variables": ["a"]}}, {"exact": {"variables": ["b"]}}]}}


def sample(text, data=None, sampler="nuts", seed=1, **settings):
    return wb.sample(text, data, sampler=sampler, seed=seed, cores=1, diagnose=False, **settings)


@cache
def mixture(sampler, order=""):
    return sample(MIXTURE.format(order), ROWS, sampler, chains=6, draws=500)


@pytest.mark.parametrize("sampler", ["nuts", "gibbs", "particle_gibbs"])
def test_a_relabelled_mixture_equals_the_ordered_one(sampler):
    relabelled, ordered = mixture(sampler), mixture("nuts", ", ordered=True")
    runs = [summarise(tree) for tree in (relabelled, ordered)]
    assert [run.status for run in runs] == ["ok", "ok"]
    assert [each.outcome for each in compare(runs).comparisons] == ["agree"]
    states = relabelled["latent_states"]
    assert (states["z_most_probable"] == LABELS).all()
    assert (np.median(relabelled["posterior"]["z"], axis=1) == LABELS).all()
    np.testing.assert_allclose(states["z_probability"], ordered["latent_states"]["z_probability"], atol=0.03)
    assert (relabelled["posterior"]["gap"] > 9).all()


def test_the_states_that_pymc_draws_are_relabelled_too():
    text = "mu[2] ~ Normal(0, 5)\nz[4] ~ Bernoulli(0.5)\ny ~ Normal(mu[z], 1)"
    posterior = sample(text, {"y": [5, -5, -5, 5]}, "pymc.metropolis", chains=6, draws=200)["posterior"]
    assert (np.median(posterior["z"], axis=1) == [1, 0, 0, 1]).all()
    np.testing.assert_allclose(posterior["mu"].mean("draw"), np.tile([-250 / 51, 250 / 51], (6, 1)), atol=0.6)


def test_a_run_says_that_it_was_relabelled_and_only_then():
    run, ordered = summarise(mixture("gibbs")), summarise(mixture("nuts", ", ordered=True"))
    assert run.description.endswith("states of `z` relabelled")
    assert "symmetric in the states of `z`" in run.notes[0]
    assert "in order of `mu`" in run.notes[0]
    assert "relabel" not in ordered.description + "".join(ordered.notes)
    assert run.acceptance == 1


def test_without_relabelling_the_chains_keep_their_own_labels():
    (problem,) = judge(sample(MIXTURE.format(""), ROWS, "gibbs", draws=300, relabel=False)).problems
    assert "different modes" in problem
    assert "about equally well" in problem


def test_labels_that_switch_within_a_chain_are_undone():
    """With one observation y, the component that holds it has the mean 25 y / 26, and the other none."""
    text = "mu[2] ~ Normal(0, 5)\nz[1] ~ Bernoulli(0.5)\ny ~ Normal(mu[z], 1)"
    for relabel in (False, True):
        posterior = sample(text, {"y": [4.0]}, "gibbs", draws=4000, relabel=relabel)["posterior"]
        mu, z = posterior["mu"].values, posterior["z"].values
        assert np.take_along_axis(mu, z, axis=2).mean() == pytest.approx(100 / 26, abs=0.05)
        assert (abs(z.mean(axis=1) - 0.5) > 0.25).all() == relabel


def test_a_later_run_follows_the_order_of_an_earlier_one():
    model, (labelling,) = wb.Model(MIXTURE.format(""), ROWS), labellings_of(mixture("nuts"))
    backwards = type(labelling)(labelling.centres[::-1], labelling.variances[::-1], labelling.keys)
    job = prepare(model, Sampler.parse("gibbs"), Settings.parse({"draws": 100, "seed": 2}))
    assert (np.diff(job.run(like=[backwards])["posterior"]["mu"]) < 0).all()


def test_true_values_take_the_order_of_the_draws():
    states = LABELS[:30]
    text = MIXTURE.format("").replace("len(y)", "30") + "centre = mu[z]"
    values = {"mu": [6, -6, 0], "w": [0.5, 0.3, 0.2], "z": states.tolist()}
    tree = sample(text, None, "gibbs", draws=200, simulate={"values": values, "seed": 1})
    truth = json.loads(tree.attrs["truth"])
    assert (truth["mu"], truth["w"], truth["gap"]) == ([-6, 0, 6], [0.3, 0.2, 0.5], 12)
    assert truth["z"] == np.array([2, 0, 1])[states].tolist()
    assert truth["centre"] == np.array([6, -6, 0])[states].tolist()


def test_true_states_keep_their_levels():
    text = "mu[2] ~ Normal(0, 5)\nz[4] ~ Categorical([0.5, 0.5], levels=[1, 2])\ny ~ Normal(mu[z - 1], 0.1)"
    tree = sample(
        text, None, "gibbs", draws=200, simulate={"values": {"mu": [3, -3], "z": [1, 1, 2, 1]}, "seed": 1}
    )
    assert json.loads(tree.attrs["truth"]) == {"mu": [-3, 3], "z": [2, 2, 1, 2]}
    assert (tree["posterior"]["z"] == [2, 2, 1, 2]).all()


def test_blocks_that_draw_exactly_get_no_advice_on_steps():
    text = "a ~ Normal(0, 10)\nb ~ Normal(0, 10)\ny ~ Normal(a + b, 0.5)"
    (problem,) = judge(sample(text, {"y": 1}, "gibbs", draws=500)).problems
    assert "depend strongly on each other" in problem
    assert "step_size" not in problem


@pytest.mark.parametrize("sampler", ["nuts", "gibbs"])
def test_states_that_seldom_change_neither_raise_alarms_nor_prolong_a_run(sampler):
    tree = sample(HMM, SERIES, sampler)
    assert (np.ptp(tree["posterior"]["z"].values, axis=1) == 0).any()
    assert judge(tree).problems == ()
    assert tree["posterior"].sizes["draw"] == 1000
    assert (tree["latent_states"]["z_most_probable"] == PATH).mean() > 0.9


@pytest.mark.parametrize("keep", [None, ["z"], ["P"]])
def test_the_two_state_chain_with_tiny_steps_is_slow_whatever_is_kept(keep):
    blocks = [
        {"hmc": {"variables": ["p1", "p2"], "step_size": 0.001, "steps": 7, "repeat": 2}},
        {"particle_gibbs": {"variables": ["z"], "particles": 20}},
    ]
    data = {"x": np.random.default_rng(1).normal(PATH[:30] + 1, 0.1)}
    tree = sample(TWO_STATES, data, {"gibbs": {"blocks": blocks}}, draws=400, keep=keep)
    (problem,) = judge(tree).problems
    assert "Too few effective draws of `p" in problem
    assert "leave `step_size`, `steps` and `scale` out of the blocks" in problem
    assert "different modes" not in problem
    assert judge(sample(TWO_STATES, data, "gibbs", draws=400, keep=keep)).status == "ok"


def test_keeping_only_the_states_stores_nothing_else_in_the_posterior():
    run = summarise(sample(HMM, SERIES, keep=["z"]))
    assert list(run.tree["posterior"].data_vars) == ["z"]
    assert (run.status, run.least_ess > 400) == ("ok", True)


@pytest.mark.parametrize("chains", [1, 8])
def test_a_gibbs_chain_frozen_by_a_deterministic_table_is_stuck(chains):
    (problem,) = judge(sample(EITHER, {"one": 1}, ONE_BY_ONE, draws=500, chains=chains)).problems
    assert "is stuck" in problem
    assert "never leaves" in problem
    assert judge(sample(EITHER, {"one": 1}, "gibbs", draws=1000, chains=chains)).status == "ok"


def test_a_frozen_chain_disagrees_with_the_exact_answer():
    runs = [
        summarise(sample(EITHER, {"one": 1}, each, chains=1, draws=500)) for each in ("exact", ONE_BY_ONE)
    ]
    agreement = compare(runs)
    assert (agreement.outcome("gibbs"), agreement.outcome("exact")) == ("disagree", None)


def test_a_state_that_the_data_settle_is_no_fault():
    run = summarise(sample("a ~ Bernoulli(0.3)\nb ~ Bernoulli(a)", {"b": 1}, "gibbs"))
    assert (run.status, run.draws, run.estimates["a"].mean) == ("ok", 1000, 1)


def test_chains_that_disagree_on_a_count_that_cannot_be_summed_out_are_stuck():
    tree = sample("n ~ Poisson(4)\nk ~ Binomial(n, 0.5)", {"k": 2}, "gibbs", draws=2000)
    assert judge(tree).status == "ok"
    tree["posterior"]["n"].values[2] = 3
    assert "`n` is stuck in chain 2" in judge(tree).problems[0]


def test_one_chain_cannot_vouch_for_counts_that_never_change():
    text, data = "n ~ Poisson(4)\nk ~ Normal(n, 0.01)", {"k": 2}
    assert judge(sample(text, data, "gibbs", draws=500)).status == "ok"
    assert "Raise `chains`" in judge(sample(text, data, "gibbs", draws=500, chains=1)).problems[0]


def test_the_summary_of_a_net_is_exact_and_other_samplers_are_held_to_it(tmp_path):
    joint = np.zeros((2, 3))
    for rain, hose in product(range(2), range(3)):
        table = [[0.1, 0.6], [0.7, 0.9]]
        joint[rain, hose] = [0.8, 0.2][rain] * [0.5, 0.4999, 0.0001][hose] * table[rain][hose > 0]
    rain, hose = joint.sum(axis=1) / joint.sum(), joint.sum(axis=0) / joint.sum()
    config = {"model": NET, "data": {"wet": 1}, "samplers": ["exact", "gibbs"], "seed": 1}
    assert wb.run(config, tmp_path, report=False, quiet=True, cores=1).exit_status == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    exact = summary["runs"][0]
    assert exact["evidence"] == {"log": pytest.approx(np.log(joint.sum())), "se": 0}
    found = exact["variables"]
    assert (found["rain"]["mean"], found["rain"]["sd"]) == pytest.approx((rain[1], np.sqrt(rain.prod())))
    assert found["rain"]["mcse_mean"] == 0
    assert found["hose"]["probabilities"] == pytest.approx(dict(zip("125", hose, strict=True)))
    assert found["hose"]["mean"] == pytest.approx(hose @ [1, 2, 5])
    against_exact = [each for each in summary["agreement"]["comparisons"] if each["second"] is None]
    assert [(each["first"], each["outcome"]) for each in against_exact] == [("gibbs", "agree")]


def test_a_sampler_of_a_slightly_different_net_disagrees():
    other = NET.replace("Bernoulli(0.2)", "Bernoulli(0.25)")
    runs = [sample(NET, {"wet": 1}, "exact"), sample(other, {"wet": 1}, "gibbs")]
    assert compare([summarise(tree) for tree in runs]).outcome("gibbs") == "disagree"


def test_the_samplers_of_an_experiment_share_one_order_of_states_that_overlap(tmp_path):
    text = "p ~ Beta(9, 9)\nmu[2] ~ Normal(0, 1)\ns[2] ~ LogNormal(0, 1)\nz[len(y)] ~ Bernoulli(p)\n"
    half = np.random.default_rng(2).normal(0, np.repeat([0.4, 1.5], 30))
    samplers = [{"nuts": {"label": "first"}}, "gibbs", "slice"]
    config = {
        "model": text + "y ~ Normal(mu[z], s[z])",
        "data": {"y": np.append(half, -half)},
        "samplers": samplers,
        "keep": ["p", "mu", "s"],
        "draws": 500,
        "seed": 1,
    }
    results = wb.run(config, tmp_path, report=False, quiet=True, cores=1)
    assert (
        len({int(run.tree["posterior"]["s"].mean(("chain", "draw")).values.argmax()) for run in results.runs})
        == 1
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert [run["relabelled"][0]["latents"] for run in summary["runs"]] == [["z"]] * 3
