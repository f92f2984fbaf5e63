"""CSV and TSV files, whatever their separator."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from workbench.data.columns import Wanted
from workbench.data.headers import SEARCHED_ROWS, find_header
from workbench.data.sources import Contents, DataFile
from workbench.data.tables import Grid, read_grid
from workbench.errors import InputError, Place
from workbench.files import decode

# The comma is last so that it loses a tie: in a file of one column, it is a decimal comma.
_SEPARATORS = "\t;|,"


def read_delimited(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    file = str(source.file)
    lines = decode(content, file).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    headers = {separator: _header(lines, separator, wanted) for separator in _SEPARATORS}
    separator = max(headers, key=lambda separator: headers[separator][0])
    start = headers[separator][1]
    rows, numbers = [], []
    for number, row in _rows(lines, separator, start, file):
        rows.append(row)
        numbers.append(number)
    return read_grid(Grid(rows, numbers), source, wanted)


def _header(lines: list[str], separator: str, wanted: Wanted) -> tuple[tuple[int, ...], int]:
    """The header's merit and the number of lines above it. A title need not be valid CSV."""
    rows, starts = [], []
    for start in range(min(len(lines), SEARCHED_ROWS)):
        with suppress(InputError):
            rows.append(next(_rows(lines, separator, start, ""))[1])
            starts.append(start)
    merit, position = find_header(rows, wanted)
    return merit, starts[position] if starts else 0


def _rows(lines: list[str], separator: str, start: int, file: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row after the first `start` lines, with the line on which it begins."""
    after_quote = re.compile(rf'" +(?=[{separator}]|$)')
    text = (after_quote.sub('"', line) + "\n" for line in islice(lines, start, None))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for row in reader:
            yield number, tuple(map(str.strip, row))
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"A quote in this row is not closed, or a cell is too long ({error}).", Place(file, number)
        ) from None
