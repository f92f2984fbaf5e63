"""CSV and TSV files, whatever their separator."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from workbench import limits
from workbench.data.columns import Wanted
from workbench.data.headers import SEARCHED_ROWS, find_header
from workbench.data.sources import Contents, DataFile
from workbench.data.tables import Grid, read_grid
from workbench.data.texts import POOL, Texts, is_filled, occurring, take, to_numpy, to_texts
from workbench.errors import InputError, Place
from workbench.files import to_utf8

# The comma is last so that it loses a tie: in a file of one column, it is a decimal comma.
_SEPARATORS = "\t;|,"
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


def read_delimited(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    return read_grid(_grid(content, str(source.file), wanted), source, wanted)


def _grid(content: bytes, file: str, wanted: Wanted) -> Grid:
    content = to_utf8(content, file)
    head = [line.decode() for line in islice(BytesIO(content), 2 * SEARCHED_ROWS)]
    headers = {separator: _header(head, separator, wanted) for separator in _SEPARATORS}
    separator = max(headers, key=lambda separator: headers[separator][0])
    start = headers[separator][1]
    rows = _rows(head, separator, start, file)
    above, header = next(rows, (0, ()))
    width = max((position + 1 for position, name in enumerate(header) if name), default=1)
    count = max(len(header), 1)
    # The header and the rows may differ in their trailing separators.
    with suppress(InputError):
        count = max(width, len(next(rows, (0, header))[1]))

    body = _body(content, sum(len(line.encode()) for line in head[:above]), separator, file)
    columns, lines, odd = _split(body, separator, count, above + 1, file)
    misfits = [(line, len(row)) for line, row in odd.items() if len(row) < width and any(row)]
    misfits += [(line, len(row)) for line, row in odd.items() if any(row[len(header) :])]
    misfits += [(line, count) for extra in columns[len(header) :] for line in lines[is_filled(extra)][:1]]
    if misfits:
        line, cells = min(misfits)
        advice = "Leave a missing value empty" if cells < width else "Quote a cell that holds the separator"
        raise InputError(
            f"The header has {width} columns, but this row has {cells}. {advice}, "
            "and delete a line that is not data.",
            Place(file, int(line)),
        )
    if odd:
        lines = np.append(lines, list(odd))
        order = np.argsort(lines, kind="stable")
        lines = lines[order]
        for i, column in enumerate(columns):
            added = to_texts([row[i] if i < len(row) else "" for row in odd.values()])
            columns[i] = take(pa.chunked_array(column.chunks + added.chunks), order)
    return Grid(header, start + 1, columns, lines)


def _body(content: bytes, begin: int, separator: str, file: str) -> memoryview:
    """The rows from byte `begin` to the last line that is not blank, quoted as Arrow expects."""
    end = len(content)
    while end > begin and not content[(last := content.rfind(b"\n", 0, end)) + 1 : end].decode().strip():
        end = max(last, 0)
    if content.find(b'"', begin, end) < 0:
        return memoryview(content)[begin:end]
    body, edge = content[begin - 1 : end], rf"[{separator}\n]"
    # To Arrow, a quote after a space is text.
    if b' "' in body:
        body = re.sub(f'({edge}) *({_QUOTED}|")'.encode(), rb"\1\2", body)
    # Arrow lets an unclosed quote swallow the rows after it. Python's reader names the row.
    if not re.fullmatch(rf'(?:[^"]++|(?<={edge}){_QUOTED} *+(?={edge}|\Z)|(?<!{edge})")*+'.encode(), body):
        for _ in _rows(content.decode().split("\n"), separator, content.count(b"\n", 0, begin), file):
            pass
    return memoryview(body)[1:]


def _split(
    body: memoryview, separator: str, count: int, first_line: int, file: str
) -> tuple[list[Texts], NDArray[np.int64], dict[int, tuple[str, ...]]]:
    """The rows of `count` cells as stripped columns, their lines, and the other rows by their lines."""
    names = [str(position) for position in range(count)]
    if not body:
        return [to_texts([])] * count, np.arange(0), {}
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    try:
        columns = pyarrow.csv.read_csv(
            pa.py_buffer(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=limits.ROW_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            memory_pool=POOL,
        ).columns
    except pa.ArrowInvalid:
        cause = f"A row is longer than the limit of {limits.ROW_BYTES // limits.MEGABYTE} MB."
        raise InputError(cause, Place(file)) from None
    regular = np.ones(len(columns[0]) + len(odd), bool)
    regular[list(odd)] = False
    heights = np.ones(len(regular), np.int64)
    heights[~regular] += np.array([text.count("\n") for text in odd.values()], np.int64)
    for position, column in enumerate(columns):
        if occurring(column, "\n"):
            heights[regular] += to_numpy(pc.count_substring(column, "\n"), np.int32)
        columns[position] = pc.utf8_trim_whitespace(column, memory_pool=POOL)
    lines = heights.cumsum() - heights + first_line
    rows = {int(lines[i]): next(_rows(text.split("\n"), separator, 0, file))[1] for i, text in odd.items()}
    return columns, lines[regular], rows


def _header(lines: Sequence[str], separator: str, wanted: Wanted) -> tuple[tuple[int, ...], int]:
    """The header's merit and the number of lines above it. A title need not be valid CSV."""
    rows, starts = [], []
    for start in range(min(len(lines), SEARCHED_ROWS)):
        with suppress(InputError):
            rows.append(next(_rows(lines, separator, start, ""))[1])
            starts.append(start)
    merit, position = find_header(rows, wanted)
    return merit, starts[position] if starts else 0


def _rows(
    lines: Sequence[str], separator: str, start: int, file: str
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row after the first `start` lines, with the line on which it ends."""
    after_quote = re.compile(rf'" +(?=[{separator}]|$)')
    text = (after_quote.sub('"', line.removesuffix("\n")) + "\n" for line in islice(lines, start, None))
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
