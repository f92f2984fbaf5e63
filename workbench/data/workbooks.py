"""The sheets of an xlsx file, as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import takewhile
from typing import Any

import numpy as np
from openpyxl import load_workbook
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from workbench import limits
from workbench.data.arrays import cell_text
from workbench.data.columns import Wanted
from workbench.data.grids import Grid
from workbench.data.headers import SEARCHED_ROWS, find_header
from workbench.data.sources import DataFile
from workbench.data.texts import to_texts
from workbench.errors import InputError, Place
from workbench.quiet import ignoring_warnings

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")

type _Row = dict[int, str]
"""The cells that are filled, by their positions from 0."""


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Any) -> dict[str, Any]:
        """A formula that no spreadsheet has computed has no result, and must not pass for a missing value."""
        cell: dict[str, Any] = super().parse_cell(element)
        if cell["value"] is None and cell["data_type"] == "n" and element.find(FORMULA_TAG) is not None:
            cell["value"] = f"={element.findtext(FORMULA_TAG)}"
        return cell


@dataclass(frozen=True)
class _Sheet:
    """openpyxl's own sheets leave out what is merged or hidden, or make an object of each empty cell.

    So this uses its private parser, and pyproject.toml holds its version. calamine is quicker, but shows
    neither hidden rows nor formulas that have no result.
    """

    sheet: Any
    source: DataFile

    def parser(self) -> _Parser:
        book = self.sheet.parent
        formats = book._date_formats, book._timedelta_formats
        return _Parser(self.sheet._get_source(), self.sheet._shared_strings, True, book.epoch, *formats)

    def rows(self, parser: _Parser) -> Iterator[tuple[int, _Row]]:
        for line, cells in parser.parse():
            yield line, {c["column"] - 1: text for c in cells if (text := self._text(c["value"]))}

    def head(self) -> list[list[str]]:
        rows = dict(takewhile(lambda row: row[0] <= SEARCHED_ROWS, self.rows(self.parser())))
        return [_dense(rows.get(line, {})) for line in range(1, max(rows, default=0) + 1)]

    def _text(self, value: Any) -> str:
        text = (cell_text(value) or ("" if value in (None, "") else str(value))).strip()
        if not isinstance(value, float):
            return text
        # Only text in a cell can be in doubt, so a number is spelled in a way that is not.
        return (text + "0" * bool(_LIKE_THOUSANDS.fullmatch(text))).replace(".", self.source.decimal or ".")


def read_workbook(content: bytes, source: DataFile, wanted: Wanted) -> Grid:
    file = str(source.file)
    with ignoring_warnings():
        book = load_workbook(BytesIO(content), read_only=True, keep_links=False)
        sheets = {sheet.title: _Sheet(sheet, source) for sheet in book.worksheets}
        shown = [name for name, each in sheets.items() if each.sheet.sheet_state == "visible"]
        names = shown if source.sheet is None else [_named(list(sheets), source.sheet, file)]
        heads = {name: sheets[name].head() for name in names}
        headers = {name: find_header(rows, wanted) for name, rows in heads.items()}
        # Sheets are ranked by the names that they hold, and the first wins a tie.
        chosen = max(headers, key=lambda name: headers[name][0][:2])
        parser = sheets[chosen].parser()
        rows = {line: row for line, row in sheets[chosen].rows(parser) if row}
    notices = []
    if sum(any(map(any, head)) for head in heads.values()) > 1:
        notices.append(f"{file}: the sheet `{chosen}` is read. `sheet:` chooses another.")
    header_line, last = headers[chosen][1] + 1, max(rows, default=0)
    header = _dense(rows.get(header_line, {}))
    width = len(header)
    if last > limits.SHEET_ROWS or last * width > limits.DATA_CELLS:
        cause = f"The sheet is past the limit of {limits.SHEET_ROWS:,} rows or {limits.DATA_CELLS:,} cells."
        raise InputError(cause, Place(file))
    notices += _fill_merged(rows, parser, header_line, file)
    lines = range(header_line + 1, last + 1)
    hidden = [n for n in lines if parser.row_dimensions.get(str(n), {}).get("hidden") in ("1", "true")]
    if hidden:
        notices.append(f"{file}:{hidden[0]}: hidden rows, of which there are {len(hidden):,}, are read too.")
    body = [rows.get(line, {}) for line in lines]
    return Grid(
        header,
        header_line,
        lambda position: _dense(body[position], width),
        lambda position: to_texts([row.get(position, "") for row in body]),
        np.array(lines, np.int32),
        np.full(len(body), width, np.int32),
        # A remark to the right of the table makes no row of it.
        np.array([max(filter(width.__gt__, row), default=-1) + 1 for row in body], np.int32),
        f"the sheet `{chosen}`",
        notices=tuple(notices),
    )


def _dense(row: _Row, width: int = 0) -> list[str]:
    return [row.get(position, "") for position in range(width or max(row, default=-1) + 1)]


def _named(names: list[str], sheet: str, file: str) -> str:
    for name in names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    raise InputError(f"There is no sheet `{sheet}`. The sheets are {', '.join(names)}.", Place(file))


def _fill_merged(rows: dict[int, _Row], parser: _Parser, header_line: int, file: str) -> list[str]:
    """A cell that is merged down a column holds for each of its rows."""
    merged = [each for each in getattr(parser.merged_cells, "mergeCell", ()) if each.min_row > header_line]
    tall = [each for each in merged if each.max_row > each.min_row and each.min_col == each.max_col]
    last = max(rows, default=0)
    if sum(min(each.max_row, last) - each.min_row for each in tall) > last * len(rows.get(header_line, ())):
        raise InputError("Merged cells overlap, so the workbook is damaged.", Place(file))
    for each in tall:
        position = each.min_col - 1
        if text := rows.get(each.min_row, {}).get(position):
            for line in filter(rows.__contains__, range(each.min_row, min(each.max_row, last) + 1)):
                rows[line][position] = text
    first = min((each.min_row for each in tall), default=None)
    return [f"{file}:{first}: a merged cell counts in each of its rows."] if tall else []
