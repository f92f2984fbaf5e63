import pytest

import workbench as wb
from workbench.errors import InputError

TABLE = "g,y\na,1\nb,2\nc,4\nd,9\n"
WITH_GAP = "t,y\n1,1.5\n2,0.5\n\n3,2.5\n4,1\n"
PRIOR = "b ~ Normal(0, 1)\n"


@pytest.mark.parametrize(
    "notes", ["Source: us\n", "\nSource: us, 2020\n", ",\n* in mg,\nweighed twice,\n", "# made by hand\n"]
)
def test_notes_below_the_data_are_skipped_with_a_notice(read, notes):
    data = read(TABLE + notes, "g", "y")
    assert data.columns["g"].values.tolist() == list("abcd")
    assert data.columns["y"].values.tolist() == [1, 2, 4, 9]
    assert "the notes from here to the end are skipped" in data.notices[0]


@pytest.mark.parametrize(
    ("below", "message"),
    [
        (",16\n", "d.csv:6: The last row holds the sum of `y`"),
        ("\nTout,16\n", "d.csv:7: The last row holds the sum"),
        ("Average,4\n", "d.csv:6: The last row holds the mean"),
        ("Total,16\nMean,4\n", "d.csv:6: This row, `Total`"),
        ("Gesamt,16\n\nSource: us,\n", "d.csv:6: The last row, `Gesamt`"),
        ("\nchecked twice,\n", "d.csv:7: `checked twice` looks like a note"),
        ("All values are in mg,\n", "d.csv:6: `All values are in mg` looks like a note"),
        (TABLE, "d.csv:6: This row repeats the header"),
    ],
)
def test_a_row_that_may_not_be_data_is_refused(read, below, message):
    with pytest.raises(InputError, match=message):
        read(TABLE + below, "g", "y")


@pytest.mark.parametrize("last", ["e,16", "Average,7", "New York,", ",3", "#5,3"])
def test_a_last_row_that_is_data_is_kept(read, last):
    assert len(read(TABLE + last, "g", "y").columns["y"].values) == 5


@pytest.mark.parametrize(
    "text",
    [
        PRIOR + "later = y[1:]\nlater ~ Normal(b * y[:-1], 1)",
        PRIOR + "later = after(y, 1)\nlater ~ Normal(lags(y, 1) @ [b], 1)",
        PRIOR + "y ~ Normal(b * arange(len(y)), 1)",
        PRIOR + "change = diff(y)\nchange ~ Normal(b, 1)",
        "z[len(y)] ~ MarkovChain([[0.9, 0.1], [0.1, 0.9]])\ny ~ Normal(z, 1)",
        "level[4] ~ RandomWalk(sigma=1)\ny ~ Normal(level, 1)",
        "step[len(y)] ~ Normal(0, 1)\ny ~ Normal(cumsum(step), 1)",
    ],
)
def test_an_empty_row_in_a_series_is_refused(tmp_path, text):
    (tmp_path / "d.csv").write_text(WITH_GAP)
    with pytest.raises(InputError, match=r"d.csv:4: This row is empty.*write `NA`"):
        wb.Model(text, tmp_path / "d.csv")
    (tmp_path / "d.csv").write_text(WITH_GAP.replace("\n\n", "\n").replace("y\n", "y\n\n") + "\n,\n")
    assert len(wb.Model(text, tmp_path / "d.csv").columns["y"].values) == 4


@pytest.mark.parametrize(
    "text",
    [
        PRIOR + "y ~ Normal(b * t, 1)",
        "level[t] ~ RandomWalk(sigma=1)\ny ~ Normal(level[t], 1)",
        "step[t] ~ Normal(0, 1)\nlevel = cumsum(step)\ny ~ Normal(level[t], 1)",
        "b[3] ~ Normal(0, 1)\ny ~ Normal(b[0] + columns(t, t**2) @ b[1:], 1)",
    ],
)
def test_an_empty_row_is_skipped_where_the_order_of_rows_does_not_matter(tmp_path, text):
    (tmp_path / "d.csv").write_text(WITH_GAP)
    assert "d.csv:4: an empty row is skipped" in wb.Model(text, tmp_path / "d.csv").notices[0]
