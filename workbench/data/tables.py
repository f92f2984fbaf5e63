"""From cells of text, as a CSV file or a sheet holds them, to columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.data.cells import Cells
from workbench.data.columns import Column, Wanted
from workbench.data.headers import is_wanted
from workbench.data.sources import Contents, DataFile
from workbench.data.spellings import Mark, is_number
from workbench.data.texts import Texts, equals, is_filled, take, to_texts
from workbench.errors import InputError, Place

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """A header and the columns under it, as stripped text, with the line of the header and of each row.

    `marked` is false for a sheet, whose numbers get a decimal point whatever its author typed.
    """

    header: Sequence[str]
    header_line: int
    columns: Sequence[Texts]
    lines: NDArray[np.int64]
    marked: bool = True


def read_sheet(rows: Sequence[Sequence[str]], start: int, source: DataFile, wanted: Wanted) -> Contents:
    """Rows of equal length, with the header at position `start`."""
    header, *body = rows[start:] or [()]
    columns = [to_texts([row[position] for row in body]) for position in range(len(header))]
    lines = np.arange(len(body)) + start + 2
    return read_grid(Grid(header, start + 1, columns, lines, marked=False), source, wanted)


def read_grid(grid: Grid, source: DataFile, wanted: Wanted) -> Contents:
    file = str(source.file)
    if not any(grid.header):
        raise InputError("The file is empty.", Place(file))
    positions = _positions(grid.header, wanted, Place(file, grid.header_line))
    body, lines, notices = _body(grid, file)
    cells = {name: Cells(body[position], source.missing) for name, position in positions.items()}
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
    row = int(equals(cells.cells, doubtful).argmax())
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
    for label in filter(None, cells.labels) if column.values.dtype == object else ():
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


def _body(grid: Grid, file: str) -> tuple[Sequence[Texts], NDArray[np.int64], list[str]]:
    """The columns of data, their rows' lines, and notices about the empty rows."""
    columns, lines = grid.columns, grid.lines
    filled = np.zeros(len(lines), np.int32)
    for column in columns:
        filled += is_filled(column)
    one_column = sum(map(bool, grid.header)) == 1 and filled.max(initial=0) <= 1
    empty = lines[filled == 0]
    if len(empty) and not one_column:
        kept = np.flatnonzero(filled)
        columns, lines = [take(column, kept) for column in columns], lines[kept]
    if not len(lines):
        raise InputError("There are no rows under the header.", Place(file, grid.header_line))
    _refuse_totals(columns, Place(file, int(lines[-1])))
    fate = "read as missing" if one_column else "skipped"
    count = "an empty row is" if len(empty) == 1 else f"{len(empty)} empty rows, from here on, are"
    return columns, lines, [f"{file}:{empty[0]}: {count} {fate}."] if len(empty) else []


def _refuse_totals(columns: Sequence[Texts], place: Place) -> None:
    column = next((column for column in columns if str(column[-1])), columns[0])
    label = str(column[-1])
    if _TOTAL.fullmatch(label) and equals(column, label).sum() == 1 < len(column):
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
