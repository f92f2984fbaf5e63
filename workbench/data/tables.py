"""From the rows of a CSV file or a sheet to columns, each of which is read when it is needed."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.data.cells import Cells
from workbench.data.columns import Column, Wanted
from workbench.data.grids import Grid, data_rows, last_of
from workbench.data.headers import is_wanted
from workbench.data.meanings import Interpreter, Unread
from workbench.data.sources import Contents, DataFile
from workbench.data.spellings import MISSING_NUMBER, Mark, is_number, shared_marks, tidy
from workbench.data.texts import equals, keep, to_texts
from workbench.errors import InputError, Oddity, Place

_TOTAL = re.compile(r"((grand |sub-?)?total(s|e|es)?|totaal|summe|(ins)?gesamt)( ?\(.*\))?:?", re.IGNORECASE)
_SUMMARY = re.compile(r"(sum|all|overall|mean|average|avg|mittelwert|total)\b.*|", re.IGNORECASE)
_DASHES = re.compile(r"[(\[:]?[-=_\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}]+[)\]:]?")
_LAST_ROWS = 4
_CELLS_SEARCHED = 2000
# Whether a code is so sure a sign of a missing value that it is refused. The others get a notice.
_CODES = {-9999: True, -999: True, -99: False, 999: False, 9999: False}


def read_grid(grid: Grid, source: DataFile, wanted: Wanted) -> Contents:
    file = str(source.file)
    if not any(grid.header):
        raise InputError("The file is empty.", Place(file))
    positions = _positions(grid.header, wanted, Place(file, grid.header_line))
    is_data, notices = data_rows(grid, file, wanted.is_sequence and not source.on)
    table = _Table(grid, is_data, source)
    table.refuse_dashes()
    table.refuse_totals()
    layout = (
        f"{file}: {grid.form}; the header on line {grid.header_line}; {len(table.lines):,} "
        f"row{'s' * (len(table.lines) > 1)} on lines {table.lines[0]:,} to {table.lines[-1]:,}"
    )
    columns: dict[str, Column] = {name: _Column(table, position) for name, position in positions.items()}
    return Contents(columns, tuple(notices), is_table=True, layouts=(layout,))


def _positions(header: Sequence[str], wanted: Wanted, place: Place) -> dict[str, int]:
    if all(is_number(cell) for cell in header if cell):
        raise InputError("The first row holds numbers. Add a header row that names the columns.", place)
    positions: dict[str, int] = {}
    for position, name in enumerate(map(tidy, header)):
        if name and positions.setdefault(name, position) != position and is_wanted(name, wanted):
            raise InputError(
                f"Columns {positions[name] + 1} and {position + 1} are both named `{name}`.", place
            )
    return positions


class _Table:
    def __init__(self, grid: Grid, is_data: NDArray[np.bool_], source: DataFile) -> None:
        self.grid, self.source, self._last = grid, source, last_of(is_data)
        self._is_data = is_data
        self._is_whole = bool(is_data[: self._last].all())
        self.lines = grid.lines[: self._last + 1] if self._is_whole else grid.lines[is_data]

    def cells(self, position: int) -> Cells:
        texts = self.grid.column(position)
        texts = texts[: self._last + 1] if self._is_whole else keep(texts, self._is_data)
        return Cells(texts, self.source.missing)

    def place(self, row: int) -> Place:
        return Place(str(self.source.file), int(self.lines[row]))

    def row(self, row: int) -> Sequence[str]:
        return self.grid.row(int(self.grid.lines.searchsorted(self.lines[row])))

    @cached_property
    def marks(self) -> set[Mark]:
        """The decimal marks that the first rows show. A sheet's numbers have a point, whatever was typed."""
        count = min(len(self.lines), max(_CELLS_SEARCHED // len(self.grid.header), 2))
        shown = set()
        for column in zip(*map(self.row, range(count)), strict=False):
            marks = shared_marks(set(column) - MISSING_NUMBER)
            shown |= marks if len(marks) == 1 else set()
        return shown if self.grid.separator else shown - {"."}

    def _label(self, row: int) -> tuple[int, str]:
        """The first cell of a row that is text, and its position."""
        texts = (each for each in enumerate(self.row(row)) if each[1] not in MISSING_NUMBER)
        return next(((i, cell) for i, cell in texts if not is_number(cell)), (0, ""))

    @cached_property
    def _summaries(self) -> list[tuple[int, bool]]:
        """Rows at either end that are called `Mean` or the like, or an unnamed last one, and which it is."""
        first = next(position for position, header in enumerate(self.grid.header) if header)
        found = []
        for row in (-1, 0):
            position, label = self._label(row)
            if not (is_named := bool(label and _SUMMARY.fullmatch(label))):
                position, label = first, self.row(row)[first]
                if row == 0 or (label and self._is_data[self._last - 1]):
                    continue
            if self._is_unique(position, label):
                found.append((row, is_named))
        return found

    def _is_unique(self, position: int, label: str) -> bool:
        return bool(equals(self.cells(position).cells, to_texts([label])).sum() == 1)

    def refuse_dashes(self) -> None:
        """A first row of dashes, alone or among units, would pass for missing values or for labels."""
        cells = {position: cell for position, cell in enumerate(self.row(0)) if cell}
        words = {position: cell for position, cell in cells.items() if not _DASHES.fullmatch(cell)}
        if len(words) == len(cells) or any(map(is_number, words.values())):
            return
        if words:
            gaps = MISSING_NUMBER.union(self.source.missing or ())
            units = (position for position, word in words.items() if word not in gaps)
            is_refused = any(self._has_numbers_below(position) for position in units)
        else:
            # Short ones that recur are how the file spells a gap, or a label beside `+`.
            is_refused = any(len(cell) > 2 or self._is_unique(i, cell) for i, cell in cells.items())
        if is_refused:
            raise InputError(
                "This row looks like units or a rule under the header, and would count as data. Delete it "
                "or, if it is data, write `NA` for its dashes.",
                self.place(0),
            )

    def _has_numbers_below(self, position: int) -> bool:
        return Cells(self.cells(position).cells[1:], self.source.missing).are_numbers

    def refuse_totals(self) -> None:
        for row in range(len(self.lines) - 1, max(len(self.lines) - 1 - _LAST_ROWS, 0), -1):
            position, label = self._label(row)
            is_last = row == len(self.lines) - 1
            if (
                _TOTAL.fullmatch(label)
                and (is_last or _SUMMARY.fullmatch(self.row(-1)[position]))
                and self._is_unique(position, label)
            ):
                raise InputError(
                    f"{'The last' if is_last else 'This'} row, `{label}`, would count as data. "
                    "Delete it or, if it is data, rename it or move it up.",
                    self.place(row),
                )

    def refuse_summary(self, name: str, values: NDArray[Any]) -> None:
        for row, is_named in self._summaries:
            which, others = ("last", values[:-1]) if row else ("first", values[1:])
            others = others[np.isfinite(others)]
            if np.count_nonzero(others) < 3 - is_named:
                continue
            rounding = 0.005 if is_named else 0
            for kind, value in [("sum", others.sum()), ("mean", others.mean())][: 1 + is_named]:
                if np.isclose(values[row], value, 1e-9 + rounding / 10, rounding):
                    raise InputError(
                        f"The {which} row holds the {kind} of `{name}`, and would count as data. Delete it "
                        f"or, if it is data, move it {'up' if row else 'down'}.",
                        self.place(row),
                    )


class _Column(Unread):
    _table: _Table
    _position: int

    def __init__(self, table: _Table, position: int) -> None:
        place = Place(str(table.source.file))
        vars(self).update(place=place, lines=table.lines, _table=table, _position=position)

    @cached_property
    def values(self) -> NDArray[Any]:
        cells = self._table.cells(self._position)
        return cells.values(self._interpreter("", needs_numbers=False).mark(cells))

    def _interpreter(self, name: str, needs_numbers: bool) -> Interpreter:
        table = self._table
        return Interpreter(name, self, needs_numbers, table.source, lambda: table.marks, table.grid.separator)

    def read(self, name: str, needs_numbers: bool, source: DataFile | None) -> tuple[Column, list[str]]:
        table, interpreter = self._table, self._interpreter(name, needs_numbers)
        cells = table.cells(self._position)
        if (values := cells.typed(interpreter.settled_mark(cells, lambda row: row))) is None:
            self._refuse_second_header(cells)
            values = interpreter.from_cells(cells)
            if needs_numbers and values.dtype == object and len(values) > 2:
                self._refuse_units(name, cells)
            interpreter.notices += self._totals(name, cells)
        elif values.dtype.kind == "f" and not needs_numbers:
            interpreter.notices += self._merged(name, cells, values)
        if values.dtype.kind in "if":
            table.refuse_summary(name, values)
            if table.source.missing != ():
                interpreter.notices += self._codes(name, values)
        return Column(values, self.place, self.lines), interpreter.notices

    def _refuse_second_header(self, cells: Cells) -> None:
        header, (distinct, positions) = self._table.grid.header, cells.encoded
        if len(header) > 1 and header[self._position] in distinct:
            row = int((positions == distinct.index(header[self._position])).argmax())
            if list(filter(None, self._table.row(row))) == list(filter(None, header)):
                raise InputError("This row repeats the header. Delete it.", self._table.place(row))

    def _refuse_units(self, name: str, cells: Cells) -> None:
        first = str(cells.cells[0])
        if first not in MISSING_NUMBER and not re.search(r"\d", first[:2]) and Cells(cells.cells[1:]).marks:
            raise InputError(
                f"`{name}` must be numbers, but its first row holds `{first[:60]}`. If this row gives units, "
                "delete it.",
                self._table.place(0),
            )

    def _totals(self, name: str, cells: Cells) -> list[str]:
        distinct, positions = cells.encoded
        for i, label in enumerate(distinct[:_CELLS_SEARCHED]):
            if _TOTAL.fullmatch(label):
                place = self._table.place(int((positions == i).argmax()))
                remark = f"`{label}` is a label like the others, so its rows are data."
                return [Oddity(f"{place}: in `{name}`, {remark}")]
        return []

    def _merged(self, name: str, cells: Cells, values: NDArray[Any]) -> list[str]:
        """Plots 1.1 and 1.10 are one number. A long column whose values seldom repeat holds no labels."""
        head = values[:_CELLS_SEARCHED]
        if len(head) < len(values) and 2 * len(np.unique(head)) > len(head):
            return []
        spellings, positions = cells.encoded
        numbers = np.empty(len(spellings))
        numbers[positions] = values
        if len(np.unique(numbers, equal_nan=False)) < len(numbers):
            firsts: dict[float, str] = {}
            for i, (number, cell) in enumerate(zip(numbers.tolist(), spellings, strict=True)):
                if (first := firsts.setdefault(number, cell)) != cell:
                    place = self._table.place(int((positions == i).argmax()))
                    advice = "If they are labels, add a letter to each."
                    return [Oddity(f"{place}: in `{name}`, {first} and {cell} are the same number. {advice}")]
        return []

    def _codes(self, name: str, values: NDArray[Any]) -> list[str]:
        """A number such as -999, far from all others, probably stands for a missing value."""
        for code in {np.fmin.reduce(values).item(), np.fmax.reduce(values).item()} & _CODES.keys():
            others = values[(values != code) & np.isfinite(values)]
            if len(others) < 2:
                continue
            gap = abs(others - code).min()
            if gap > np.ptp(others) or (_CODES[code] and others.min() >= 0):
                place = self._table.place(int((values == code).argmax()))
                doubt = (
                    f"{code:g} in `{name}` is far from its other values. If it stands for a missing value, "
                    f"give `missing: [{code:g}]` beside `file`."
                )
                if _CODES[code] and self._table.source.missing is None:
                    raise InputError(f"{doubt} If not, give `missing: []`.", place)
                return [Oddity(f"{place}: {doubt}")]
        return []
