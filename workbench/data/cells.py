"""From the text of a column's cells to truth values, numbers or labels."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.data.spellings import GROUPING, MINUS, MISSING, MISSING_NUMBER, NUMBER, Mark
from workbench.data.texts import POOL, Texts, equals, matches, occurring, to_numpy, to_texts

_MISSING_IN_ANY_CASE = [
    "".join(letters) for word in MISSING_NUMBER for letters in product(*({c, c.upper()} for c in word))
]
_TRUTH = "(?i:true|false)"
_IDENTIFIER = r"0\d+|[-+]?\d{16,}"
_TWO_LETTER_CODE = re.compile("[A-Z]{2}")
# Most columns show in their first cells what they are not.
_GLANCE = 100


class Cells:
    """A column of stripped text. `missing` replaces the usual spellings of a missing value."""

    def __init__(self, cells: Texts, missing: Collection[str] | None = None) -> None:
        self.cells = cells
        self.missing = missing
        absent = pc.is_in(cells, to_texts(_MISSING_IN_ANY_CASE if missing is None else ["", *missing]))
        self.is_present = ~to_numpy(absent, bool)
        self.present = (
            cells if self.is_present.all() else pc.filter(cells, pc.invert(absent), memory_pool=POOL)
        )
        self.signs = occurring(self.present, ".eEiI" + MINUS + GROUPING["."])
        self.readings = {mark: numbers for mark in NUMBER if (numbers := self._read(mark)) is not None}
        self.marks = list(self.readings)

    def ambiguous_cell(self) -> str | None:
        """A cell such as `1,234`, if the whole column reads with either decimal mark."""
        if len(self.marks) < 2 or self.signs.isdisjoint(".,"):
            return None
        return str(self.present[int(matches(self.present, ".*[.,].*").argmax())])

    def values(self, mark: Mark | None) -> NDArray[Any]:
        """The column as numbers if all of it reads so with this decimal mark, else as truths or labels."""
        if mark is not None and mark in self.marks:
            if not self.signs.isdisjoint(mark + "eEiI"):
                return self._spread(self.readings[mark], np.float64)
            # As numbers, 007 would lose its zeros and a long serial number its last digits.
            if not matches(self._plain(mark), _IDENTIFIER).any():
                return self._spread(self.readings[mark], np.int64)
        elif len(self.present) and self._all_match(_TRUTH):
            return self._spread(equals(pc.ascii_lower(self.present), "true"), np.bool_)
        positions = to_numpy(pa.chunked_array([self._encoded.indices]), np.int32)
        return np.array(self.labels, dtype=object).take(positions)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode().combine_chunks()

    @cached_property
    def labels(self) -> list[str | None]:
        """Each distinct cell as a label, or None if it is missing."""
        distinct = self._encoded.dictionary.to_pylist()
        if self.missing is not None:
            labels = set(distinct) - {"", *self.missing}
        else:
            labels = {cell for cell in distinct if cell.lower() not in MISSING}
            # Among codes of countries or continents, NA is one more.
            if len(labels) > 1 and all(map(_TWO_LETTER_CODE.fullmatch, labels)):
                labels.add("NA")
        return [cell if cell in labels else None for cell in distinct]

    def _all_match(self, pattern: str, *, glance: bool = False) -> bool:
        first = bool(matches(self.present[:_GLANCE], pattern).all())
        return first and (glance or bool(matches(self.present, pattern).all()))

    def _read(self, mark: Mark) -> NDArray[np.float64] | None:
        """The cells that are present as numbers, if all are. Arrow checks all but the groups of digits."""
        grouped = not self.signs.isdisjoint(GROUPING[mark])
        if not self._all_match(NUMBER[mark], glance=not grouped):
            return None
        try:
            numbers = to_numpy(self._plain(mark), np.float64)
        except pa.ArrowInvalid:
            return None
        return None if np.isnan(numbers).any() else numbers

    def _plain(self, mark: Mark) -> Texts:
        """The cells that are present, spelled as in Python."""
        plain = self.present
        for old, new in (dict.fromkeys(GROUPING[mark], "") | {mark: ".", MINUS: "-"}).items():
            if old in self.signs and old != new:
                plain = pc.replace_substring(plain, old, new, memory_pool=POOL)
        return plain

    def _spread(self, numbers: NDArray[Any], dtype: type) -> NDArray[Any]:
        """From a number for each cell that is present to one for each cell."""
        if len(numbers) == len(self.cells):
            return numbers.astype(dtype, copy=False)
        spread = np.full(len(self.cells), np.nan)
        spread[self.is_present] = numbers
        return spread
