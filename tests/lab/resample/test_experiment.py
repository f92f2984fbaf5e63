"""`kind: resample` as users meet it: the library's configs, data with gaps, and bad input."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import workbench as wb

DATA = {
    "x": [1.0, 4, 2, 8, 5, 7],
    "y": [2.0, 1, 5, 3, 9, -4],
    "z": [3, 1, 2],
    "g": list("aabbcc"),
    "flat": [0.1] * 6,
    "one": [5],
    "gaps": [None, None],
    "far": [1, float("inf")],
    "long": np.arange(60.0),
}


def run(name, folder):
    results = wb.run(name, folder, report=False, quiet=True, force=True)
    assert results.exit_status == 0
    return results


def test_the_textbook_permutation_test_counts_its_ties(tmp_path):
    run("permutation", tmp_path)
    (found,) = json.loads((tmp_path / "summary.json").read_text())["runs"]
    assert found["observed"] == pytest.approx(2.4167, abs=5e-5)
    assert (found["exact"], found["resamples"], found["p_value"]) == (True, 35, pytest.approx(7 / 35))


def test_four_cups_of_eight_are_picked_by_chance_once_in_seventy(tmp_path):
    results = run("tea_tasting", tmp_path)
    assert [each.figures["p_value"] for each in results.runs] == pytest.approx([1 / 70, 17 / 70])


def test_the_other_configs_end_as_their_comments_promise(tmp_path):
    rejected = run("multiple_tests", tmp_path)["correction"]["rejected"]
    assert rejected == {"bonferroni": ["1", "2"], "holm": ["1", "2", "3", "4"]}
    results = run("bootstrap", tmp_path)
    mean, spread = results["mean"], results["variation"]["estimate"] * results["mean"]["estimate"]
    assert mean["standard_error"] == pytest.approx(spread / 40**0.5, rel=0.03)
    assert (np.array(mean["bca"]) > mean["percentile"]).all()
    low, high = run("trial", tmp_path)["effect"]["bca"]
    assert low < -8 < high


@pytest.mark.filterwarnings("ignore::workbench.SuspectRunWarning")
def test_the_report_shows_every_analysis_even_when_it_is_degenerate(tmp_path):
    analyses = [
        {"bootstrap": {"statistic": "median", "of": "tied", "label": "<b>$tied$</b>"}},
        {
            "bootstrap": {
                "statistic": "mean(z) / mean(z < 2)",
                "label": "infinite",
            }
        },
        {"permutation": {"of": ["x", "y"]}},
        {"fisher": {"table": [[4, 0], [0, 4]]}},
        {"wald": {"of": "x"}},
        {"ecdf": {"of": "x", "by": "g"}},
        {"correction": {"p_values": [0, 0.2]}},
    ]
    config = {"kind": "resample", "data": DATA | {"tied": [1] + [2] * 99}, "analyses": analyses, "seed": 1}
    results = wb.run(config, tmp_path, quiet=True)
    page = results.report.read_text()
    assert results.exit_status == 3
    assert page.count("<img ") == 5
    assert "&lt;b&gt;$tied$" in page


def test_a_seed_fixes_each_analysis_whatever_the_others_are():
    first, second = (
        wb.resample(DATA, [{"bootstrap": {"of": of, "label": "other"}}, {"bootstrap": {"of": "x"}}], seed=4)
        for of in ("x", "long")
    )
    assert first["bootstrap"].figures == second["bootstrap"].figures != first["other"].figures
    chosen = wb.resample(DATA["x"])
    assert wb.resample(DATA["x"], seed=chosen.seed)[0].bca == chosen[0].bca
    assert pickle.loads(pickle.dumps(chosen[0])).bca == chosen[0].bca
    assert "standard_error" in repr(chosen)


def test_missing_cells_cost_a_pair_its_row_but_a_separate_sample_only_its_cell(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text("Scores\nA;b\n1,5;2\n2,5;\nNA;7\n4;1\n5;3\n")
    apart, together = wb.resample(
        path,
        [
            {"permutation": {"of": ["a", "b"], "paired": paired, "label": str(paired)}}
            for paired in (False, True)
        ],
    )
    assert (apart.rows, apart.observed) == ({"a": 4, "b": 4}, 0)
    assert (together.rows, together.observed) == ({"a, b": 3}, 1.5)
    assert together.notes[0].startswith("2 of 5 rows are left out for a missing cell in `a`, `b`")
    assert together.notes[0].endswith(f" ({path}:4).")


def test_groups_of_a_data_frame_are_picked_by_number_or_truth():
    frame = pd.DataFrame({"y": DATA["x"], "dose": [1, 1, 2, 2, 5, np.nan], "on": [True, False] * 3})
    assert wb.resample(frame, {"permutation": {"of": "y", "by": "dose", "groups": [2, 1]}})[0].observed == 2.5
    found = wb.resample(frame, {"permutation": {"of": "y", "by": "on", "groups": [True, False]}})[0]
    assert found.observed == pytest.approx(-11 / 3)


def test_labels_that_differ_only_in_spelling_get_a_notice():
    data = {"y": DATA["x"], "g": ["a", "A.", "a", "b", "b", "b"]}
    (notice,) = wb.resample(data, {"permutation": {"by": "g"}}).notices
    assert "`a` and `A.` count as different labels" in notice


def test_two_bare_arrays_are_two_samples():
    assert wb.resample(([72, 69, 68, 66], np.array([70, 65, 64])), "permutation")[0].rows == {"x": 4, "y": 3}


BAD = [
    ("bootstrap", {"statistic": "-" * 900 + "mean(x)"}, "nested too deeply"),
    ("bootstrap", {"of": "flat"}, "The sample is constant"),
    ("permutation", {"of": "flat", "by": "g"}, "The sample is constant"),
    (
        "permutation",
        {"statistic": "mean(x)", "paired": True, "by": "g"},
        "does not apply with `by`",
    ),
    ("wald", {"of": "flat"}, "The sample is constant"),
    ("ecdf", {"of": "flat"}, "The sample is constant"),
    ("fisher", {"of": ["flat", "g"]}, "The sample is constant"),
    ("wald", {"successes": [0, 0], "trials": [9, 9]}, "The sample is constant"),
    ("bootstrap", {"of": "one"}, "Too few rows"),
    ("bootstrap", {"of": "gaps"}, "Too few rows"),
    ("ecdf", {"of": "one"}, "Too few rows"),
    ("bootstrap", {"of": "far"}, "must be finite, but there is inf in `far`, row 2"),
    ("bootstrap", {"of": "g"}, 'holds the text "a"'),
    ("bootstrap", {"of": "lon"}, "Did you mean the column `long`"),
    ("bootstrap", {}, "Name the column with `of`"),
    ("bootstrap", {"of": ["x", "x"]}, "named twice"),
    ("bootstrap", {"of": "x", "statistic": "sd"}, "Did you mean `std`"),
    ("bootstrap", {"of": "x", "statistic": "quantile"}, "needs `q`"),
    ("bootstrap", {"of": "x", "q": 0.3}, "does not apply to `mean`"),
    ("bootstrap", {"of": "x", "level": 95}, "less than 1"),
    ("bootstrap", {"of": "x", "resamples": 10**9}, "less than or equal"),
    ("bootstrap", {"of": "x", "contrast": "ratio"}, "compares two samples"),
    ("bootstrap", {"of": "x", "by": "g"}, "Pick two with `groups`"),
    ("bootstrap", {"of": "x", "by": "g", "groups": ["a", "d"]}, "no complete row with the label `d`"),
    ("bootstrap", {"of": "z", "by": "g"}, "must have the same rows"),
    ("bootstrap", {"of": ["x", "z"], "paired": True}, "must have the same rows"),
    ("bootstrap", {"of": ["x", "flat"], "statistic": "corr"}, "constant column"),
    ("bootstrap", {"of": "x", "statistic": "corr"}, "takes two columns"),
    ("bootstrap", {"statistic": "x + 1"}, "is one number"),
    ("bootstrap", {"statistic": "1 + 1"}, "uses no column"),
    ("bootstrap", {"statistic": "mean(log(y))"}, "not a number for -4 in `y`, row 6"),
    ("bootstrap", {"statistic": "mean(x - y)", "paired": False}, "joins separate samples"),
    ("bootstrap", {"statistic": "__import__('os').getcwd(x)"}, "not defined|no such expression"),
    ("permutation", {"of": "x"}, "nothing to exchange"),
    ("permutation", {"statistic": "mean(x) - mean(y)"}, "say what to exchange"),
    ("permutation", {"of": "x", "by": "g", "alternative": "less"}, "there are no sides"),
    ("permutation", {"of": "x", "by": "flat"}, "Two groups are needed"),
    ("permutation", {"of": "long", "paired": True, "exact": True}, "which is the limit"),
    ("wald", {"estimate": 1}, "Give both"),
    ("wald", {"successes": 5, "trials": 4}, "at least `successes`"),
    ("wald", {"successes": 5, "trials": 14}, "needs a `null_value`"),
    ("fisher", {"table": [[1, 2], [3]]}, "two rows of one length"),
    ("fisher", {"table": [[1, 2], [3, -1]]}, "greater than or equal to 0"),
    ("fisher", {"table": [[1, 2], [3, 0.5]]}, "integer"),
    ("fisher", {"table": [[1, 2, 3], [3, 2, 1]], "alternative": "less"}, "Only a 2 by 2"),
    ("correction", {"p_values": [0.1, 1.2]}, "less than or equal to 1"),
    ("correction", {"of": "x"}, "there is 4 in `x`, row 2"),
    ("correction", {"p_values": [0.1], "names": ["a", "b"]}, "2 `names` for 1"),
    ("boostrap", {}, "Did you mean `bootstrap`"),
]


@pytest.mark.parametrize(("name", "options", "cause"), BAD, ids=range(len(BAD)))
def test_bad_input_is_refused_with_its_cause(name, options, cause):
    with pytest.raises(wb.InputError, match=cause):
        wb.resample(DATA, {name: options})


@pytest.mark.parametrize("option", ["of: w", "statistic: mean(w)", "level: 2"])
def test_an_error_names_the_line_of_the_config(tmp_path, option):
    path = tmp_path / "bad.yaml"
    path.write_text(
        f"kind: resample\ndata: {{x: [1, 2]}}\nanalyses:\n  - bootstrap:\n      label: a\n      {option}\n"
    )
    with pytest.raises(wb.InputError, match=r"bad\.yaml:6"):
        wb.run(path, tmp_path / "out", quiet=True)
