"""From the text of a column's cells to truth values, numbers, dates or labels."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cython_kernels.text.texts import Texts
from workbench.data.dates import ISO
from workbench.data.spellings import (
    MISSING,
    MISSING_NUMBER,
    NUMBER,
    TRUTHS,
    Mark,
    is_number,
    plain_number,
    shared_marks,
)

_IDENTIFIER = re.compile(r"0\d+|[-+]?\d{16,}")
_TWO_LETTER_CODE = re.compile("[A-Z]{2}")
_MARK_AMONG_DIGITS = re.compile(r"\d[.,]\d")
_LONGEST_INTEGER = 18
_GLANCE = 100
_IDS = 50_000  # distinct cells in a row, after which a column is taken to have no repeats


class Cells:
    """A column of stripped text. Among labels, words in `missing` replace the usual spellings.

    A million numbers or dates have only a few shapes, such as `-1.00`, so one cell of each is judged.
    """

    def __init__(self, cells: Texts, missing: Collection[str] | None = None) -> None:
        self.cells = cells
        self.missing = missing
        self.keeps_usual = missing is None or (bool(missing) and all(map(is_number, missing)))

    def numbers(self, mark: Mark) -> NDArray[Any] | None:
        """The column as numbers, if all of it reads so with this decimal mark."""
        if mark not in self.marks:
            return None
        present = self._present
        if self._is_whole(mark) and all(
            len(plain_number(cell, mark)) <= _LONGEST_INTEGER for cell in self._examples
        ):
            numbers: NDArray[Any] = present.integers()
        else:
            numbers = present.doubles(mark)
            if len(hard := np.isnan(numbers).nonzero()[0]):
                numbers[hard] = [float(plain_number(cell, mark)) for cell in present[hard].tolist()]
        numbers = self._spread(numbers)
        # The code -999 may be written as -999.0.
        codes = [float(code) for code in self.missing or () if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", code)]
        if codes and (is_code := np.isin(numbers, codes)).any():
            return np.where(is_code, np.nan, numbers)
        return numbers

    @cached_property
    def marks(self) -> list[Mark]:
        """The decimal marks with which all of it is numbers."""
        # Most columns of labels show it in their first cell.
        if self._first and not is_number(self._first):
            return []
        marks = shared_marks(self._examples)
        return [mark for mark in NUMBER if mark in marks]

    @property
    def are_numbers(self) -> bool:
        """Whether some are, and the others are missing."""
        return bool(self.marks and self._examples)

    @cached_property
    def doubtful(self) -> int | None:
        """The row of a cell such as `1,234`, if the whole column reads with either decimal mark."""
        if len(self.marks) < 2:
            return None
        cell = next(filter(_MARK_AMONG_DIGITS.search, self._examples), None)
        return None if cell is None else int(self.cells.equals(cell).argmax())

    def values(self, mark: Mark | None) -> NDArray[Any]:
        """Numbers, truth values or ISO dates if the column is those, or else labels."""
        if (values := self.typed(mark)) is not None:
            return values
        return np.array(self.labels, dtype=object)[self.encoded[1]]

    def typed(self, mark: Mark | None) -> NDArray[Any] | None:
        if mark is not None and mark in self.marks:
            # As numbers, 007 would lose its zeros and a long serial number its last digits.
            has_identifier = self._is_whole(mark) and any(map(_IDENTIFIER.fullmatch, self._examples))
            return None if has_identifier else self.numbers(mark)
        may_be_dates = ISO.fullmatch(self._first) and not self.missing
        if may_be_dates and self._present is self.cells and all(map(ISO.fullmatch, self._examples)):
            distinct, positions = self.encoded
            return np.fromiter(distinct, object, len(distinct))[positions]
        may_be_truths = not self._first or self._first.lower() in TRUTHS
        if may_be_truths and self._examples and all(cell.lower() in TRUTHS for cell in self._examples):
            firsts, positions = self._present.encode()
            truths = [TRUTHS[cell.lower()] for cell in self._present[firsts].tolist()]
            return self._spread(np.take(truths, positions))
        return None

    @cached_property
    def encoded(self) -> tuple[list[str], NDArray[np.int32]]:
        """The distinct cells, and each cell's position among them. A long column of ids is left as it is."""
        cells = self.cells
        if len(cells) > _IDS and len(cells[:_IDS].encode()[0]) == _IDS:
            return cells.tolist(), np.arange(len(cells), dtype=np.int32)
        firsts, positions = cells.encode()
        return cells[firsts].tolist(), positions

    @cached_property
    def labels(self) -> list[str | None]:
        """Each distinct cell as a label, or None if it is missing."""
        distinct = self.encoded[0]
        gaps = {"", *(self.missing or ()), *(MISSING if self.keeps_usual else ())}.intersection(distinct)
        # Among codes of countries or continents, NA is one more.
        may_be_codes = self.keeps_usual and "NA" in gaps and len(distinct) - len(gaps) > 1
        if may_be_codes and all(_TWO_LETTER_CODE.fullmatch(cell) for cell in distinct if cell not in gaps):
            gaps.remove("NA")
        return [None if cell in gaps else cell for cell in distinct] if gaps else list(distinct)

    @cached_property
    def _first(self) -> str:
        """The first of the first few cells that is not missing, or nothing."""
        cells = (self.cells[row] for row in range(min(len(self.cells), _GLANCE)))
        return next((c for c in cells if c not in MISSING_NUMBER and c not in (self.missing or ())), "")

    @cached_property
    def _survey(self) -> tuple[list[str], NDArray[np.bool_] | None]:
        """If the column is numbers: a cell of each shape but the gaps, and which are present, unless all."""
        cells, is_present = self.cells, None
        if self.missing:
            is_present = ~np.logical_or.reduce([cells.equals(code) for code in self.missing])
            cells = cells[is_present]
        firsts, shapes = cells.encode(by_shape=True)
        examples = cells[firsts].tolist()
        if MISSING_NUMBER.isdisjoint(examples):
            return examples, is_present
        is_filled = np.take([cell not in MISSING_NUMBER for cell in examples], shapes)
        if is_present is not None:
            is_present[is_present.nonzero()] = is_filled
        examples = [cell for cell in examples if cell not in MISSING_NUMBER]
        return examples, is_filled if is_present is None else is_present

    @property
    def _examples(self) -> list[str]:
        return self._survey[0]

    @cached_property
    def _present(self) -> Texts:
        return self.cells if (is_present := self._survey[1]) is None else self.cells[is_present]

    def _is_whole(self, mark: Mark) -> bool:
        return set(mark + "eEiI").isdisjoint("".join(self._examples))

    def _spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each cell that is present to one for each cell."""
        if len(values) == len(self.cells):
            return values
        spread = np.full(len(self.cells), np.nan)
        spread[self._survey[1]] = values
        return spread
