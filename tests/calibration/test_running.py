import json

import numpy as np
import pytest
from rich.console import Console

import workbench as wb
from workbench.calibration.replication import Replications
from workbench.experiments.run import check, rebuild_report

LINE = "b ~ Normal(0, 1); s ~ HalfNormal(1); y ~ Normal(b * x, s)", {"x": [-1, 0, 1, 2]}
KEYS = {"samplers": ["nuts", "slice"], "replications": 10}


def assert_same(one, other):
    assert one.arrays.keys() == other.arrays.keys()
    for name, values in one.arrays.items():
        np.testing.assert_array_equal(values, other.arrays[name])


def test_the_ranks_do_not_depend_on_where_the_fits_ran(calibrate, cluster):
    alone = calibrate(*LINE, **KEYS)
    assert_same(alone, calibrate(*LINE, **KEYS, cores=2))
    assert_same(alone, calibrate(*LINE, **KEYS, scheduler=cluster.address))


def test_an_interrupted_run_is_resumed_and_extended_to_the_unbroken_one(calibrate, tmp_path, monkeypatch):
    whole, out, fit, numbers = calibrate(*LINE, **KEYS), tmp_path / "broken", Replications.fit, []

    def counted(self, sampler, number, pace):
        numbers.append(number)
        if len(numbers) == 5:
            raise KeyboardInterrupt
        return fit(self, sampler, number, pace)

    monkeypatch.setattr(Replications, "fit", counted)
    with pytest.warns(wb.SuspectRunWarning, match="interrupted"):
        broken = calibrate(*LINE, out, samplers=["nuts"], replications=6)
    (run,) = json.loads((out / "summary.json").read_text())["runs"]
    assert (broken.exit_status, run["status"], run["ranked"]) == (130, "partial", 4)
    resumed = calibrate(*LINE, out, resume=True, **KEYS)
    assert_same(whole, resumed)
    assert (len(numbers), resumed["nuts"]["resumed_from"]) == (5 + 16, 4)
    for keys, cause in (
        ({"replications": 3}, "10 replications already"),
        ({"ranked_draws": 9}, "`ranked_draws`"),
    ):
        with pytest.raises(wb.InputError, match=cause):
            calibrate(*LINE, out, resume=True, **KEYS | keys)


def test_the_time_limit_ends_a_fit_and_leaves_a_report(calibrate):
    with pytest.warns(wb.SuspectRunWarning, match="time_limit"):
        results = calibrate(*LINE, warmup=10**11, time_limit=0.05)
    assert (results.exit_status, results.runs[0].status) == (3, "partial")
    assert (
        "after 0 of 1,000 replications" in rebuild_report(results.directory, Console(quiet=True)).read_text()
    )


def test_a_posterior_config_is_calibrated_and_its_stored_config_gives_the_same_ranks(tmp_path):
    overrides = ["kind=calibration", "replications=4", "samplers=[exact]", "checks=[loo]"]
    assert "Notice: A calibration leaves out `checks`." in check("coin", overrides)
    first = wb.run("coin", tmp_path / "first", overrides=overrides, report=False, cores=1)
    assert_same(first, wb.run(first.directory / "config.yaml", tmp_path / "again", report=False, cores=1))
    with pytest.raises(wb.InputError, match="Did you mean `replications`"):
        check("coin", ["kind=calibration", "replicatons=4"])
