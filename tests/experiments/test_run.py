import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from workbench.errors import InputError, SamplingError, SuspectRunWarning
from workbench.experiments.run import run
from workbench.sampling.job import Job

COIN = {"model": "coin", "data": {"n": 20, "heads": 14}, "samplers": ["exact", "nuts", "slice"], "seed": 1}
QUICK = {"report": False, "cores": 1}


def names(directory):
    return sorted(
        p.name for p in Path(directory).iterdir() if p.name != ".written" and "checkpoint" not in p.name
    )


def statuses(directory):
    return [run["status"] for run in json.loads(Path(directory, "summary.json").read_text())["runs"]]


def break_second_job(monkeypatch, error):
    original, calls = Job.run, []

    def broken(job, *arguments):
        calls.append(job)
        if len(calls) == 2:
            raise error
        return original(job, *arguments)

    monkeypatch.setattr(Job, "run", broken)


def test_a_run_stores_each_sampler_and_returns_its_draws(tmp_path, capsys):
    results = run(COIN, tmp_path, **QUICK)
    assert results.exit_status == 0
    assert names(tmp_path) == ["config.yaml", "exact.nc", "model.npz", "nuts.nc", "slice.nc", "summary.json"]
    stored = xr.load_datatree(tmp_path / "nuts.nc")
    xr.testing.assert_equal(stored["posterior"]["p"], results["nuts"]["posterior"]["p"])
    assert "Seed: 1\n" in capsys.readouterr().out


@pytest.mark.parametrize("error", [SamplingError("no luck"), ZeroDivisionError("no luck")])
def test_one_failure_does_not_lose_the_other_runs(tmp_path, monkeypatch, error):
    break_second_job(monkeypatch, error)
    results = run(COIN, tmp_path, **QUICK)
    assert (results.exit_status, statuses(tmp_path)) == (1, ["ok", "failed", "ok"])
    with pytest.raises(SamplingError, match="no luck"):
        results["nuts"]


def test_an_interruption_keeps_the_finished_runs(tmp_path, monkeypatch):
    break_second_job(monkeypatch, KeyboardInterrupt())
    with pytest.warns(SuspectRunWarning, match="interrupted"):
        assert run(COIN, tmp_path, **QUICK).exit_status == 130
    assert (names(tmp_path), statuses(tmp_path)) == (
        ["config.yaml", "exact.nc", "model.npz", "summary.json"],
        ["ok", "partial", "partial"],
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("keep: [q]", 3),
        ("observed: [tails]", 3),
        ("samplers:\n- exact\n- metropolis:\n    proposal: Bta(1, 1)", 6),
    ],
)
def test_bad_input_is_found_with_its_line_before_a_folder_is_made(config, text, line):
    with pytest.raises(InputError, match=f"^study/c.yaml:{line}: "):
        run(config(f"model: coin\ndata: {{n: 20, heads: 14}}\n{text}"), **QUICK)
    assert names(".") == ["study"]


def test_results_are_replaced_only_by_force_which_spares_other_files(tmp_path):
    run(COIN, tmp_path, **QUICK)
    (tmp_path / "mine.nc").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        run(COIN, tmp_path, **QUICK)
    with pytest.raises(InputError, match="draws"):
        run(COIN | {"draws": 0}, tmp_path, force=True, **QUICK)
    assert len(statuses(tmp_path)) == 3
    run(COIN | {"samplers": "exact"}, tmp_path, force=True, **QUICK)
    assert names(tmp_path) == ["config.yaml", "exact.nc", "mine.nc", "model.npz", "summary.json"]


def test_a_label_cannot_lead_out_of_the_folder(tmp_path):
    run(COIN | {"samplers": {"exact": {"label": "../up"}}}, tmp_path / "out", **QUICK)
    assert names(tmp_path) == ["out"]
    assert len(list((tmp_path / "out").glob("*.nc"))) == 1


def grouped(rows):
    generator = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"g": generator.choice(["10", "9", "-.5e3", "NA"], rows), "y": generator.normal(size=rows)}
    )
    frame.loc[0, "y"] = np.nan
    return {"model": "a[g] ~ Normal(0, 1)\ny ~ Normal(a[g], 1)", "data": frame}


@pytest.mark.parametrize(
    "experiment",
    [
        "study/c.yaml",
        grouped(20),
        grouped(3000),
        {
            "model": "linear_regression",
            "data": {"x": np.arange(9)},
            "simulate": {"values": {"slope": np.float64(2)}},
        },
    ],
    ids=["file", "short frame", "long frame", "simulated"],
)
def test_the_stored_config_gives_the_same_draws_from_anywhere(config, monkeypatch, tmp_path, experiment):
    config("model: own\ndata: d.csv")
    Path("study/own.model").write_text("s = 1\nmu ~ Normal(0, 1)\ny ~ Normal(mu, s)")
    Path("study/d.csv").write_text("y\n1\n2\n")
    overrides = ["samplers=nuts", "draws=20", *(["data.s=3"] if isinstance(experiment, str) else [])]
    first = run(experiment, "out", overrides=overrides, **QUICK)
    monkeypatch.chdir("study")
    for _ in range(2):
        again = run(tmp_path / "out/config.yaml", tmp_path / "out", force=True, **QUICK)
        xr.testing.assert_equal(first["nuts"]["posterior"].dataset, again["nuts"]["posterior"].dataset)
