"""CSV and TSV files, whatever their separator. Python's reader finds the header, and Arrow's the rest."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from workbench import limits
from workbench.data.columns import Wanted
from workbench.data.grids import Grid
from workbench.data.headers import SEARCHED_ROWS, find_header, is_wanted
from workbench.data.sources import require_cells
from workbench.data.texts import (
    Texts,
    keep,
    lengths,
    occurring,
    stripped,
    take,
    to_numpy,
    to_texts,
    without_nulls,
)
from workbench.errors import InputError, Place
from workbench.files import to_utf8
from workbench.limits import MEGABYTE

# The comma is last so that it loses a tie: in a file of one column, it is a decimal comma.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_LINE_END = r"\r\n?|\n"
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_SURELY_FEW = 10**9  # bytes times columns


def read_delimited(content: bytes, file: str, wanted: Wanted) -> Grid:
    text, encoding = to_utf8(content, file)
    # Text that was given Windows' line ends twice.
    if text.find(b"\r\r\n", 0, limits.ROW_BYTES) >= 0 and text.count(b"\r\r\n") == text.count(b"\n"):
        text = text.replace(b"\r\r\n", b"\n")
    lines = [line[0] for line in islice(_LINE.finditer(text, 0, 2 * limits.ROW_BYTES), 2 * SEARCHED_ROWS)]
    head = [line.decode(errors="replace") for line in lines]
    # The separators that do not occur all give the same reading, as one column.
    absent = [each for each in _SEPARATORS if each not in "".join(head)]
    headers = {
        each: find_header(_first_rows(head, each), wanted) for each in _SEPARATORS if each not in absent[1:]
    }
    separator = max(headers, key=lambda separator: headers[separator][0])
    start = headers[separator][1]
    if not any(headers[separator][0][:1]):
        _refuse_spaces(head, file, wanted)
    rows = _rows(head, separator, start, file)
    above, header = next(rows, (0, ()))
    if not any(header):
        raise InputError("The file is empty.", Place(file))
    if len(header) > limits.CSV_COLUMNS:
        cause = f"The header is past the limit of {limits.CSV_COLUMNS:,} columns. Use a .npz file."
        raise InputError(cause, Place(file, start + 1))
    width = max(position + 1 for position, name in enumerate(header) if name)
    count = len(header)
    # The header and the rows may differ in their trailing separators.
    with suppress(InputError):
        count = max(width, min(len(next(rows, (0, header))[1]), count + 1))
    body = _Body(text, sum(map(len, lines[:above])), separator, count, Place(file, above + 1))
    form = encoding + f", {_SEPARATORS[separator]} between cells" * (len(header) > 1)
    shown = separator if len(header) > 1 else ","
    grid = Grid(header, start + 1, body.row, body.column, body.lines, body.widths, body.reaches, form, shown)
    # Between commas, one cell too many may come of a decimal comma, unless the first is quoted as R does it.
    is_sure = separator != "," or "".join(head[above:]).lstrip().startswith('"')
    if is_sure and count > len(header) and body.starts_with_names():
        notice = f"{file}:{start + 1}: the rows have one cell more than the header. The first is their name."
        return replace(grid, header=("", *header), notices=(notice,))
    return grid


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


class _Body:
    """The rows from byte `begin` on, in `count` columns. `place` is the first of them."""

    def __init__(self, text: bytes, begin: int, separator: str, count: int, place: Place) -> None:
        # Even an empty line takes room in each column.
        if len(text) * count > _SURELY_FEW or len(text) > limits.DATA_CELLS:
            require_cells(count * max(text.count(b"\n"), text.count(b"\r")), place.file)
        has_quotes = text.find(b'"', begin) >= 0
        body = _requoted(text, begin, separator, place) if has_quotes else memoryview(text)[begin:]
        columns, odd = _split(body, separator, count, has_quotes, place)
        is_regular = np.ones(len(columns[0]) + len(odd), bool)
        is_regular[list(odd)] = False
        self.lines = np.arange(len(is_regular), dtype=np.int32) + (place.line or 0)
        if has_quotes:
            self.lines[1:] += _inner_lines(columns, odd, is_regular)[:-1].cumsum(dtype=np.int32)
        # Empty quotes are how a table of one column spells an empty cell, as against an empty line.
        is_quoted_gap = np.False_
        if count == 1:
            is_quoted_gap = (lengths(columns[0]) == 0) & to_numpy(columns[0].is_valid(), bool)
            columns = [without_nulls(columns[0])]
        self._columns, self._stripped = columns, set[int]()
        self.widths = np.full(len(is_regular), count, np.int32)
        self.reaches = np.maximum(self._reaches(), is_quoted_gap)
        if odd:
            self._insert(odd, is_regular, separator, place.file)

    def column(self, position: int) -> Texts:
        if position not in self._stripped:
            self._columns[position] = stripped(self._columns[position])
            self._stripped.add(position)
        return self._columns[position]

    def row(self, position: int) -> list[str]:
        return [str(column[position]).strip() for column in self._columns]

    def starts_with_names(self) -> bool:
        """Whether each row that is not empty is full, and has a first cell of its own."""
        is_filled = self.reaches > 0
        is_full = bool((self.reaches[is_filled] == len(self._columns)).all())
        return is_full and len(keep(self.column(0), is_filled).unique()) == is_filled.sum()

    def _reaches(self) -> NDArray[np.int32]:
        reaches = np.zeros(len(self._columns[0]), np.int32)
        for position in reversed(range(len(self._columns))):
            if reaches.all():
                break
            np.maximum(reaches, (lengths(self.column(position)) > 0) * np.int32(position + 1), out=reaches)
        return reaches

    def _insert(self, odd: dict[int, str], is_regular: NDArray[np.bool_], separator: str, file: str) -> None:
        """Puts the rows with another number of cells in their places, cut or padded."""
        rows = [next(_rows(_lines(text.encode()), separator, 0, file), (0, ()))[1] for text in odd.values()]
        order = np.argsort(np.append(np.flatnonzero(is_regular), list(odd)), kind="stable")
        for i, column in enumerate(self._columns):
            added = to_texts([row[i] if i < len(row) else "" for row in rows])
            self._columns[i] = take(pa.chunked_array(column.chunks + added.chunks), order)
        reaches = [max((i + 1 for i, cell in enumerate(row) if cell), default=0) for row in rows]
        self.reaches = np.append(self.reaches, np.array(reaches, np.int32))[order]
        self.widths[list(odd)] = list(map(len, rows))


def _requoted(text: bytes, begin: int, separator: str, place: Place) -> memoryview:
    """The rows, quoted as Arrow expects."""
    codes = np.frombuffer(text, np.uint8, offset=begin - 1)
    quotes = np.flatnonzero(codes == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'{separator}\r\n"'.encode()))
    neighbours = codes.take(quotes[::2] - 1), codes.take(quotes[1::2] + 1, mode="clip")
    if len(quotes) % 2 == 0 and all(is_edge.take(each).all() for each in neighbours):
        return memoryview(text)[begin:]
    body, edge = text[begin - 1 :], rf"[{separator}\r\n]"
    # To Arrow, a quote after a space is text.
    if b' "' in body:
        body = re.sub(f'({edge}) *({_QUOTED}|")'.encode(), rb"\1\2", body)
    # Arrow lets an unclosed quote swallow the rows after it. Python's reader names the row.
    if not re.fullmatch(rf'(?:[^"]++|(?<={edge}){_QUOTED} *+(?={edge}|\Z)|(?<!{edge})")*+'.encode(), body):
        for _ in _rows(_lines(text), separator, (place.line or 1) - 1, place.file):
            pass
    return memoryview(body)[1:]


def _split(
    body: memoryview, separator: str, count: int, has_quotes: bool, place: Place
) -> tuple[list[Texts], dict[int, str]]:
    """The rows of `count` cells as columns, and the text of the other rows by their positions."""
    if not body:
        return [to_texts([])] * count, {}
    names = [str(position) for position in range(count)]
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    # Threads cannot number an odd row, so they give up at the first.
    for is_threaded in (True, False) if len(body) > limits.ROW_BYTES else (False,):
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.py_buffer(body),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=is_threaded, block_size=limits.ROW_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=None if is_threaded else set_aside,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=count == 1,
                    quoted_strings_can_be_null=False,
                ),
            ).columns, odd
    raise InputError(
        f"A row is longer than the limit of {limits.ROW_BYTES // MEGABYTE} MB.", Place(place.file)
    )


def _inner_lines(
    columns: list[Texts], odd: dict[int, str], is_regular: NDArray[np.bool_]
) -> NDArray[np.int32]:
    """How many line ends each row has inside its cells."""
    counts = np.zeros(len(is_regular), np.int32)
    counts[list(odd)] = [len(re.findall(_LINE_END, text)) for text in odd.values()]
    for column in columns:
        if occurring(column, "\r\n"):
            counts[is_regular] += to_numpy(
                pc.count_substring_regex(without_nulls(column), _LINE_END), np.int32
            )
    return counts


def _lines(text: bytes) -> list[str]:
    return [line.decode() for line in text.splitlines(keepends=True)]


def _first_rows(lines: Sequence[str], separator: str) -> list[tuple[str, ...]]:
    """The row that would begin on each line. A title need not be valid CSV."""
    rows: list[tuple[str, ...]] = []
    count = min(len(lines), SEARCHED_ROWS)
    while len(rows) < count:
        try:
            for end, row in _rows(lines, separator, len(rows), ""):
                rows.append(row)
                if len(rows) == count or len(rows) < end:  # the next begins inside this one
                    break
        except InputError:
            rows.append(())
    return rows


def _rows(
    lines: Sequence[str], separator: str, start: int, file: str
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row after the first `start` lines, with the line on which it ends."""
    after_quote = re.compile(rf'" +(?=[{separator}]|$)')
    text = (after_quote.sub('"', line.rstrip("\r\n")) + "\n" for line in islice(lines, start, None))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for row in reader:
            yield start + reader.line_num, tuple(map(str.strip, row))
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"A quote in this row is not closed, or a cell is too long ({error}).", Place(file, number)
        ) from None
