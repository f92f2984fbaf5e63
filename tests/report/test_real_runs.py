"""The samplers' own output, from model text to verdict and report."""

import pytest

import workbench as wb
from workbench.report.page import write_report
from workbench.results.agreement import compare
from workbench.results.storage import load, save_run, save_summary
from workbench.results.summary import summarise

COIN = "p ~ Beta(2, 2)\nheads ~ Binomial(n, p)"


def run(model, data, sampler):
    return summarise(wb.sample(model, data, sampler=sampler, draws=2000, seed=1, cores=1, diagnose=False))


def test_the_samplers_agree_on_the_coin_and_one_given_other_data_does_not():
    runs = [run(COIN, {"n": 20, "heads": 14}, sampler) for sampler in ("exact", "metropolis", "hmc", "nuts")]
    agreement = compare([*runs, run(COIN, {"n": 20, "heads": 13}, "slice")])
    assert {(each.status, agreement.outcome(each.label)) for each in runs} == {("ok", "agree")}
    assert agreement.outcome("slice") == "disagree"


@pytest.mark.parametrize(("scale", "cure"), [(0.01, "too narrow"), (100, "too wide"), (1e9, "is stuck")])
def test_a_proposal_of_the_wrong_size_is_diagnosed(scale, cure):
    assert cure in run(COIN, {"n": 20, "heads": 14}, {"metropolis": {"scale": scale}}).problems[0]


def test_a_funnel_s_divergences_are_traced_to_its_neck():
    funnel = "v ~ Normal(0, 3)\nx[5] ~ Flat()\ntarget += -0.5 * sum(x**2) * exp(-v) - 2.5 * v"
    assert "mostly where `v` is low" in " ".join(run(funnel, None, {"nuts": {"step_size": 0.4}}).problems)


def test_constants_labels_and_gaps_go_through_storage_to_the_report(tmp_path):
    model = """
w ~ Dirichlet(ones(3))
L ~ LKJCholesky(3, 4)
a[town] ~ Normal(0, 1)
y ~ Normal(a[town], 1)
total = sum(w)
nothing = sum(a - mean(a))
ahead = w[0] > w[1]
"""
    data = {"town": ["$x$", "Émile", "<b>", "$x$"], "y": [0.1, 1.0, None, 0.4]}
    first = run(model, data, {"nuts": {"target_accept": 0.95}})
    assert first.problems == ()
    constant = {name for name, each in first.estimates.items() if each.element.is_constant}
    assert constant == {"L[0, 0]", "L[0, 1]", "L[0, 2]", "L[1, 2]", "total", "nothing"}
    save_run(tmp_path, first)
    save_summary(tmp_path, 1, [first])
    assert "a[&lt;b&gt;]" in write_report(tmp_path, load(tmp_path), "towns").read_text(encoding="utf-8")
