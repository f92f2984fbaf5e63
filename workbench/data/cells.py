"""From the text of a column's cells to truth values, numbers or labels."""

import re
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Mark = Literal[".", ","]

# Missing in any column, and missing only among numbers: `none` and `-` can be labels.
_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_MISSING_NUMBER = _MISSING | {
    "none",
    "missing",
    "n.a.",
    "-nan",
    ".",
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "?",
}
_TRUTH = {"true": 1.0, "false": 0.0}
_MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_GROUPING: dict[Mark, str] = {".": "," + _GAPS, ",": "." + _GAPS}
_NUMBER = {
    mark: re.compile(
        rf"[-+{_MINUS}]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        rf"(?:e[-+{_MINUS}]?\d+)?|inf|infinity)",
        re.ASCII | re.IGNORECASE,
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PYTHON = {mark: str.maketrans(mark + _MINUS, ".-", grouping) for mark, grouping in _GROUPING.items()}
_WHOLE = re.compile(r"[-+]?\d+")
_IDENTIFIER = re.compile(r"0\d+|[-+]?\d{16,}")
_TWO_LETTER_CODE = re.compile("[A-Z]{2}")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


class Cells:
    """A column of stripped text. `missing` replaces the usual spellings of a missing value."""

    def __init__(self, cells: Sequence[str], missing: Collection[str] | None = None) -> None:
        self.cells = cells
        self.missing = missing
        self.distinct = dict.fromkeys(cells)
        self.present = self._without(_MISSING_NUMBER)
        self.marks: list[Mark] = [
            mark for mark, pattern in _NUMBER.items() if all(map(pattern.fullmatch, self.present))
        ]

    def _without(self, usual: frozenset[str]) -> list[str]:
        if self.missing is None:
            return [cell for cell in self.distinct if cell.lower() not in usual]
        return [cell for cell in self.distinct if cell and cell not in self.missing]

    def ambiguous_cell(self) -> str | None:
        """A cell such as `1,234`, if the whole column reads with either decimal mark."""
        if len(self.marks) < 2:
            return None
        return next((cell for cell in self.present if "," in cell or "." in cell), None)

    def values(self, mark: Mark | None) -> NDArray[Any]:
        """The column as numbers if all of it reads so with this decimal mark, else as truths or labels."""
        if mark is not None and mark in self.marks:
            return self._numbers(mark)
        if self.present and all(cell.lower() in _TRUTH for cell in self.present):
            return self._spread([_TRUTH[cell.lower()] for cell in self.present], np.bool_)
        return self._labels()

    def _numbers(self, mark: Mark) -> NDArray[Any]:
        # One long string is translated many times faster than its pieces.
        plain = "\n".join(self.present).translate(_TO_PYTHON[mark]).splitlines()
        whole = all(map(_WHOLE.fullmatch, plain))
        # As numbers, 007 would lose its zeros and a long serial number its last digits.
        if whole and any(map(_IDENTIFIER.fullmatch, plain)):
            return self._labels()
        return self._spread(list(map(float, plain)), np.int64 if whole else np.float64)

    def _spread(self, numbers: list[float], dtype: type) -> NDArray[Any]:
        """From a number for each spelling that is present to one for each cell."""
        if len(numbers) < len(self.cells):
            number_of = dict(zip(self.present, numbers, strict=True))
            numbers = [number_of.get(cell, np.nan) for cell in self.cells]
        return np.array(numbers, dtype if len(self.present) == len(self.distinct) else np.float64)

    def _labels(self) -> NDArray[Any]:
        labels = set(self._without(_MISSING))
        # Among codes of countries or continents, NA is one more.
        if self.missing is None and len(labels) > 1 and all(map(_TWO_LETTER_CODE.fullmatch, labels)):
            labels.add("NA")
        return np.array([cell if cell in labels else None for cell in self.cells], dtype=object)
