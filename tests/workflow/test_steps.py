import json

import numpy as np
import pytest
import xarray

import workbench as wb
from workbench.workflow.evidence.step import Evidence

TEXT = "m ~ Normal(0, 1); s ~ HalfNormal(1); y ~ Normal(m, s)"
DATA = {"y": [0.3, 1.2, -0.4, 0.9]}


def test_a_check_changes_no_draw_and_needs_none_to_be_kept():
    plain = wb.sample(TEXT, DATA, seed=1, draws=500, diagnose=False)
    checked = wb.sample(TEXT, DATA, seed=1, draws=500, diagnose=False, checks="evidence", keep="m")
    assert list(checked["posterior"]) == ["m"]
    np.testing.assert_array_equal(checked["posterior/m"], plain["posterior/m"])
    assert wb.findings(wb.check(wb.Model(TEXT, DATA), plain, "evidence")) == wb.findings(checked)
    assert not wb.findings(plain)


def test_draws_of_other_data_or_without_a_parameter_are_refused():
    draws = wb.sample(TEXT, DATA, seed=1, draws=50, diagnose=False, keep="m")
    with pytest.raises(wb.InputError, match="lack `s`"):
        wb.check(wb.Model(TEXT, DATA), draws, "evidence")
    with pytest.raises(wb.InputError, match="other data"):
        wb.check(wb.Model(TEXT, {"y": [1, 2, 3, 4]}), draws, "evidence")


def test_findings_are_stored_and_the_stored_config_gives_them_again(tmp_path):
    config = {"model": TEXT, "data": DATA, "checks": ["evidence"]}
    wb.run(config, tmp_path / "a", quiet=True, report=False)
    wb.run(tmp_path / "a/config.yaml", tmp_path / "b", quiet=True, report=False)
    first, second = (json.loads((tmp_path / name / "summary.json").read_text())["runs"][0] for name in "ab")
    assert first["evidence"] == second["evidence"]
    with xarray.open_datatree(tmp_path / "a/auto.nc") as stored:
        assert wb.findings(stored)["evidence"]["log"] == first["evidence"]["log"]


def test_a_check_that_fails_loses_no_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(Evidence, "run", lambda *_: 1 / 0)
    results = wb.run({"model": TEXT, "data": DATA, "checks": "evidence"}, tmp_path, quiet=True, report=False)
    assert results.exit_status == 1
    assert "ZeroDivisionError" in results.runs[0].findings["evidence"].warnings[0]
    assert xarray.load_datatree(tmp_path / "auto.nc")["posterior/m"].size >= 4000
    with pytest.warns(wb.SuspectRunWarning, match="`evidence` failed"):
        wb.sample(TEXT, DATA, draws=50, diagnose=False, checks="evidence")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("checks: [evidense]", "c.yaml:3: .* Did you mean `evidence`"),
        ("checks: [evidence, evidence]", "c.yaml:3: `evidence` is listed twice"),
        ("checks:\n  - evidence: {methd: bridge}", "c.yaml:4: .* Did you mean `method`"),
        ("estimates: map\nchecks: evidence", "c.yaml:4: `evidence` needs draws"),
    ],
)
def test_a_bad_check_is_refused_with_its_line(tmp_path, line, message):
    (tmp_path / "c.yaml").write_text(f"model: coin\ndata: {{n: 2, heads: 1}}\n{line}\n")
    with pytest.raises(wb.InputError, match=message):
        wb.run(tmp_path / "c.yaml", tmp_path / "out")


@pytest.mark.parametrize("check", ["loo", "sensitivity", "evidence"])
def test_too_few_draws_for_a_check_are_refused_before_any_is_made(check):
    def progress(done, planned):
        pytest.fail("It sampled.")

    with pytest.raises(wb.InputError, match=f"`{check}` needs at least 2[05] draws") as caught:
        wb.sample(
            "m ~ Cauchy(0, 1); y ~ Normal(m, 1)", {"y": [1, 2]}, checks=check, draws=6, progress=progress
        )
    assert caught.value.key == ("draws",)
