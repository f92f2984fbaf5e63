"""Case I: runs that are interrupted, killed or out of time, and then resumed."""

import json
import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from rich.console import Console

import workbench as wb
from workbench.experiments.posterior import checkpoint
from workbench.experiments.run import rebuild_report
from workbench.results.summary import glance
from workbench.samplers import driver
from workbench.samplers.pace import TimeLimit
from workbench.samplers.runner import Growing

MODEL = "mu ~ Normal(0, 2)\ns ~ HalfNormal(1)\ny ~ StudentT(4, mu, s)\n"
SMALL = {"model": MODEL, "data": {"y": [1, 2, 4]}, "samplers": ["nuts"], "chains": 2, "draws": 50, "seed": 1}
LONG = SMALL | {
    "samplers": [{"slice": {"warmup": 9, "draws": 1}}, "nuts"],
    "thin": 20,
    "checkpoint_seconds": 0,
}
SIGNALLING = """
import os, sys
from workbench.cli.main import main
from workbench.experiments import progress
from workbench.samplers import driver

number, steps = int(sys.argv.pop()), int(sys.argv.pop())
driver.TURN_SECONDS = 0
progress.no_progress = lambda done, planned: done >= steps and os.kill(os.getpid(), number)
main()
"""


def run(config, out="out", **options):
    return wb.run(config, out, quiet=True, report=False, **options)


def entries(directory="out"):
    return {run["label"]: run for run in json.loads(Path(directory, "summary.json").read_text())["runs"]}


def contents(directory="out"):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def assert_same(found, expected):
    for group in ("posterior", "sample_stats"):
        xr.testing.assert_equal(found[group].dataset, expected[group].dataset)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    monkeypatch.chdir(tmp_path)


def stopped_by(number, steps):
    """The exit status of the command, when it gets a signal after so many steps of a sampler."""
    arguments = ["run", "c.yaml", "--out", "out", "--resume", "--cores=1", str(steps), str(int(number))]
    return subprocess.run(
        [sys.executable, "-c", SIGNALLING, *arguments], stdout=subprocess.DEVNULL
    ).returncode


def test_after_ctrl_c_in_warm_up_and_in_sampling_and_a_kill_a_run_equals_an_unbroken_one():
    Path("c.yaml").write_text(json.dumps(LONG))
    expected = run("c.yaml", "whole")["nuts"]

    assert stopped_by(signal.SIGINT, 300) == 130
    assert (entries()["nuts"]["status"], "file" in entries()["nuts"]) == ("partial", False)
    finished = Path("out/slice.nc").stat().st_mtime_ns

    assert stopped_by(signal.SIGINT, 2 * (400 + 20 * 10)) == 130
    assert [entries()["nuts"][key] for key in ("status", "draws", "resumed_from")] == ["partial", 10, 300]
    assert_same(xr.load_datatree("out/nuts.nc"), expected.isel(draw=slice(10)))
    assert "interrupted with 10 draws" in rebuild_report(Path("out"), Console(quiet=True)).read_text()

    assert stopped_by(signal.SIGKILL, 2700) == -signal.SIGKILL
    with Path("out/nuts.checkpoint.draws").open("ab") as file:
        file.write(b"what a kill in the middle of a write leaves")
    found = run("c.yaml", resume=True)["nuts"]
    assert_same(found, expected)
    assert found.attrs["evaluations"] == expected.attrs["evaluations"]
    assert 1200 <= entries()["nuts"]["resumed_from"] <= 2700
    assert Path("out/slice.nc").stat().st_mtime_ns == finished
    assert sorted(contents()) == sorted(contents("whole"))


def test_a_checkpoint_that_is_offered_appends_only_the_new_rows():
    rows = np.arange(3000.0).reshape(-1, 3)
    states = iter({"a": [Growing(rows[:count])], "b": rows[count]} for count in (0, 400, 900))
    written = checkpoint.Checkpoint(Path(), "x", states.__next__, seconds=0)
    with written.kept():
        written.offer()
        written.store()
        written.store()
    assert 0 < Path("x.checkpoint.draws").stat().st_size - rows[:900].nbytes < 100
    loaded = {}
    checkpoint.Checkpoint(Path(), "x", dict, seconds=0).load(loaded.update)
    np.testing.assert_equal((loaded["a"][0].rows, loaded["b"]), (rows[:900], rows[900]))


def test_a_run_in_stretches_of_its_time_limit_equals_an_unbroken_one(monkeypatch):
    config = SMALL | {"samplers": ["nuts", {"slice": {"draws": 1}}], "estimates": ["map"], "thin": 1000}
    looks = count()  # Time is up after so many looks at the clock, however fast the processor is.
    with monkeypatch.context() as patch:
        patch.setattr(driver, "TURN_SECONDS", 0)
        patch.setattr(TimeLimit, "is_up", property(lambda _: next(looks) >= 50))
        with pytest.warns(wb.SuspectRunWarning, match="reached its `time_limit`"):
            results = wb.run(config | {"time_limit": 100}, "out", quiet=True, cores=1)
    assert (results.exit_status, [each.status for each in results.runs]) == (3, ["partial"] * 2)
    assert not results.estimates
    assert "time_limit" in results.report.read_text()
    with pytest.raises(wb.SamplingError, match="`slice` is unfinished"):
        results["slice"]
    found, expected = run(config, resume=True), run(config, "whole")
    for label in ("nuts", "slice"):
        assert_same(found[label], expected[label])
    assert entries()["nuts"]["resumed_from"] > entries()["slice"]["resumed_from"] == 0
    assert "resumed_from" not in entries("whole")["nuts"]


def test_the_time_limit_ends_an_estimate_that_would_go_on_and_on():
    model = "w ~ Dirichlet(ones(2)); z[3] ~ Categorical(w); m[2] ~ Normal(0, 3); y ~ Normal(m[z], 1)"
    endless = {"em": {"tolerance": 0, "max_iterations": 10**7}}
    with pytest.warns(wb.SuspectRunWarning, match="reached its `time_limit`"):
        results = run(SMALL | {"model": model, "samplers": None, "estimates": [endless], "time_limit": 0.1})
    assert (results.exit_status, results.estimates) == (3, {})


def test_more_draws_extend_a_finished_run_and_its_seed_is_kept():
    config = SMALL | {"seed": None, "estimates": ["map"]}
    first = run(config)
    found = run(config | {"draws": 80, "samplers": ["nuts", "slice"]}, resume=True)
    assert found.seed == first.seed
    assert_same(found["nuts"], run(config | {"draws": 80, "seed": first.seed}, "whole")["nuts"])
    assert entries()["nuts"]["resumed_from"] == 2 * (400 + 50)
    assert found.estimates["map"].seconds == first.estimates["map"].seconds


def test_what_was_made_of_the_earlier_results_does_not_outlast_a_resume_that_changes_them():
    fitted = SMALL | {"samplers": None, "estimates": ["map"]}
    wb.run(fitted, "out", quiet=True)
    assert {"report.html", "report.data.nc"} <= contents().keys()
    run(fitted | {"estimates": ["map", "mle"]}, resume=True)
    assert {"report.html", "report.data.nc"} & contents().keys() == {"report.data.nc"}
    run(SMALL | {"estimates": ["map", "mle"]}, resume=True)
    assert "report.data.nc" not in contents()


def test_a_check_that_is_added_needs_no_more_sampling():
    first = run(SMALL)
    found = run(SMALL | {"checks": ["loo"]}, resume=True)
    assert_same(found["nuts"], first["nuts"])
    assert ("loo" in entries()["nuts"], entries()["nuts"]["resumed_from"]) == (True, 2 * (400 + 50))


def test_a_change_that_bears_on_the_draws_is_refused_by_name_and_spoils_nothing():
    run(SMALL)
    before = contents()
    for change, cause in [
        ({"model": MODEL.replace("(0, 2)", "(0, 3)")}, "the model has changed. "),
        ({"data": {"y": [1, 2, 5]}}, "the data has changed, in `y`. "),
        ({"seed": 2}, "`seed` has changed from 1 to 2"),
        ({"warmup": 9, "thin": 2}, "`warmup` has changed from left out to 9; `thin` has changed"),
        ({"samplers": [{"nuts": {"target_accept": 0.9}}]}, "`nuts` has changed"),
        ({"samplers": ["slice"]}, "`nuts` is no longer listed"),
        ({"draws": 49}, "`nuts` has 50 draws in a chain already"),
    ]:
        with pytest.raises(wb.InputError, match=f"Cannot resume this run: {cause}"):
            run(SMALL | change, resume=True)
    assert contents() == before


def test_a_change_in_what_a_density_in_python_reads_is_refused():
    Path("own.py").write_text("import os\ndef f(x):\n    return -x @ x * len(os.listdir('scale'))\n")
    Path("scale/a").mkdir(parents=True)
    config = {"model": "own.py:f", "size": 1, "samplers": ["slice"], "chains": 1, "draws": 9, "warmup": 9}
    run(config)
    assert run(config, resume=True).runs[0].resumed_from == 18
    Path("scale/b").mkdir()
    with pytest.raises(wb.InputError, match="the model has changed"):
        run(config, resume=True)


def test_a_damaged_checkpoint_is_refused_and_spoils_nothing():
    run(SMALL)
    for name in ("nuts.checkpoint", "nuts.checkpoint.draws", "checkpoint.json"):
        whole = (path := Path("out", name)).read_bytes()
        middle = len(whole) // 2
        for damaged in (b"", whole[:middle], whole[:middle] + b"\xff" * 200 + whole[middle + 200 :]):
            path.write_bytes(damaged)
            before = contents()
            with pytest.raises(wb.InputError, match=f"out/{name}.*damaged"):
                run(SMALL | {"draws": 60}, resume=True)
            assert contents() == before
        path.write_bytes(whole)
    Path("out/nuts.checkpoint").unlink()
    assert_same(run(SMALL | {"draws": 60}, resume=True)["nuts"], run(SMALL | {"draws": 60}, "whole")["nuts"])


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("build", lambda: "kernels for sse1", "made with kernels for sse1"), ("FORMAT", 99, "format 99")],
)
def test_a_checkpoint_of_another_build_is_refused(monkeypatch, name, value, cause):
    with monkeypatch.context() as other:
        other.setattr(checkpoint, name, value)
        run(SMALL)
    with pytest.raises(wb.InputError, match=f"{cause}.*delete nuts.checkpoint"):
        run(SMALL | {"draws": 60}, resume=True)


@pytest.mark.parametrize(
    "config", [SMALL | {"seed": None}, {"kind": "variates", "distribution": "Normal(0, 1)"}]
)
def test_one_command_with_no_folder_starts_a_run_and_then_finds_it_finished(config, capsys):
    first, second = (wb.run(config, resume=True, report=False) for _ in range(2))
    assert (first.directory, first.seed) == (second.directory, second.seed)
    assert (os.listdir("runs"), capsys.readouterr().out.count("Skipping")) == (["experiment-1"], 1)
    with pytest.raises(wb.InputError, match="`seed` has changed"):
        run(config | {"seed": 2**40}, None, resume=True)
    with pytest.raises(wb.InputError, match="Choose one"):
        run(config, None, resume=True, force=True)


def test_a_large_run_that_is_interrupted_is_summarised_from_a_part_of_its_draws():
    tree = wb.sample("x[300] ~ Normal(0, 1); m ~ Normal(5, 1)", draws=100, seed=1, diagnose=False)
    tree.attrs["stopped"] = "interrupted"
    found = glance(tree)
    assert (found.status, found.draws, list(found.estimates)) == ("partial", 100, ["m"])
    assert found.estimates["m"].mean == pytest.approx(float(tree["posterior"]["m"].mean()))
    assert "x" in found.tree["posterior"].data_vars
