import csv
import io
import re
import sys
from decimal import Decimal, localcontext

import numpy as np
import pytest

from cython_kernels.text.rows import Ending, Rows
from cython_kernels.text.texts import Texts
from workbench.data.cells import Cells


def words(random, alphabet, count, longest):
    letters = np.array(list(alphabet))
    return ["".join(random.choice(letters, random.integers(longest + 1))) for _ in range(count)]


def rows_of(text, longest=10**6):
    return Rows(text.encode(), 0, 1, ",", longest)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_rows_are_those_that_python_wrote_and_know_their_lines(quoting, ending):
    random = np.random.default_rng(1)
    table = [words(random, 'aaa1-é€ ,"\n\t\xa0\u2003', random.integers(1, 5), 19) for _ in range(200)]
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows(table)
    rows = rows_of(file.getvalue().replace("\r\n", ending))
    stripped = [[cell.strip() for cell in row] for row in table]
    assert rows.ending == Ending.WHOLE
    assert [rows.row(i) for i in range(len(rows))] == stripped
    assert rows.column(2).tolist() == ["".join(row[2:3]) for row in stripped]
    assert rows.widths.tolist() == list(map(len, table))
    assert rows.reaches.tolist() == [
        len("\0".join(row).rstrip("\0").split("\0")) * any(row) for row in stripped
    ]
    assert np.diff(rows.lines).tolist() == ["".join(row).count("\n") + 1 for row in table]


def test_white_space_is_what_python_takes_it_to_be():
    cells = [f"{c}x{c}" for c in map(chr, (*range(1, 0x3100), sys.maxunicode)) if c != '"']
    assert rows_of(",".join(f'"{cell}"' for cell in cells)).row(0) == [cell.strip() for cell in cells]


@pytest.mark.parametrize(
    ("last", "ending"),
    [('"open\nb\n', Ending.BAD_QUOTE), ('"a"b,1\n', Ending.BAD_QUOTE), ("a," * 6, Ending.LONG_ROW)],
)
def test_splitting_stops_at_the_line_of_a_faulty_row(last, ending):
    rows = rows_of(f'"a\nb",1\n{last}', longest=10)
    assert (len(rows), rows.ending, rows.lines[-1]) == (1, ending, 3)


@pytest.mark.parametrize("by_shape", [False, True])
def test_cells_share_a_position_just_when_they_are_alike(by_shape):
    def key(cell):
        first = re.search("[0-9]", cell[:8])
        return (re.sub("[0-9]", "0", cell), first and first[0] == "0") if by_shape else cell

    random = np.random.default_rng(2)
    cells = [start + end for start in words(random, "079/:", 80, 17) for end in words(random, "019.", 60, 3)]
    firsts, positions = Texts.of(cells).encode(by_shape)
    seen = {}
    assert firsts[positions].tolist() == [seen.setdefault(key(cell), row) for row, cell in enumerate(cells)]


def test_numbers_are_rounded_as_python_rounds_them():
    random = np.random.default_rng(3)
    doubles = (
        random.integers(2**63 - 2**52, size=3000).view(float).tolist() + random.normal(size=3000).tolist()
    )
    cells = [format(x, form) for x in doubles for form in ("", ".4e", ".18e", ".25E")]
    with localcontext(prec=60):
        halves = [(Decimal(x) + Decimal(np.nextafter(x, 9))) / 2 for x in doubles[3000:]]
    cells += [format(half, form) for half in halves for form in ("f", ".17e", ".18e", ".19e", ".21e")]
    cells += [str(2**power + step) for power in range(53, 70) for step in (-1, 0, 1, 2 ** (power - 53))]
    cells += [
        "-0.0",
        "0e999",
        "1e999",
        "-Infinity",
        "1e-999",
        "1e" + "9" * 30,
        "." + "0" * 400 + "1e400",
        "+5.",
    ]
    assert Cells(Texts.of(cells)).numbers(".").tobytes() == np.array(list(map(float, cells))).tobytes()
    assert np.isnan(Texts.of(map(repr, doubles[3000:])).doubles(".")).mean() < 0.01


def test_whole_numbers_are_exact():
    cells = ["+" + "9" * 17, "\N{MINUS SIGN}1 234", "9,007,199,254,740,993", "-0"]
    assert Texts.of(cells).integers().tolist() == [10**17 - 1, -1234, 2**53 + 1, 0]
