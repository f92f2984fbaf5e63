import pytest

from workbench.data.columns import Wanted
from workbench.data.load import load_data
from workbench.errors import InputError

JOINED = ["pupils.csv", {"file": "schools.csv", "on": "school"}]


@pytest.fixture
def write(tmp_path):
    def write(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text)

    return write


@pytest.mark.parametrize("order", [1, -1])
def test_a_join_matches_by_key_and_not_by_position(write, load, order):
    write(pupils="school,y\nb,1\na,2\nb,3\n", schools="School,funding\na,10\nc,30\nb,20\n")
    data = load(JOINED[::order], "y", "funding")
    assert data.columns["funding"].values.tolist() == [20, 10, 20]
    assert data.columns["funding"].describe_row(0).endswith("schools.csv:4)")
    assert "matches 1 of its 3 keys, such as `c`" in data.notices[-1]


def test_keys_match_across_types_and_may_span_columns(write, load):
    write(rooms="school,room,size\n1,1,10\n1,x,20\n2,1,30\n")
    data = [{"school": [2.0, 1.0], "room": [1, 1]}, {"file": "rooms.csv", "on": ["school", "room"]}]
    assert load(data, "size").columns["size"].values.tolist() == [30, 10]


@pytest.mark.parametrize(
    ("schools", "message"),
    [
        ("school,f\na,1\n", r"`school` is `b` in row 2 \(.*pupils.csv:3\), but .*schools.csv has no row"),
        ("school,f\na,1\nb,2\na,3\n", r"repeated: `a` is in row 1 .* and in row 3"),
        ("school,f\na,1\n,2\n", r"`school` is missing in row 2"),
        ("schol,f\na,1\n", r"no column `school` in .*schools.csv to join on. Did you mean `schol`"),
        ("school,y\na,1\nb,2\n", r"Two sources supply `y`: .*pupils.csv and .*schools.csv"),
    ],
)
def test_a_bad_join_is_refused(write, load, schools, message):
    write(pupils="school,y\na,1\nb,2\n", schools=schools)
    with pytest.raises(InputError, match=message) as raised:
        load(JOINED, "y")
    assert raised.value.key == ("data", 1)


def test_only_replace_may_supply_a_name_again(write, load):
    write(d="n,y\n1,2\n")
    with pytest.raises(InputError, match="Two sources supply `n`"):
        load(["d.csv", {"n": 5}], "n")
    assert load([{"replace": {"n": 5}}, "d.csv"], "n").columns["n"].values == 5


def test_letter_case_is_forgiven_only_for_required_names_that_nothing_supplies(tmp_path, write):
    write(d="N,B,Y,K\n1,2,3,4\n")
    wanted = Wanted(frozenset({"n", "y", "k"}), frozenset({"b", "K"}))
    data = load_data(["d.csv", {"n": 5}], wanted, tmp_path)
    assert list(data.columns) == ["N", "B", "y", "K", "n"]
    assert [notice.split(": ")[1] for notice in data.notices] == ["the column `Y` is read as `y`."]


def test_two_columns_that_could_serve_one_name_are_refused(read):
    with pytest.raises(InputError, match="Both `Dose` and `DOSE` could be `dose`"):
        read("Dose,DOSE\n1,2\n", "dose")


@pytest.mark.parametrize("data", [[1, 2], 5, [[{"y": 1}]]])
def test_values_without_names_are_refused(load, data):
    with pytest.raises(InputError, match="Data is names with their values"):
        load(data, "y")


def test_an_unknown_option_of_a_file_names_the_nearest(load):
    with pytest.raises(InputError, match="Did you mean `sheet`") as raised:
        load([{"file": "d.xlsx", "shet": "a"}])
    assert raised.value.key == ("data", 0, "shet")
