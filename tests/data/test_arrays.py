import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from workbench.data.arrays import to_array
from workbench.errors import InputError


@pytest.mark.parametrize(
    ("given", "expected", "dtype"),
    [
        (20, 20, "int64"),
        ("20", 20, "int64"),
        ("drug", "drug", "object"),
        ([True, False], [True, False], "bool"),
        ([True, None], [1, nan], "float64"),
        ([[1, 2], [None, 4.5]], [[1, 2], [nan, 4.5]], "float64"),
        ([1, "NA", "2.5"], [1, nan, 2.5], "float64"),
        ([1, "two", None], ["1", "two", None], "object"),
        (["1", "NA", None, nan], ["1", "NA", None, None], "object"),
        ([None, None], [nan, nan], "float64"),
        ([Decimal("1.5"), 2], [1.5, 2], "float64"),
        (range(3), [0, 1, 2], "int64"),
        ([], [], "float64"),
        (np.array([1, 2], "uint8"), [1, 2], "int64"),
        (np.array([0.5], "float32"), [0.5], "float64"),
        (np.array([b"a", b"b"]), ["a", "b"], "object"),
        (np.ma.array([1, 2], mask=[False, True]), [1, nan], "float64"),
        (np.array(["2024-01-05", "NaT"], "datetime64[ns]"), ["2024-01-05", None], "object"),
        ([datetime.datetime(2024, 1, 5, 9, 30)], ["2024-01-05T09:30:00"], "object"),
        (pd.Series([1, None], dtype="Int64"), [1, nan], "float64"),
        (pd.Series([True, None], dtype="boolean"), [1, nan], "float64"),
        (pd.Series(["a", None], dtype="category"), ["a", None], "object"),
        (pd.Series(["a", None], dtype="string"), ["a", None], "object"),
        (pd.Series(pd.to_datetime(["2024-01-05", None])), ["2024-01-05", None], "object"),
        (pd.Series([7, 5, 7], dtype="category"), [7, 5, 7], "int64"),
        (pd.Series([7, None, 7], dtype="category"), [7, nan, 7], "float64"),
        (pd.Series(["b", None, "", "a", "b"]), ["b", None, None, "a", "b"], "object"),
        (pd.Series([[1, 2], [3, 4]]), [[1, 2], [3, 4]], "int64"),
        (pd.DataFrame({"a": [1, 2], "b": [0.5, None]}), [[1, 0.5], [2, nan]], "float64"),
    ],
)
def test_python_values_become_numbers_or_labels(load, given, expected, dtype):
    values = load({"x": given}, "x").columns["x"].values
    assert_array_equal(values, np.array(expected, dtype), strict=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([[1, 2], [3]], r"x\[0\] is a list of 2, but x\[1\] is a list of 1"),
        ([[1, 2], [3, [4]]], r"x\[1\]\[1\] is a list of 1"),
        (pd.Series([[1, 2], [3]]), "ragged"),
        ({"a": 1}, "holds a dict"),
        ({1, 2}, "holds a set"),
        ([1j], "holds a complex"),
        (np.array([1], "timedelta64[D]"), "durations"),
        (np.zeros((1,) * 9), "limit is 8"),
    ],
)
def test_what_is_no_array_is_refused_by_name(load, given, message):
    with pytest.raises(InputError, match=f"`x`.*{message}"):
        load({"x": given}, "x")


def test_a_list_that_holds_itself_is_refused(load):
    loop = []
    loop.append(loop)
    with pytest.raises(InputError, match="limit"):
        load({"x": loop}, "x")


def test_later_changes_to_an_array_or_frame_do_not_reach_the_model(load):
    array, frame = np.ones(3), pd.DataFrame({"z": np.ones(3)})
    columns = load([{"x": array}, frame], "x", "z").columns
    array[0] = frame.loc[0, "z"] = 9
    assert columns["x"].values[0] == columns["z"].values[0] == 1


def test_an_array_that_the_model_does_not_name_is_not_copied(load):
    array = np.ones(3)
    assert np.shares_memory(load({"unused": array}).columns["unused"].values, array)


def test_a_named_index_is_a_column(load):
    frame = pd.DataFrame({"y": [1, 2]}, index=pd.Index(["a", "b"], name="school"))
    assert load(frame, "y", "school").columns["school"].values.tolist() == ["a", "b"]


def test_plain_values_and_csv_files_need_no_pandas(tmp_path):
    (tmp_path / "d.csv").write_text("x\na\n")
    script = (
        "import sys; from workbench.data.load import load_data, Wanted;"
        "print(*load_data([{'y': [1, None]}, sys.argv[1]], Wanted()).columns, 'pandas' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "d.csv"], text=True)
    assert output.split() == ["y", "x", "False"]


def test_series_with_one_index_in_two_orders_are_refused(load):
    x = pd.Series([1, 2, 3])
    assert load({"x": x, "y": x.set_axis([4, 5, 6])}, "x", "y").columns["y"].values.tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="`x` and `y` have the same index in different orders"):
        load({"x": x, "y": x[::-1]}, "x", "y")


def test_the_intervals_of_cut_are_labels(load):
    frame = pd.DataFrame({"g": pd.cut([1, 20], [0, 5, 30])})
    assert load(frame, "g").columns["g"].values.tolist() == ["(0, 5]", "(5, 30]"]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_times_are_spelled_as_python_spells_them(unit):
    texts = ["2024-01-05", "1960-01-05T10:00:00", "2024-01-05T10:00:00.250000", None]
    times = np.array(texts, f"datetime64[{unit}]")
    assert to_array("t", times).tolist() == to_array("t", pd.Series(times)).tolist() == texts


@pytest.mark.parametrize("labels", [["b", "", " a", "a", "b"], ["31/01/2024", "01/02/2024"], ["", ""]])
def test_a_numpy_vector_of_text_reads_as_a_list_does(load, labels):
    vector, listed = (load({"g": given}, "g") for given in (np.array(labels), labels))
    np.testing.assert_array_equal(vector.columns["g"].values, listed.columns["g"].values, strict=True)
    assert vector.notices == listed.notices
