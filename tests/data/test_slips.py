"""A slip in a file is named from Python too, where no notices are printed."""

import warnings
from functools import partial

import pytest

import workbench as wb

MODEL = "a[site] ~ Normal(0, 10); b ~ Normal(0, 10); y ~ Normal(a[site] + b * dose, 1)"
ROWS = ["north,1,2.1", "south,2,3.4", "north,3,3.9", "south,4,5.2"]
CALLS = [partial(wb.sample, draws=50, seed=1, diagnose=False), partial(wb.fit, method="map", seed=1)]


@pytest.fixture
def file_of(tmp_path):
    def write(*rows):
        path = tmp_path / "doses.csv"
        path.write_text("\n".join(["site,dose,y", *rows, ""]))
        return path

    return write


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("is_built", [False, True])
@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([*ROWS, "North,5,6.0"], "doses.csv:6: in `site`, `north` and `North` count as different labels"),
        ([*ROWS[:2], "Total,3,5.5", *ROWS[2:]], "doses.csv:4: in `site`, `Total` is a label like the others"),
        ([*ROWS, "north,999,6.0"], "doses.csv:6: 999 in `dose` is far from its other values"),
        (["1.1,1,2.1", "1.10,2,3.4", "1.2,3,3.9"], "in `site`, 1.1 and 1.10 are the same number"),
    ],
)
def test_an_oddity_warns_at_the_callers_line(file_of, call, is_built, rows, words):
    arguments = [wb.Model(MODEL, file_of(*rows))] if is_built else [MODEL, file_of(*rows)]
    with pytest.warns(wb.DataWarning, match=words) as caught:
        call(*arguments)
    assert [each.filename for each in caught if each.category is wb.DataWarning] == [__file__]


@pytest.mark.parametrize("call", CALLS)
def test_a_notice_of_a_safe_choice_does_not_warn(file_of, call):
    model = wb.Model(MODEL, file_of(*ROWS[:2], ",,", *ROWS[2:]))
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(model)
    assert "skipped" in model.notices[0]
    assert wb.DataWarning not in [each.category for each in caught]


@pytest.mark.parametrize("method", ["map", "mle"])
def test_a_fit_that_fails_on_an_infinite_cell_names_it(file_of, method):
    with pytest.raises(wb.SamplingError, match=r"uses inf in `dose`, row 5 \(.*doses.csv:6\)"):
        wb.fit(MODEL, file_of(*ROWS, "north,inf,6.0"), method=method, seed=1)
