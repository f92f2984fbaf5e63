"""CSV and TSV files, whatever their separator."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cython_kernels.text.rows import Ending, Rows
from workbench import limits
from workbench.data.columns import Wanted
from workbench.data.grids import Grid
from workbench.data.headers import SEARCHED_ROWS, find_header, is_wanted
from workbench.data.sources import require_cells
from workbench.errors import InputError, Place
from workbench.files import to_utf8

# The comma is last so that it loses a tie: in a file of one column, it is a decimal comma.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_HEAD = re.compile(rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){,%d}" % (2 * SEARCHED_ROWS))
_BEST_OF_ONE_COLUMN = (1, 1, 1)


def read_delimited(content: bytes, file: str, wanted: Wanted) -> Grid:
    text, encoding = to_utf8(content, file)
    # Text that was given Windows' line ends twice.
    if b"\r" in text and b"\r\r\n" in text[: limits.ROW_BYTES] and text.count(b"\r\r\n") == text.count(b"\n"):
        text = text.replace(b"\r\r\n", b"\n")
    head = next(_HEAD.finditer(text, 0, 2 * limits.ROW_BYTES))[0].splitlines(keepends=True)
    separator, start = _find_layout(head, file, wanted)
    top = _rows_from(head, start, separator)
    if not top:
        _require_whole(top, file)
    if not top or not any(header := top.row(0)):
        raise InputError("The file is empty.", Place(file))
    if len(header) > limits.CSV_COLUMNS:
        cause = f"The header is past the limit of {limits.CSV_COLUMNS:,} columns. Use a .npz file."
        raise InputError(cause, Place(file, start + 1))
    width = max(position + 1 for position, name in enumerate(header) if name)
    # The header and the rows may differ in their trailing separators.
    count = max(width, min(int(top.widths[:2][-1]), len(header) + 1))
    above = int(top.lines[1]) - 1
    body = _body(text, sum(map(len, head[:above])), separator, count, Place(file, above + 1))
    grid = Grid(
        header,
        start + 1,
        lambda position: (body.row(position) + [""] * count)[:count],
        body.column,
        body.lines[:-1],
        body.widths,
        body.reaches,
        encoding + f", {_SEPARATORS[separator]} between cells" * (len(header) > 1),
        separator if len(header) > 1 else ",",
    )
    # Between commas, one cell too many may come of a decimal comma, unless the first is quoted as R does it.
    is_sure = separator != "," or b"".join(head[above:]).lstrip().startswith(b'"')
    if is_sure and count > len(header) and _starts_with_names(body, count):
        notice = f"{file}:{start + 1}: the rows have one cell more than the header. The first is their name."
        return replace(grid, header=("", *header), notices=(notice,))
    return grid


def _find_layout(head: Sequence[bytes], file: str, wanted: Wanted) -> tuple[str, int]:
    """The separator, and the number of lines above the header."""
    text = b"".join(head)
    absent = [each for each in _SEPARATORS if each.encode() not in text]
    found = {each: find_header(_first_rows(head, each), wanted) for each in _SEPARATORS if each not in absent}
    # The separators that do not occur all give the same reading, as one column.
    if absent and not any(score > _BEST_OF_ONE_COLUMN for score, _ in found.values()):
        found[absent[0]] = find_header(_first_rows(head, absent[0]), wanted)
    separator = max((each for each in _SEPARATORS if each in found), key=lambda each: found[each][0])
    score, start = found[separator]
    if not any(score[:1]):
        _refuse_spaces([line.decode(errors="replace") for line in head], file, wanted)
    return separator, start


def _refuse_spaces(head: Sequence[str], file: str, wanted: Wanted) -> None:
    """Spaces also stand in labels and between thousands, so they cannot be trusted to part cells."""
    rows = [line.replace('"', "").split() for line in head if line.strip()]
    if len(rows) > 1 and not any(mark in head[0].strip() for mark in _SEPARATORS):
        is_table = len(rows[0]) > 1 and all(
            0 <= len(row) - len(rows[0]) <= 1 for row in rows[:-1] + rows[1:2]
        )
        if is_table and any(is_wanted(word, wanted) for word in rows[0]):
            cause = "The cells seem to have spaces between them. Save the table with commas or tabs."
            raise InputError(cause, Place(file, 1))


def _rows_from(head: Sequence[bytes], start: int, separator: str) -> Rows:
    return Rows(b"".join(head[start:]), 0, start + 1, separator, limits.ROW_BYTES)


def _first_rows(head: Sequence[bytes], separator: str) -> list[list[str]]:
    """The row that would begin on each line. A title need not be valid CSV."""
    rows: list[list[str]] = []
    count = min(len(head), SEARCHED_ROWS)
    while len(rows) < count:
        found = _rows_from(head, len(rows), separator)
        for position, following in enumerate(found.lines[1 : count - len(rows) + 1].tolist()):
            rows.append(found.row(position))
            if following > len(rows) + 1:  # the next line is inside this row
                break
        if not found:
            rows.append([])
    return rows


def _body(text: bytes, begin: int, separator: str, count: int, place: Place) -> Rows:
    """The rows from byte `begin` on, for `count` columns. `place` is the first of them."""
    if len(text) > limits.DATA_CELLS:
        require_cells(text.count(separator.encode()) + max(text.count(b"\n"), text.count(b"\r")), place.file)
    # Empty quotes are how a table of one column spells an empty cell, as against an empty line.
    rows = Rows(text, begin, place.line or 1, separator, limits.ROW_BYTES, counts_quotes=count == 1)
    # Even an empty line takes room in each column.
    require_cells(count * len(rows), place.file)
    _require_whole(rows, place.file)
    return rows


def _require_whole(rows: Rows, file: str) -> None:
    causes = {
        Ending.BAD_QUOTE: "A quote in this row is not closed, or text follows it in its cell.",
        Ending.LONG_ROW: f"A row is longer than the limit of {limits.ROW_BYTES // limits.MEGABYTE} MB.",
    }
    if rows.ending in causes:
        raise InputError(causes[rows.ending], Place(file, int(rows.lines[-1])))


def _starts_with_names(rows: Rows, count: int) -> bool:
    """Whether each row that is not empty is full, and has a first cell of its own."""
    is_filled = rows.reaches > 0
    is_full = bool((rows.reaches[is_filled] == count).all())
    return is_full and len(rows.column(0)[is_filled].encode()[0]) == is_filled.sum()
