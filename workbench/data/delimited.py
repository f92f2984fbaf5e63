"""CSV and TSV files, whatever their separator."""

import re
from functools import reduce
from itertools import islice, pairwise
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cython_kernels.delimited import Form, Rows
from workbench import limits
from workbench.data.columns import Wanted
from workbench.data.grids import Grid, PlainNumbers
from workbench.data.headers import SEARCHED_ROWS, find_header
from workbench.data.spellings import MISSING_NUMBER, Mark, is_number
from workbench.data.texts import Texts, from_buffers, in_threads
from workbench.errors import InputError, Place
from workbench.files import to_utf8
from workbench.limits import MEGABYTE

# The comma is last so that it loses a tie: in a file of one column, it is a decimal comma.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_LINE_END = re.compile(rb"\r\n?|\n")
_GLANCE = 10
_BLOCK_BYTES = 2 * MEGABYTE
_SURELY_FITS = 100 * MEGABYTE
_ROW_COST = 40  # bytes, with one column of numbers


def read_delimited(content: bytes, file: str, wanted: Wanted) -> Grid:
    text, encoding = to_utf8(content, file)
    ends = islice(_LINE_END.finditer(text, 0, _BLOCK_BYTES), SEARCHED_ROWS - 1)
    starts = [start for start in (0, *(end.end() for end in ends)) if start < len(text)]
    if not starts:
        raise InputError("The file is empty.", Place(file))
    candidates = {separator: _first_rows(text, starts, separator) for separator in _SEPARATORS}
    headers = {separator: find_header(rows, wanted) for separator, rows in candidates.items()}
    separator = max(headers, key=lambda separator: headers[separator][0])
    above = headers[separator][1]
    header = _rows(text, starts[above], starts[above] + 1, separator)
    _refuse_unread(header, text, starts[above], starts[above] + 1, Place(file, above + 1 + header.height))
    if len(text) > _SURELY_FITS:
        needed = _ROW_COST * max(text.count(b"\n"), text.count(b"\r")) + 4 * text.count(separator.encode())
        limits.require_memory(needed, f"The rows of {file}", "Use fewer rows.")
    body = _Body(*_blocks(text, starts[above] + header.end, separator, file, above + header.height + 1))
    names = _cells(header, 0)
    form = encoding + f", {_SEPARATORS[separator]} between cells" * (len(names) > 1)
    lines, widths, reaches = body.figures
    separator = separator if len(names) > 1 else ","
    return Grid(
        names, above + 1, body.row, body.column, lines, widths, reaches, form, separator, body.plain_numbers
    )


class _Body:
    """The blocks of rows under the header. Each is read by a thread."""

    def __init__(self, blocks: list[Rows], lines: list[int]) -> None:
        self._blocks = blocks
        self._firsts = np.cumsum([0, *(block.count for block in blocks)])
        self._spans = [slice(*span) for span in pairwise(self._firsts)]
        self.figures = np.empty((3, self._firsts[-1]), np.int32)
        in_threads(lambda i: blocks[i].measure(lines[i], self.figures[:, self._spans[i]]), range(len(blocks)))

    def row(self, position: int) -> list[str]:
        block = int(self._firsts.searchsorted(position, "right")) - 1
        return _cells(self._blocks[block], position - self._firsts[block])

    def column(self, position: int) -> Texts:
        return pa.chunked_array(in_threads(lambda rows: _column(rows, position), self._blocks), pa.string())

    def plain_numbers(self, position: int, is_data: NDArray[np.bool_]) -> PlainNumbers | None:
        first = int(is_data.argmax())
        head = {
            self.row(int(row))[position] for row in np.flatnonzero(is_data[first : first + _GLANCE]) + first
        }
        if not all(map(is_number, head - MISSING_NUMBER)):
            return None
        mark: Mark = "," if "," in "".join(head) else "."
        values = np.empty(len(is_data))

        def read(i: int) -> int:
            rows, span = self._blocks[i], self._spans[i]
            forms = np.empty(rows.count, np.uint8)
            rows.numbers(position, ord(mark), values[span], forms)
            forms *= is_data[span]
            found = int(np.bitwise_or.reduce(forms))
            if found & Form.OTHER:
                others = _column(rows, position, np.flatnonzero(forms == Form.OTHER))
                if MISSING_NUMBER.issuperset(others.unique().to_pylist()):
                    return found & ~Form.OTHER | Form.EMPTY
            return found

        forms = reduce(or_, in_threads(read, range(len(self._blocks))))
        if forms & Form.OTHER:
            return None
        values = values if is_data.all() else values[is_data]
        doubt = mark if forms & (Form.GROUPED | Form.FRACTION) == Form.GROUPED else None
        return PlainNumbers(values.astype(np.int64) if forms == Form.WHOLE else values, doubt)


def _rows(text: bytes, start: int, stop: int, separator: str) -> Rows:
    return Rows(memoryview(text)[start : stop + limits.ROW_BYTES], stop - start, ord(separator))


def _cells(rows: Rows, position: int) -> list[str]:
    return [cell.decode(errors="replace").strip() for cell in rows.cells(position)]


def _column(rows: Rows, position: int, chosen: NDArray[np.intp] | None = None) -> pa.StringArray:
    offsets, data = rows.column(position, chosen)
    cells = from_buffers(offsets, data)
    return cells if data.max(initial=0) < 128 else pc.utf8_trim_whitespace(cells)


def _first_rows(text: bytes, starts: list[int], separator: str) -> list[list[str]]:
    """The row that would begin on each line. A title need not be valid CSV."""
    found = (_rows(text, start, start + 1, separator) for start in starts)
    return [_cells(rows, 0) if rows.count else [] for rows in found]


def _blocks(text: bytes, start: int, separator: str, file: str, line: int) -> tuple[list[Rows], list[int]]:
    """The rows from byte `start` on, in blocks, and the line on which each block begins."""

    def next_line(at: int) -> int:
        end = _LINE_END.search(text, at, at + limits.ROW_BYTES)
        return end.end() if end else at

    cuts = map(next_line, range(start + _BLOCK_BYTES, len(text), _BLOCK_BYTES))
    spans = list(pairwise(sorted({start, *cuts, len(text)})))
    guesses = in_threads(lambda span: _rows(text, *span, separator), spans)
    blocks, lines = [], []
    for (begin, stop), block in zip(spans, guesses, strict=True):
        if start >= stop:
            continue
        # A cut inside a row shows only once the block before it has been read.
        if start != begin:
            block = _rows(text, start, stop, separator)
        _refuse_unread(block, text, start, stop, Place(file, line + block.height))
        blocks.append(block)
        lines.append(line)
        start, line = start + block.end, line + block.height
    return blocks, lines


def _refuse_unread(rows: Rows, text: bytes, start: int, stop: int, place: Place) -> None:
    if rows.has_bad_quote:
        raise InputError("A quote in this row is not closed, or text follows its closing quote.", place)
    if start + rows.end == stop + limits.ROW_BYTES < len(text):
        cause = f"A row is longer than the limit of {limits.ROW_BYTES // MEGABYTE} MB."
        raise InputError(cause, Place(place.file))
