import json

import numpy as np
import pytest
import xarray as xr

from tests.results.trees import autoregressive, coin, make_tree
from workbench.errors import InputError
from workbench.results.storage import load, save_run, save_summary
from workbench.results.summary import failed, summarise
from workbench.stored import replacing


def save(directory, *runs):
    for run in runs:
        save_run(directory, run)
    save_summary(directory, 7, runs)
    return json.loads((directory / "summary.json").read_text(), parse_constant=pytest.fail)


def test_the_summary_has_the_documented_shape(tmp_path):
    summary = save(
        tmp_path, summarise(coin("nuts", 1)), summarise(coin("exact", 2)), failed("b", "hmc", "No.")
    )
    assert {"format": 1, "kind": "posterior", "seed": 7}.items() <= summary.items()
    nuts, exact, broken = summary["runs"]
    assert {
        "label": "nuts",
        "sampler": "nuts",
        "status": "ok",
        "problems": [],
        "seconds": {"prepare": 0.002, "sample": 0.004},
        "evaluations": 20000,
        "divergences": 0,
    }.items() <= nuts.items()
    expected = {
        "mean": 0.667,
        "sd": 0.094,
        "mcse_mean": 0.0015,
        "ess_bulk": 4000,
        "ess_tail": 4000,
        "r_hat": 1,
    }
    assert {key: nuts["variables"]["p"][key] for key in expected} == pytest.approx(expected, rel=0.2)
    assert exact["closed_form"] == {"p": "Beta(16, 8)"}
    assert (broken["status"], broken["problems"], broken["variables"]) == ("failed", ["No."], {})
    assert summary["agreement"]["agree"] is True


def test_what_is_not_finite_is_null(tmp_path):
    stuck = np.repeat([[1.0], [2.0]], 10, axis=1)
    posterior = {"a": np.full((2, 10), np.nan), "b": stuck, "c": 1e300 * autoregressive(1, (2, 10))}
    variables = save(tmp_path, summarise(make_tree(posterior)))["runs"][0]["variables"]
    assert set(variables["a"].values()) == {None}
    assert variables["b"]["mean"] == 1.5
    assert variables["c"]["sd"] is None


@pytest.mark.parametrize(
    "labels", [["Étoile", "北京 <b>"], np.array(["a", ""], object), [7, 2**40], [0.5, 2.0]]
)
def test_draws_come_back_unchanged(tmp_path, labels):
    posterior = {"a": autoregressive(1, (2, 50, 2)), "above": autoregressive(2, (2, 50)) > 0}
    statistics = {"diverging": autoregressive(3, (2, 50)) > 2}
    tree = make_tree(posterior, statistics, named=["above"], coords={"a": labels}, seed=2**63 - 1)
    run = summarise(tree)
    first = save(tmp_path, run, failed("b", "hmc", "No."))
    with xr.open_datatree(tmp_path / "nuts.nc") as stored:
        assert stored.attrs.pop("format") == 1
    xr.testing.assert_identical(stored, tree)
    assert save(tmp_path, *load(tmp_path)) == first


@pytest.mark.parametrize("label", ["../up", "a/b", "scale: 0.1"])
def test_any_label_stays_in_the_folder(tmp_path, label):
    summary = save(tmp_path / "run", summarise(coin("nuts", 1, label=label)))
    assert list(tmp_path.rglob("*.nc")) == [tmp_path / "run" / summary["runs"][0]["file"]]
    assert load(tmp_path / "run")[0].label == label


def test_a_write_that_breaks_off_leaves_the_old_file(tmp_path):
    path = tmp_path / "summary.json"
    path.write_text("old")

    def write():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("summary.json", None, "holds no summary.json"),
        ("summary.json", '{"format": 1,\n"runs": [', "summary.json:2: This file was not written"),
        ("summary.json", "[]", "damaged"),
        ("summary.json", '{"format": 2}', "has format 2"),
        ("nuts.nc", None, "nuts.nc: This file of draws is missing"),
        ("nuts.nc", "text", "nuts.nc: This file .* is damaged"),
    ],
)
def test_a_damaged_folder_is_bad_input(tmp_path, file, content, message):
    save(tmp_path, summarise(coin("nuts", 1)))
    (tmp_path / file).unlink()
    if content:
        (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path)
