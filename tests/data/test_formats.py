import datetime
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from openpyxl import Workbook, load_workbook

from workbench.errors import InputError

FRAME = pd.DataFrame({"g": ["a", "b"], "y": [0.1 + 0.2, nan], "k": [1, 2]})
OBJECT = json.dumps(FRAME.to_dict("list"))


def write_zip(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.json", content)


def write_workbook(path, **sheets):
    workbook = Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


WRITERS = {
    "d.CSV": lambda path: FRAME.to_csv(path, index=False),
    "d.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "d.json": lambda path: path.write_text(OBJECT),
    "records.json": lambda path: path.write_text('[{"g": "a", "y": 0.3, "k": 1}, {"g": "b", "k": "2"}]'),
    "d.json.zip": lambda path: write_zip(path, d=OBJECT),
    "d.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "d.parquet": FRAME.to_parquet,
    "d.npz": lambda path: np.savez(path, **FRAME.to_dict("list")),
}


@pytest.mark.parametrize("file", WRITERS)
def test_every_type_of_file_gives_the_same_columns(tmp_path, load, file):
    WRITERS[file](tmp_path / file)
    columns = load(file, "g", "y", "k").columns
    assert columns["g"].values.tolist() == ["a", "b"]
    np.testing.assert_allclose(columns["y"].values, [0.3, nan], rtol=1e-15)
    assert_array_equal(columns["k"].values, np.array([1, 2]), strict=True)
    assert columns["y"].place.file.endswith(file)


@pytest.mark.parametrize("suffix", [".json", ".json.zip", ".xlsx", ".parquet", ".npz"])
def test_a_damaged_file_is_refused_by_name(read, suffix):
    with pytest.raises(InputError, match=f"d{suffix}"):
        read("y\n1\n", "y", file=f"d{suffix}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"y": [1, 2,]}', "d.json:2: This is not valid JSON"),
        ('{"y": 1, "y": 2}', "`y` is given twice"),
        ('{"y": [[1], [1, 2]]}', "d.json: `y` is ragged"),
        ("[1, 2]", "JSON data is an object"),
        pytest.param("[" * 10**5, "cannot be read as JSON", id="deep"),
    ],
)
def test_bad_json_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "y", file="d.json")


def test_an_unused_entry_that_is_no_array_is_left_out(read):
    data = read('{"about": {"by": "us"}, "y": [1]}', "y", file="d.json")
    assert list(data.columns) == ["y"]
    assert "`about` is left out" in data.notices[0]


def test_pickled_arrays_are_never_loaded(tmp_path, load):
    np.savez(tmp_path / "d.npz", y=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="Python objects"):
        load("d.npz", "y")


def test_a_zip_holds_one_json_file_within_the_limit(tmp_path, load, monkeypatch):
    write_zip(tmp_path / "two.json.zip", a=OBJECT, b=OBJECT)
    with pytest.raises(InputError, match="there are 2"):
        load("two.json.zip", "y")
    write_zip(tmp_path / "big.json.zip", a=" " * 10**5)
    monkeypatch.setattr("workbench.limits.DATA_BYTES", 10**4)
    with pytest.raises(InputError, match="Unpacked, the file is larger"):
        load("big.json.zip", "y")


def test_the_sheet_with_the_wanted_names_is_read_below_its_title(tmp_path, load):
    rows = [["Trial"], [], [None, "Day", "y"], [None, datetime.date(2024, 1, 5), 1.234], [], [None, "later"]]
    write_workbook(tmp_path / "d.xlsx", notes=[["read", "me"], ["a", "b"]], trial=rows, other=[["y"], [7]])
    data = load("d.xlsx", "day", "y")
    assert data.columns["day"].values.tolist() == ["2024-01-05", "later"]
    assert_array_equal(data.columns["y"].values, [1.234, nan])
    assert list(data.columns["y"].lines) == [4, 6]
    assert "the sheet `trial` is read" in data.notices[0]
    assert load({"file": "d.xlsx", "sheet": "other"}, "y").columns["y"].values.tolist() == [7]
    with pytest.raises(InputError, match="no sheet `third`"):
        load({"file": "d.xlsx", "sheet": "third"}, "y")


def test_a_formula_with_no_stored_result_is_not_a_missing_value(tmp_path, load):
    write_workbook(tmp_path / "d.xlsx", trial=[["y"], [1], ["=A2*2"]])
    assert load("d.xlsx", "y").columns["y"].values.tolist() == ["1", "=A2*2"]


def test_a_missing_file_names_its_neighbour_or_gives_the_hint(tmp_path, load):
    (tmp_path / "radon.csv").touch()
    with pytest.raises(InputError, match=r"Did you mean `radon.csv`"):
        load("radn.csv")
    with pytest.raises(InputError, match="Ask Ann"):
        load({"file": "x.csv", "hint": "Ask Ann."})


def test_an_unknown_type_or_an_option_of_another_type_is_refused(read):
    with pytest.raises(InputError, match=r"Data files end in \.csv"):
        read("", file="d.xls")
    with pytest.raises(InputError, match="`sheet` is only for"):
        read("y\n1\n", sheet="first")


def test_hidden_sheets_are_passed_over_and_hidden_rows_and_merged_cells_are_reported(tmp_path, load):
    workbook = Workbook()
    old, sheet = workbook.active, workbook.create_sheet("New")
    old.sheet_state, workbook.active = "hidden", 1
    for row in (["g", "y", "x"], ["a", 1.234, "1,5"], [None, 2.345, "2,5"], ["b", 3.456, "3,5"]):
        old.append(row)
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.row_dimensions[4].hidden = True
    workbook.save(tmp_path / "d.xlsx")
    for options in ({}, {"decimal": ",", "sheet": "new"}):
        data = load({"file": "d.xlsx", **options}, "g", "y", "x")
        found = [column.values.tolist() for column in data.columns.values()]
        assert found == [["a", "a", "b"], [1.234, 2.345, 3.456], [1.5, 2.5, 3.5]]
        assert [notice.split("d.xlsx")[1][:12] for notice in data.notices] == [":2: a merged", ":4: hidden r"]


def test_a_small_file_that_would_take_vast_memory_is_refused(tmp_path, load):
    write_zip(tmp_path / "d.json.zip", a="[" + "0," * 10**7 + "0]")
    (tmp_path / "d.json").write_text(json.dumps([{str(name): 1} for name in range(20_000)]))
    with zipfile.ZipFile(tmp_path / "d.npz", "w") as archive, archive.open("y.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<U0", "fortran_order": False, "shape": (10**12,)}
        )
    write_workbook(tmp_path / "d.xlsx", wide=[[f"x{i}" for i in range(300)]])
    workbook = load_workbook(tmp_path / "d.xlsx")
    workbook["wide"]["A1000000"] = 1
    workbook.save(tmp_path / "d.xlsx")
    for file in ("d.json.zip", "d.json", "d.npz", "d.xlsx"):
        with pytest.raises(InputError, match=f"{file}: .* limit"):
            load(file, "x1")


def test_a_remark_beside_a_table_adds_no_row(tmp_path, load):
    write_workbook(tmp_path / "d.xlsx", trial=[["x", "y"], [1, 2], [None, None, None, "ask Ann"]])
    assert load("d.xlsx", "y").columns["y"].values.tolist() == [2]
