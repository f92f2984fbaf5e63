"""A report says how its run was made, and nothing of its author's folders."""

import json

import numpy as np
import pytest
from rich.console import Console

import workbench as wb
from cython_kernels.dispatch import LEVEL
from workbench.data.hashing import hash_arrays
from workbench.experiments.run import rebuild_report

MODEL = "mu ~ Normal(0, 9)\ny ~ Normal(mu, 1)"
CONFIGS = {
    "draws": {"model": MODEL, "samplers": ["exact"], "draws": 100, "checks": ["loo"]},
    "estimates": {"model": MODEL, "estimates": ["mle"]},
    "lab": {"kind": "resample", "analyses": [{"wald": {"statistic": "mean(y)"}}], "resamples": 200},
}


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_rebuilt_report_has_the_run_s_own_versions_hash_and_notices(tmp_path, monkeypatch, kind):
    folder = tmp_path / "my secrets"
    folder.mkdir()
    (folder / "rows.csv").write_text("Y\n1\n2\n4\n")
    with monkeypatch.context() as patch:
        patch.setattr(np, "__version__", "2.4.99")
        config = CONFIGS[kind] | {"data": str(folder / "rows.csv"), "seed": 7}
        wb.run(config, folder / "out", quiet=True, report=False)
    html = rebuild_report(folder / "out", Console(quiet=True)).read_text(encoding="utf-8")
    for expected in (
        "NumPy 2.4.99",
        LEVEL,
        "seed 7",
        hash_arrays({"y": [1, 2, 4]}),
        "rows.csv",
        "is read as",
    ):
        assert expected in html
    assert "secrets" not in html
    assert json.loads((folder / "out/summary.json").read_text())["made_with"]["versions"]["NumPy"] == "2.4.99"
