import numpy as np
import pytest
from scipy import stats

import workbench as wb
from workbench.calibration.options import Procedure
from workbench.calibration.records import Records
from workbench.calibration.replication import State
from workbench.calibration.verdict import judge
from workbench.samplers.exact import Exact
from workbench.samplers.options import Sampler, Settings

NORMAL = "m ~ Normal(0, 1); y ~ Normal(m, 1)", {"y": [0.0, 0.0, 0.0]}


def plant(monkeypatch, change):
    """`exact` gives `change` of its draws, and of the posterior mean."""
    block = Exact._block

    def changed(self, count, generator):
        return {"m": change(block(self, count, generator)["m"], self.forms[0].arguments()[0])}

    monkeypatch.setattr(Exact, "_block", changed)


@pytest.mark.parametrize(
    ("change", "finding", "figure", "size"),
    [
        (lambda draws, mean: draws + 0.25, "biased up", "shift", 0.5),
        (lambda draws, mean: draws - 0.25, "biased down", "shift", -0.5),
        (lambda draws, mean: mean + 0.65 * (draws - mean), "too narrow", "width", 0.65),
        (lambda draws, mean: mean + 1.5 * (draws - mean), "too wide", "width", 1.5),
    ],
)
def test_a_planted_error_is_named_and_measured(calibrate, monkeypatch, change, finding, figure, size):
    plant(monkeypatch, change)
    results = calibrate(*NORMAL, replications=200)
    found = results["auto"]["quantities"]["m"]
    assert (results.exit_status, found["findings"]) == (3, [finding])
    assert found[figure] == pytest.approx(size, abs=0.25)
    assert any(f"`m` is {finding}" in problem for problem in results.runs[0].problems)


def test_only_the_log_likelihood_shows_a_posterior_that_is_the_prior(calibrate, monkeypatch):
    plant(monkeypatch, lambda draws, mean: 2 * (draws - mean))
    quantities = calibrate(*NORMAL, replications=200)["auto"]["quantities"]
    assert next(iter(quantities)) == "log likelihood"
    assert (quantities["log likelihood"]["findings"][0], quantities["m"]["findings"]) == ("too low", [])


def test_failed_fits_are_counted_with_their_cause(calibrate, monkeypatch):
    plant(monkeypatch, lambda draws, mean: draws * (np.nan if mean > 0 else 1))
    (run,) = calibrate(*NORMAL, replications=30).runs
    assert 5 < run.figures["failed"] == 30 - run.figures["ranked"]
    assert (run.status, "`m` are not finite" in run.problems[-1]) == ("suspect", True)
    assert (
        calibrate(
            "s ~ HalfNormal(1); y ~ Cauchy(0, s)", NORMAL[1], samplers="exact", replications=3
        ).exit_status
        == 1
    )


def test_a_slow_sampler_draws_more_and_a_stuck_one_cannot_be_judged(calibrate):
    samplers = [{"metropolis": {"scale": 0.2}}, {"metropolis": {"scale": 1e-4, "label": "stuck"}}]
    slow, stuck = calibrate(*NORMAL, samplers=samplers, replications=15, max_draws=8000).runs
    assert (slow.status, slow.figures["ranked_draws"], slow.figures["draws"] > 1500) == ("ok", 99, True)
    assert (stuck.status, "mixes too slowly to tell" in stuck.problems[-1]) == ("suspect", True)


def test_a_large_variable_has_some_elements_ranked_and_its_mean(calibrate):
    results = calibrate(
        "m[3000] ~ Normal(0, 1); y ~ Normal(m, 1); top = max(m)",
        {"y": np.zeros(3000)},
        replications=2,
        keep="top",
    )
    names = results.arrays["quantities"].tolist()
    assert len(names) == 203
    assert {"m[0]", "m[2999]", "mean(m)", "sd(m)", "top"} < set(names)


def test_the_whole_verdict_raises_few_false_alarms():
    generator, alarms, trials = np.random.default_rng(0), 0, 150
    procedure = Procedure.parse({"replications": 40, "false_alarm_rate": 0.1})
    for seed in range(trials):
        records = Records("exact", 40, 4)
        records["state"][:], records["ranked_draws"][:] = State.RANKED, generator.choice([4, 99], 40)
        records["ranks"][:] = generator.integers(records["ranked_draws"][:, None] + 1, size=(40, 4))
        outcome = judge([Sampler.parse("exact")], [records], list("abcd"), procedure, Settings(seed=seed))
        alarms += outcome.runs[0].status != "ok"
    assert 0.03 * trials < alarms < stats.binom.isf(1e-3, trials, 0.1)


@pytest.mark.parametrize(
    ("name", "count"), [("regression", 15), ("hierarchy", 10), ("mixture", 8), ("hmm", 4)]
)
def test_our_samplers_pass_the_calibrations_of_the_library(tmp_path, name, count):
    results = wb.run(
        f"calibrate_{name}", tmp_path, overrides=[f"replications={count}"], report=False, cores=1
    )
    assert (results.exit_status, {run.figures["ranked"] for run in results.runs}) == (0, {count})


def test_a_chain_that_keeps_to_one_peak_is_caught(tmp_path):
    results = wb.run("calibrate_biased", tmp_path, overrides=["replications=80"], report=False, cores=1)
    assert [run.status for run in results.runs] == ["suspect", "ok"]
    assert results["nuts"]["quantities"]["x"]["findings"] == ["too narrow"]


@pytest.mark.parametrize(("chains", "draws"), [(1, 3), (1, 8), (6, 3)])
def test_a_right_sampler_is_not_blamed_for_draws_too_few_to_thin(calibrate, chains, draws):
    (run,) = calibrate(*NORMAL, samplers="metropolis", replications=200, chains=chains, draws=draws).runs
    assert (run.status, run.figures["ranked_draws"], run.figures["slow"]) == ("ok", chains, 0)
