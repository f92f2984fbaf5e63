import pandas as pd
import pytest

import workbench as wb
from workbench.data.columns import Wanted
from workbench.data.load import load_data
from workbench.errors import InputError

TABLE = """\
Ticker Symbol,year,day,x,y,note
IBM,2020,31/01/2020,1,10,
AAPL,2020,31/01/2020,2,20,a
IBM,2021,31/01/2021,,30,b
IBM,2022,31/01/2022,4,40,
NA,2022,31/01/2022,5,50,c
"""


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"where": {"ticker_symbol": "IBM"}}, [10, 30, 40]),
        ({"where": {"Ticker Symbol": ["IBM", "AAPL"], "year": [2020.0, "2022"]}}, [10, 20, 40]),
        ({"where": {"day": "2020-01-31"}}, [10, 20]),
        ({"where": {"note": None}}, [10, 40]),
        ({"complete": True}, [10, 20, 40, 50]),
        ({"complete": ["Ticker Symbol", "note"]}, [20, 30]),
        ({"complete": "x", "where": {"ticker_symbol": "IBM"}}, [10, 40]),
    ],
)
def test_the_rows_that_are_asked_for_are_kept_and_counted(read, options, kept):
    data = read(TABLE, "x", "y", **options)
    assert data.columns["y"].values.tolist() == kept
    assert {len(column.values) for column in data.columns.values()} == {len(kept)}
    assert all(any(f"`{option}`" in notice for notice in data.notices) for option in options)
    assert data.columns["y"].describe_row(1).endswith(f"d.csv:{kept[1] // 10 + 1})")
    assert options.keys().isdisjoint(data.options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"ticker_symbol": "APPL"}}, "never that. Did you mean `AAPL`"),
        ({"where": {"yeer": 2020}}, "`where` names `yeer`.* Did you mean `year`"),
        ({"where": {"year": 2021}, "complete": True}, "leave no row"),
        ({"where": "year > 2020"}, "pair columns with the values"),
        ({"where": {"year": {"from": 2020}}}, "`where` holds a dict"),
        ({"complete": ["z"]}, "`complete` names `z`"),
    ],
)
def test_a_choice_of_rows_that_cannot_be_meant_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, "x", "y", **options)


def test_a_series_loses_incomplete_rows_only_at_its_ends(tmp_path):
    def load(text):
        (tmp_path / "d.csv").write_text(text)
        return load_data(
            {"file": "d.csv", "complete": True}, Wanted(frozenset("y"), is_sequence=True), tmp_path
        )

    assert load("y\nNA\n1\n2\nNA\n").columns["y"].values.tolist() == [1, 2]
    with pytest.raises(InputError, match=r"d.csv:3\), and so close a gap"):
        load("y\n1\nNA\n2\n")


@pytest.mark.parametrize("name", ["d.csv", "d.parquet"])
def test_a_run_on_chosen_rows_is_the_run_on_those_rows_alone(tmp_path, name):
    frame = pd.DataFrame({"s": list("aabaa"), "g": ["u", None, "w", "v", "u"], "y": [1.0, 2, 3, 4, 5]})
    getattr(frame, f"to_{name[2:]}")(tmp_path / name)
    text = "a[g] ~ Normal(0, 1); y ~ Normal(a[g], 1)"
    chosen = wb.Model(text, {"file": tmp_path / name, "where": {"s": "a"}, "complete": True})
    assert chosen.logp({"a": [1, 2]}) == wb.Model(text, frame.iloc[[0, 3, 4]]).logp({"a": [1, 2]})


def test_the_kept_rows_of_a_joined_file_keep_their_lines(tmp_path):
    (tmp_path / "g.csv").write_text("g,year,u\na,1,1\na,2,2\nb,2,3\n")
    joined = {"file": tmp_path / "g.csv", "on": "g", "where": {"year": 2}}
    column = load_data([{"g": ["b", "a"]}, joined], Wanted(frozenset("u"))).columns["u"]
    assert column.values.tolist() == [3, 2]
    assert [column.place_of(row).line for row in (0, 1)] == [4, 3]


@pytest.fixture
def nested(tmp_path):
    """Pupils in schools in towns. School `b` has no funding, school `c` no town, and town `w` no size."""
    (tmp_path / "pupils.csv").write_text("school,y\na,1\nb,2\nunknown,\nc,4\nd,5\na,6\n")
    (tmp_path / "schools.csv").write_text("school,Funding,town\nd,7,w\nb,,v\nc,8,\na,9,v\n")
    (tmp_path / "towns.csv").write_text("town,size\nv,100\nw,\n")
    lookups = [{"file": "schools.csv", "on": "school"}, {"file": "towns.csv", "on": "town"}]

    def load(complete, names, joins=1, is_sequence=False):
        sources = [{"file": "pupils.csv", "complete": complete}, {"other": list(range(5))}, *lookups[:joins]]
        return load_data(sources, Wanted(frozenset(names.split()), is_sequence=is_sequence), tmp_path)

    return load


@pytest.mark.parametrize(
    ("complete", "names", "joins", "kept"),
    [
        (True, "y funding", 1, [1, 4, 5, 6]),
        (True, "y", 1, [1, 2, 4, 5, 6]),
        (["y", "funding"], "y", 1, [1, 4, 5, 6]),
        (["y"], "y funding", 1, [1, 2, 4, 5, 6]),
        (True, "y size", 2, [1, 2, 6]),
    ],
)
def test_complete_sees_the_gaps_in_joined_columns(nested, complete, names, joins, kept):
    columns = nested(complete, names, joins).columns
    assert columns["y"].values.tolist() == kept
    assert len(columns.pop("other").values) == 5
    assert {len(column.values) for column in columns.values()} == {len(kept)}
    assert columns["town"].origin.on == ("school",)


def test_rows_that_a_joined_gap_takes_are_counted_and_may_not_be_inside_a_series(nested, tmp_path):
    assert "schools.csv:3: `complete` leaves out 1 of 5 rows" in nested(True, "y funding").notices[-1]
    (tmp_path / "pupils.csv").write_text("school,y\na,1\nb,2\na,3\n")
    with pytest.raises(InputError, match="close a gap"):
        nested(True, "y funding", is_sequence=True)


def test_complete_cannot_name_a_column_that_is_joined_to_other_rows(nested, tmp_path):
    (tmp_path / "d.csv").write_text("z\n1\n")
    data = [
        {"file": "d.csv", "complete": "Funding"},
        {"school": ["a"]},
        {"file": "schools.csv", "on": "school"},
    ]
    with pytest.raises(InputError, match="`complete` names `Funding`"):
        load_data(data, Wanted(), tmp_path)
