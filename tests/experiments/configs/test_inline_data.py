import numpy as np
import pytest

from workbench import limits
from workbench.data.columns import Wanted
from workbench.data.load import load_data
from workbench.errors import InputError
from workbench.experiments.configs.document import parse_document


@pytest.mark.parametrize("shape", [(300,), (100, 3), (2, 50, 3)])
def test_a_long_array_has_its_values_and_leaves_later_lines_their_numbers(shape):
    values = np.random.default_rng(0).lognormal(0, 30, shape).tolist()
    written = str(values).replace(", ", ",\n    ", 4)
    document = parse_document(f"data:\n  y: {written}\n  z: [1]\nmodel: |\n  a = {values}\n", "c.yaml")
    assert document.values == {"data": {"y": values, "z": [1]}, "model": f"a = {values}\n"}
    assert document.place(("data", "z")).line == 7


def test_aliases_of_a_long_array_count_each_of_its_values():
    text = f"a: &a {[1] * 1000}\nb: [{'*a, ' * (limits.CONFIG_VALUES // 1000)}*a]"
    with pytest.raises(InputError, match="more than the limit"):
        parse_document(text, "c.yaml")


def test_inline_ids_keep_their_zeros_unless_the_model_computes_with_them():
    values = parse_document("data: {g: [007, 07, 7], y: [01, 02, 10]}\nseed: 007", "c.yaml").values
    columns = load_data(values["data"], Wanted(frozenset("gy"), numbers=frozenset("y"))).columns
    assert columns["g"].values.tolist() == ["007", "07", "7"]
    assert columns["y"].values.tolist() == [1, 2, 10]
    assert values["seed"] == 7


def test_a_comma_between_curly_quotes_does_not_split_a_label_in_silence():
    with pytest.raises(InputError, match="curly quote is not closed"):
        parse_document("data: {g: [\u201cParis, TX\u201d, b]}", "c.yaml")


@pytest.mark.parametrize("repeats", [1, 50])
def test_inline_labels_that_are_one_number_stay_apart(repeats):
    row = ", ".join(["1.1, 1.10, 2"] * repeats)
    values = parse_document(f"data: {{g: [{row}], y: [{row}], x: [1.10, 1.2]}}", "c.yaml").values
    data = load_data(values["data"], Wanted(frozenset("gxy"), numbers=frozenset("y")))
    assert data.columns["g"].values.tolist() == ["1.1", "1.10", "2"] * repeats
    assert data.columns["y"].values.tolist() == [1.1, 1.1, 2] * repeats
    assert data.columns["x"].values.tolist() == [1.1, 1.2]
    assert "`1.1` and `1.10` count as different labels" in data.notices[0]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("model: own.py:make", [2.5, 2.5, 1]),
        ("sweep: {model: [own.py:make, own.py:other]}", [2.5, 2.5, 1]),
        ("model: coin  # from make.py", ["2.5", "2.50", "1"]),
        ("model: |\n  a[y] ~ Normal(0, 1)  # as in old.py", ["2.5", "2.50", "1"]),
    ],
)
def test_only_a_model_in_python_gets_numbers_however_many_digits_they_were_typed_with(rest, expected):
    values = parse_document(f"data: {{y: [2.5, 2.50, 1]}}\n{rest}", "c.yaml").values
    assert list(values["data"]["y"]) == expected
