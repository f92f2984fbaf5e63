"""The runs in `stored/` are never made again: every release must open them. A new format adds its own.

Those that are `unlisted` have no ledger, and name their format in the summary alone.
"""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import h5py
import numpy as np
import pytest
from rich.console import Console
from scipy import stats

import workbench as wb
from workbench.experiments.run import rebuild_report
from workbench.lab.storage import load_outcome
from workbench.results.storage import load, load_fits

STORED = Path(__file__).with_name("stored")
Y = [1.0, 2.0, 3.0, 2.5]


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


def report(directory):
    return rebuild_report(directory, Console(quiet=True))


@pytest.mark.parametrize("name", ["posterior", "posterior-unlisted"])
def test_a_stored_posterior_opens_whole(name):
    (run,), (fit,) = load(STORED / name), load_fits(STORED / name)
    assert (run.label, run.status, run.chains, run.draws) == ("exact", "ok", 2, 100)
    assert run.estimates["mu"].mean == pytest.approx(2.0493383874495668)
    draws = run.tree["posterior"]["mu"].values
    assert run.tree["log_likelihood"]["y"].values == pytest.approx(stats.norm.logpdf(Y, draws[..., None]))
    assert run.findings["loo"].figures["elpd"] == pytest.approx(-5.593535709168692)
    evidence = stats.multivariate_normal(np.zeros(4), 4 + np.eye(4)).logpdf(Y)
    assert run.findings["evidence"].figures["log"] == pytest.approx(evidence)
    assert (fit.label, fit.values["mu"]) == ("map", pytest.approx(2))
    assert wb.predict(STORED / name, {"steps": 1})["predictions"]["y"].mean() == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("name", ["lab", "lab-unlisted"])
def test_a_stored_run_of_the_lab_opens_whole(name):
    outcome = load_outcome(STORED / name)
    assert outcome["permutation"].figures["p_value"] == pytest.approx(7 / 35)
    assert (outcome.arrays["permutation.distribution"] > 2.41).sum() == 7


def test_a_stored_sweep_is_reported_and_resumed(copy):
    directory = copy("sweep")
    assert "data.n" in report(directory).read_text()
    results = wb.run(directory / "config.yaml", directory, resume=True, report=False, quiet=True, cores=1)
    assert results.table["status"].tolist() == ["failed", "ok"]
    assert results.table["estimate"][1] == results["n=20"].estimates["mle"].values["p"] == pytest.approx(0.7)
    assert (directory / "n=20/.written").read_text() == (STORED / "sweep/n=20/.written").read_text()


def test_a_stored_calibration_opens_whole_and_is_reported(copy):
    outcome = load_outcome(STORED / "calibration")
    assert outcome["exact"].figures["quantities"]["p"]["coverage"]["0.9"] == pytest.approx(0.9)
    assert outcome.arrays["exact/ranks"][:3].tolist() == [[77, 36], [95, 4], [11, 11]]
    assert "20 fits would show a shift of 0.9" in report(copy("calibration")).read_text()


def test_stored_runs_are_reported_compared_and_replaced(copy):
    posterior, lab = copy("posterior-unlisted"), copy("lab-unlisted")
    assert "2.05" in report(posterior).read_text()
    assert "2.4167" in report(lab).read_text()
    assert wb.compare(posterior, STORED / "posterior").loo["elpd"].tolist() == pytest.approx([-5.5935357] * 2)
    wb.run(lab / "config.yaml", posterior, force=True, report=False, quiet=True)
    assert not {"exact.nc", "model.npz", "report.html"} & {path.name for path in posterior.iterdir()}
    assert load_outcome(posterior)["permutation"].figures["as_extreme"] == 7


def renumber(path):
    if path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    elif path.suffix == ".npz":
        with ZipFile(path, "a") as archive:
            archive.comment = b'{"format": 99}'
    else:
        with h5py.File(path, "a") as file:
            file.attrs["format"] = 99
        (path.parent / ".written").unlink()


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "cause"), [(renumber, "format 99"), (cut_short, "damaged"), (flip_a_bit, "damaged")]
)
@pytest.mark.parametrize(
    "file", ["posterior/summary.json", "posterior/exact.nc", "posterior/model.npz", "lab/arrays.npz"]
)
def test_a_newer_or_damaged_file_is_named_by_each_of_its_readers(copy, file, harm, cause):
    kind, name = file.split("/")
    harm((directory := copy(kind)) / name)
    predict, compare = (lambda d: wb.predict(d, {"steps": 1})), (lambda d: wb.compare(d, STORED / kind))
    for read in {"model.npz": [predict], "arrays.npz": [report]}.get(name, [report, predict, compare]):
        with pytest.raises(wb.InputError, match=f"{name}.*{cause}"):
            read(directory)
