import numpy as np
import pytest

from workbench.data.columns import Wanted
from workbench.data.dates import in_order
from workbench.data.load import load_data
from workbench.errors import InputError


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('"","g","y"\n"1","a",1\n"2","b",2\n"3","Total",1.6\n', 4),
        ("y,g\n1,a\n2,b\n4,c\n7,Total\n", 5),
        ("g,y\nTotal,7\na,1\nb,2\nc,4\n", 2),
        ("g,y\na,1\nb,2\nAll,3\n", 4),
    ],
)
def test_a_total_is_refused_at_either_end_and_in_any_column(read, text, line):
    with pytest.raises(InputError, match="would count as data") as caught:
        read(text, "y")
    assert caught.value.place.line == line


def test_a_group_called_total_is_read_with_a_notice(read):
    data = read("g,y\nTotal,5\nShell,1\nBP,2\n", "g", "y")
    assert data.columns["y"].values.tolist() == [5, 1, 2]
    assert "d.csv:2: in `g`, `Total` is a label" in data.notices[0]


def test_a_code_for_missing_numbers_leaves_na_missing_among_labels(read):
    data = read("g,y\na,1\nNA,2\nb,-999\nb,-9999\n", "g", "y", missing=[-9999])
    assert data.columns["g"].values.tolist() == ["a", None, "b", "b"]
    assert 'missing: [-9999, ""]' in data.notices[0]
    assert "-999 in `y` is far" in data.notices[1]


def test_the_missing_values_of_stata_and_spss_are_missing(read):
    values = read("y\n.5\n.\n.a\n#NULL!\n", "y").columns["y"].values
    np.testing.assert_array_equal(values, [0.5, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("g\n1.1\n1.10\n1.2\n", "d.csv:3: in `g`, 1.1 and 1.10 are the same number"),
        pytest.param("g\n" + "1.1\n" * 5000 + "1.10\n", "d.csv:5002: in `g`, 1.1 and 1.10", id="far down"),
        ("g\nNY\nNA\nCA\n", "d.csv:3: in `g`, `NA` is a code"),
        ("g,\n1,\n2,5\n", "d.csv:3: cells to the right"),
    ],
)
def test_what_may_not_be_meant_gets_a_notice(read, text, notice):
    assert notice in read(text, "g").notices[0]


def test_doubled_line_ends_make_no_gaps_in_a_series(tmp_path):
    (tmp_path / "d.csv").write_bytes(b"y\r\r\n1\r\r\n3\r\r\n")
    data = load_data("d.csv", Wanted(frozenset("y"), is_sequence=True), tmp_path)
    assert data.columns["y"].values.tolist() == [1, 3]


def test_two_decimal_marks_in_a_column_are_named(tmp_path):
    (tmp_path / "d.csv").write_text("x;y\n1;1.5\n2;2,5\n")
    with pytest.raises(InputError, match=r"1\.5 and 2,5 have different decimal marks"):
        load_data("d.csv", Wanted(frozenset("y"), numbers=frozenset("y")), tmp_path)


@pytest.mark.parametrize(
    "labels",
    [
        ["2024-10-27T02:30:00+02:00", "2024-10-27T02:00:00+01:00"],
        ["2024-01-01", "2024-01-01T09:00", "2024-01-01 10:00"],
        ["9:00", "10:00"],
        ["12:30 AM", "9:00 AM", "12:00 PM", "1:00 PM"],
        ["2023m12", "2024m2", "2024m10"],
        ["2024-W2", "2024-W10"],
    ],
)
def test_labels_that_are_times_are_in_the_order_of_time(labels):
    assert in_order(labels[::-1]) == labels


@pytest.mark.parametrize("row", ["-,-,-", "---,:--:,=====", ",\N{EN DASH},", "[-],(-),kg", ",-,kg"])
@pytest.mark.parametrize("name", ["g", "y"])
def test_a_row_of_dashes_under_the_header_is_refused(read, row, name):
    with pytest.raises(InputError, match=r"d.csv:2: This row looks like units or a rule"):
        read(f"g,y,mass\n{row}\na,1,5\nb,-,6\nb,2,7\n", name)


@pytest.mark.parametrize("text", ["g,y\na,-\nb,2\n", "t,y\n0,-\n1,2\n", "y\n-\n2\n-\n", "y,z\n-,NA\n2,1\n"])
def test_a_dash_in_a_first_row_of_data_is_a_missing_value(read, text):
    np.testing.assert_array_equal(read(text, "y").columns["y"].values[:2], [np.nan, 2])


def test_signs_in_a_first_row_are_labels(read):
    assert read("test,ill\n-,-\n+,-\n-,+\n", "ill").columns["ill"].values.tolist() == ["-", "-", "+"]
