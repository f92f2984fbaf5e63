"""From rows of text, as a CSV file or a sheet holds them, to columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.data.cells import Cells, Mark, is_number
from workbench.data.columns import Column, Wanted
from workbench.data.headers import is_wanted
from workbench.data.sources import Contents, DataFile
from workbench.errors import InputError, Place

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """A header and the rows under it, as stripped text, with the line of each.

    `marked` is false for a sheet, whose numbers get a decimal point whatever its author typed.
    """

    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    marked: bool = True


def read_grid(grid: Grid, source: DataFile, wanted: Wanted) -> Contents:
    file = str(source.file)
    if not any(map(any, grid.rows)):
        raise InputError("The file is empty.", Place(file))
    positions = _positions(grid.rows[0], wanted, Place(file, grid.lines[0]))
    rows, lines, notices = _body(grid, file)
    cells = {name: Cells([row[i] for row in rows], source.missing) for name, i in positions.items()}
    shown = {column.marks[0] for column in cells.values() if len(column.marks) == 1}
    if not grid.marked:
        shown.discard(".")
    columns = {}
    for name, column in cells.items():
        mark = _decimal_mark(column, source.decimal, shown)
        columns[name] = Column(column.values(mark), Place(file), lines)
        if is_wanted(name, wanted):
            notices += _doubts(name, column, columns[name], source) + _lookalikes(name, column, columns[name])
    return Contents(columns, tuple(notices), is_table=True)


def _doubts(name: str, cells: Cells, column: Column, source: DataFile) -> list[str]:
    """Refuse a number such as 1,234 that the file does not settle, and report one that it does."""
    doubtful = cells.ambiguous_cell()
    if doubtful is None or source.decimal or column.lines is None:
        return []
    row = cells.cells.index(doubtful)
    place = Place(column.place.file, int(column.lines[row]))
    if column.values.dtype == object:
        raise InputError(
            f"In `{name}`, the mark in {doubtful} could be a decimal mark or set off thousands. "
            f'Give the decimal mark, as in `{{file: {source.file.name}, decimal: ","}}` or `decimal: "."`.',
            place,
        )
    reading = f"{place}: going by the other columns, {doubtful} in `{name}` is read as {column.values[row]}."
    return [reading] if "," in doubtful else []


def _lookalikes(name: str, cells: Cells, column: Column) -> list[str]:
    spellings: dict[str, str] = {}
    for label in cells.present if column.values.dtype == object else ():
        first = spellings.setdefault(label.casefold().rstrip("."), label)
        if first != label:
            return [f"{column.place}: in `{name}`, `{first}` and `{label}` count as different labels."]
    return []


def _positions(header: Sequence[str], wanted: Wanted, place: Place) -> dict[str, int]:
    if all(is_number(cell) for cell in header if cell):
        raise InputError("The first row holds numbers. Add a header row that names the columns.", place)
    positions: dict[str, int] = {}
    for position, name in enumerate(header):
        if name and positions.setdefault(name, position) != position and is_wanted(name, wanted):
            raise InputError(
                f"Columns {positions[name] + 1} and {position + 1} are both named `{name}`.", place
            )
    return positions


def _body(grid: Grid, file: str) -> tuple[list[Sequence[str]], NDArray[np.int64], list[str]]:
    """The rows of data, their lines, and notices about the empty ones."""
    header = grid.rows[0]
    width = max(position for position, name in enumerate(header) if name) + 1
    one_column = sum(map(bool, header)) == 1 and all(sum(map(bool, row)) <= 1 for row in grid.rows)
    rows: list[Sequence[str]] = []
    lines, empty = [], []
    for row, line in zip(grid.rows[1:], grid.lines[1:], strict=True):
        if not any(row):
            empty.append(line)
            if not one_column:
                continue
            row = [""] * width
        elif len(row) < width or any(row[len(header) :]):
            advice = (
                "Leave a missing value empty" if len(row) < width else "Quote a cell that holds the separator"
            )
            raise InputError(
                f"The header has {width} columns, but this row has {len(row)}. {advice}, "
                "and delete a line that is not data.",
                Place(file, line),
            )
        rows.append(row)
        lines.append(line)
    if not rows:
        raise InputError("There are no rows under the header.", Place(file, grid.lines[0]))
    _refuse_totals(rows, Place(file, lines[-1]))
    fate = "read as missing" if one_column else "skipped"
    count = "an empty row is" if len(empty) == 1 else f"{len(empty)} empty rows, from here on, are"
    return rows, np.array(lines), [f"{file}:{empty[0]}: {count} {fate}."] if empty else []


def _refuse_totals(rows: Sequence[Sequence[str]], place: Place) -> None:
    position, label = next(((i, cell) for i, cell in enumerate(rows[-1]) if cell), (0, ""))
    if _TOTAL.fullmatch(label) and sum(row[position] == label for row in rows) == 1 < len(rows):
        raise InputError(
            f"The last row, `{label}`, would count as data. Delete it, or rename it if it is.", place
        )


def _decimal_mark(column: Cells, given: Mark | None, shown: set[Mark]) -> Mark | None:
    """The column's decimal mark, or None if it is in doubt. `shown` are those that other columns have."""
    doubtful = column.ambiguous_cell()
    if doubtful is None:
        return column.marks[0] if column.marks else "."
    if given:
        return given
    if "," in doubtful:
        return next(iter(shown)) if len(shown) == 1 else None
    return None if shown == {","} else "."
