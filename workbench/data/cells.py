"""From the text of a column's cells to truth values, numbers, dates or labels."""

import re
from collections.abc import Collection
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.data.dates import ISO
from workbench.data.spellings import (
    GROUPING,
    MINUS,
    MISSING,
    MISSING_NUMBER,
    NUMBER,
    TRUTHS,
    Mark,
    is_number,
    shared_marks,
)
from workbench.data.texts import (
    Texts,
    are_times,
    encode,
    equals,
    for_each,
    keep,
    lengths,
    matches,
    occurring,
    to_buffers,
    to_numpy,
    to_texts,
    transform,
)

_IDENTIFIER = r"0\d+|[-+]?\d{16,}"
_TWO_LETTER_CODE = re.compile("[A-Z]{2}")
_NOT_IN_INTEGERS = ".,eEiIaAxX"
# Most columns show in their first cells what they are not.
_GLANCE = 100


@cache
def _usual_gaps() -> Texts:
    return to_texts(list(MISSING_NUMBER))


class Cells:
    """A column of stripped text. Among labels, words in `missing` replace the usual spellings."""

    def __init__(self, cells: Texts, missing: Collection[str] | None = None) -> None:
        self.cells = cells
        self.missing = missing
        self.keeps_usual = missing is None or (bool(missing) and all(map(is_number, missing)))
        self._readings: dict[Mark, NDArray[Any] | None] = {}

    def numbers(self, mark: Mark) -> NDArray[Any] | None:
        """The column as numbers, if all of it reads so with this decimal mark."""
        if mark not in self._head_marks:
            return None
        mark = "." if self._signs.isdisjoint(".,") else mark
        if mark not in self._readings:
            self._readings[mark] = self._read(mark)
        return self._readings[mark]

    @cached_property
    def marks(self) -> list[Mark]:
        return [mark for mark in NUMBER if self.numbers(mark) is not None]

    @property
    def starts_like_thousands(self) -> bool:
        """Whether it is numbers with points and no commas, of which the first would read with either mark."""
        return "," in self._head_marks and self.numbers(".") is not None and self._signs & set(".,") == {"."}

    @property
    def are_numbers(self) -> bool:
        """Whether some are, and the others are missing."""
        return bool(self.marks and len(self._present))

    @cached_property
    def doubtful(self) -> int | None:
        """The row of a cell such as `1,234`, if the whole column reads with either decimal mark."""
        if len(self.marks) < 2 or self._signs.isdisjoint(".,"):
            return None
        return int(matches(self.cells, r".*\d[.,]\d.*").argmax())

    def values(self, mark: Mark | None) -> NDArray[Any]:
        """Numbers, truth values or ISO dates if the column is those, or else labels."""
        if (values := self.typed(mark)) is not None:
            return values
        return np.array(self.labels, dtype=object).take(self.encoded[1])

    def typed(self, mark: Mark | None) -> NDArray[Any] | None:
        if mark is not None and (numbers := self.numbers(mark)) is not None:
            # As numbers, 007 would lose its zeros and a long serial number its last digits.
            is_whole = self._signs.isdisjoint(mark + "eEiI")
            return None if is_whole and any(for_each(_has_identifier, self._present.chunks)) else numbers
        if self._head and ISO.fullmatch(self._head[0]) and not self.missing:
            distinct, positions = self._encoded
            if are_times(distinct):
                return np.fromiter(distinct.to_pylist(), object, len(distinct)).take(positions)
        is_truth = all(cell.lower() in TRUTHS for cell in self._head) and len(self._present)
        if is_truth and matches(self._present, f"(?i:{'|'.join(TRUTHS)})").all():
            return self._spread(matches(self._present, "(?i:true)"))
        return None

    @cached_property
    def encoded(self) -> tuple[list[str], NDArray[np.int32]]:
        """The distinct cells, and each cell's position among them."""
        distinct, positions = self._encoded
        return distinct.to_pylist(), positions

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
    def _encoded(self) -> tuple[Texts, NDArray[np.int32]]:
        return encode(self.cells)

    @cached_property
    def _head(self) -> list[str]:
        """The first cells that are present. Python judges these, since Arrow compiles a pattern each time."""
        head = self.cells[:_GLANCE].to_pylist()
        return [cell for cell in head if cell not in MISSING_NUMBER and cell not in (self.missing or ())]

    @cached_property
    def _head_marks(self) -> set[Mark]:
        return shared_marks(self._head)

    @cached_property
    def _is_present(self) -> NDArray[np.bool_]:
        """Which cells are not missing, if the column is numbers."""
        cells = self.cells
        is_present = np.concatenate([np.empty(0, bool), *for_each(_ends_in_digit, cells.chunks)])
        if not is_present.all():
            is_present[~is_present] = ~equals(keep(cells, ~is_present), _usual_gaps())
        return is_present & ~equals(cells, to_texts(list(self.missing))) if self.missing else is_present

    @cached_property
    def _present(self) -> Texts:
        return self.cells if self._is_present.all() else keep(self.cells, self._is_present)

    @cached_property
    def _signs(self) -> set[str]:
        return occurring(self._present, _NOT_IN_INTEGERS + "+" + MINUS + GROUPING["."])

    def _read(self, mark: Mark) -> NDArray[Any] | None:
        """Arrow checks all but the groups of digits."""
        plain, signs = self._present, self._signs
        if not signs.isdisjoint(GROUPING[mark]) and not matches(plain, NUMBER[mark]).all():
            return None
        for old, new in (dict.fromkeys(GROUPING[mark], "") | dict.fromkeys(MINUS, "-") | {mark: "."}).items():
            if old in signs and old != new:
                plain = transform(plain, partial(pc.replace_substring, pattern=old, replacement=new))
        is_whole = (signs - set(GROUPING[mark])).isdisjoint(_NOT_IN_INTEGERS)
        fits = is_whole and lengths(plain).max(initial=0) < 19
        try:
            numbers = to_numpy(plain, np.int64 if fits and "+" not in signs else np.float64)
        except pa.ArrowInvalid:
            return None
        if not signs.isdisjoint("aA"):
            return None
        numbers = self._spread(numbers.astype(np.int64, copy=False) if fits else numbers)
        # The code -999 may be written as -999.0.
        codes = [float(code) for code in self.missing or () if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", code)]
        return (
            np.where(is_code, np.nan, numbers)
            if codes and (is_code := np.isin(numbers, codes)).any()
            else numbers
        )

    def _spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each cell that is present to one for each cell."""
        if len(values) == len(self.cells):
            return values
        spread = np.full(len(self.cells), np.nan)
        spread[self._is_present] = values
        return spread


def _ends_in_digit(chunk: pa.StringArray) -> NDArray[np.bool_]:
    edges, data = to_buffers(chunk)
    if not len(data):
        return np.zeros(len(chunk), bool)
    return (data.take(edges[1:] - 1) - ord("0") < 10) & (edges[1:] > edges[:-1])


def _has_identifier(chunk: pa.StringArray) -> bool:
    edges, data = to_buffers(chunk)
    sizes = np.diff(edges)
    may = (sizes > 15) | ((sizes > 1) & (data.take(edges[:-1]) == ord("0")))
    return bool(may.any() and matches(keep(pa.chunked_array([chunk]), may), _IDENTIFIER).any())
