"""What the text in a column that the model uses stands for. A choice gets a notice, and a doubt an error."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from workbench.data.arrays import factorise
from workbench.data.columns import Column, Wanted
from workbench.data.dates import DoubtfulDateError, to_iso
from workbench.data.sources import Contents, DataFile
from workbench.data.spellings import ANSWERS, MINUS, MISSING, MISSING_NUMBER, Mark, shared_marks, tidy
from workbench.errors import InputError, Oddity, Place

if TYPE_CHECKING:
    from workbench.data.cells import Cells

_UNIT = re.compile(r" ?(%|(?:US|R|[AC])?\$|[€£¥₹]|CHF|EUR|USD|GBP) ?")
_IN_BRACKETS = re.compile(r"\(([\d.].*)\)")
_MAY_BE_NUMBER = re.compile(rf"[-+{MINUS}]?(?:[\d.,]|inf).*", re.IGNORECASE)
_DECIMAL = re.compile(r"\d+\.\d+")
_MOST_COMPARED = 100_000


class Unread(Column):
    """A column as its file or frame has it. Its `values` are read at first use, with no questions."""

    def read(self, name: str, needs_numbers: bool, source: DataFile | None) -> tuple[Column, list[str]]:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.values, self.place, self.lines, None, self.order)


def interpret(part: Contents, wanted: Wanted, source: DataFile | None) -> Contents:
    """Reads the columns that the model names."""
    columns, notices = dict(part.columns), list(part.notices)
    for name, column in part.columns.items():
        is_named = name in wanted.required or name in wanted.optional
        if not (is_named or wanted.takes_rest):
            continue
        needs_numbers = name in wanted.numbers or not is_named
        columns[name], own = _read(name, column, needs_numbers, source)
        if wanted.takes_truths and _is_yes_or_no(columns[name].values):
            columns[name], own = _read(name, column, True, source)
        notices += own
    return replace(part, columns=columns, notices=tuple(notices))


def _read(
    name: str, column: Column, needs_numbers: bool, source: DataFile | None
) -> tuple[Column, list[str]]:
    if isinstance(column, Unread):
        return column.read(name, needs_numbers, source)
    if column.values.dtype != object:
        return column, []
    interpreter = Interpreter(name, column, needs_numbers, source)
    labels, positions = factorise(column.values.ravel().tolist())
    values = interpreter.from_labels(labels, positions).reshape(column.values.shape)
    return replace(column, values=values), interpreter.notices


def _is_yes_or_no(values: NDArray[Any]) -> bool:
    return values.dtype == object and all(not cell or cell.lower() in ("yes", "no") for cell in values.flat)


@dataclass
class Interpreter:
    """For one column. `marks` gives the decimal marks that the rest of its file shows."""

    name: str
    column: Column
    needs_numbers: bool
    source: DataFile | None
    marks: Callable[[], set[Mark]] = set
    separator: str = ""
    notices: list[str] = field(default_factory=list)

    def mark(self, cells: "Cells") -> Mark | None:
        """The decimal mark, or None if it is in doubt."""
        if self._is_plain(cells):
            return "."
        if cells.doubtful is None:
            return cells.marks[0] if cells.marks else "."
        if self.source and self.source.decimal:
            return self.source.decimal
        shown = self.marks()
        if "," in str(cells.cells[cells.doubtful]):
            return next(iter(shown)) if len(shown) == 1 else None
        if shown == {","}:
            return "," if self.separator == ";" else None
        return None if self.separator != "," and not shown and _looks_grouped(cells.encoded[0]) else "."

    def _is_plain(self, cells: "Cells") -> bool:
        """Points between commas are decimal, and then no cell needs a second reading."""
        is_open = self.separator == "," and not (self.source and self.source.decimal)
        return is_open and cells.starts_like_thousands and self.marks() != {","}

    def settled_mark(self, cells: "Cells", row_of: Callable[[int], int]) -> Mark:
        """Refuses a number such as 1,234 that the file does not settle, and reports one that it does."""
        mark = self.mark(cells)
        if self._is_plain(cells) or cells.doubtful is None or (self.source and self.source.decimal):
            return mark or "."
        cell, row = str(cells.cells[cells.doubtful]), row_of(cells.doubtful)
        if mark is None:
            cause = f"the mark in {cell} could be a decimal mark or set off thousands."
            raise self._error(row, f'{cause} Give `decimal: ","` or `decimal: "."`', "Give it as a number.")
        if "," in cell or mark == "," or (self.separator == ";" and "." not in self.marks()):
            number = np.asarray(cells.numbers(mark))[cells.doubtful]
            self._notify(row, f"{cell} is read as {number}. `decimal:` beside `file` sets the decimal mark.")
        return mark

    def from_cells(self, cells: "Cells") -> NDArray[Any]:
        (distinct, positions), labels = cells.encoded, cells.labels
        values = self.from_labels(labels, positions)
        if values.dtype == object and cells.keeps_usual:
            for cell in sorted(MISSING.intersection(distinct) - {""})[:1]:
                i, own = distinct.index(cell), ", ".join([*(cells.missing or ()), ""])
                if labels[i]:
                    remark = f"is a code like the others. If it is missing, give `missing: [{own}NA]`"
                else:
                    option = f'[{own}""]' if own else "[]"
                    remark = f"is a missing value. If it is a label, give `missing: {option}`"
                self._notify(int((positions == i).argmax()), f"`{cell}` {remark} beside `file`.")
        return values

    def from_labels(self, labels: list[Any], positions: NDArray[Any]) -> NDArray[Any]:
        """`labels` are the distinct cells, with None for a missing one, and `positions` point into them."""

        def row_of(i: int) -> int:
            return int((positions == i).argmax())

        labels = _tidied(labels)
        if self.needs_numbers and (numbers := self._numbers(labels, row_of)) is not None:
            return numbers.take(positions)
        labels = self._dated(labels, row_of)
        if len(labels) <= _MOST_COMPARED:
            self._refuse_two_encodings(labels, row_of)
            self._lookalikes(labels, row_of)
        return np.fromiter(labels, object, len(labels)).take(positions)

    def _numbers(self, labels: Sequence[str | None], row_of: Callable[[int], int]) -> NDArray[Any] | None:
        texts = ["" if label is None or label in MISSING_NUMBER else label for label in labels]
        first = next((i for i, text in enumerate(texts) if text), None)
        if first is None:
            return None
        if all(text.casefold() in ANSWERS for text in texts if text) and any(map(str.isalpha, texts)):
            answers = [ANSWERS.get(text.casefold(), np.nan) for text in texts]
            self._notify(row_of(first), f"`{texts[first]}` is read as {int(answers[first])}.")
            return np.array(answers, bool if all(texts) else float)
        units = {unit for text in texts for unit in _UNIT.findall(text)}
        bare = [_IN_BRACKETS.sub(r"-\1", _UNIT.sub("", text, count=1)) for text in texts]
        if len(units) > 1 or not all(_MAY_BE_NUMBER.fullmatch(text) for text in bare if text):
            return None
        if "%" in units and not all("%" in text for text in texts if text):
            return None
        from workbench.data.cells import Cells
        from workbench.data.texts import to_texts

        cells = Cells(to_texts(bare), self.source.missing if self.source else None)
        numbers = cells.numbers(self.settled_mark(cells, row_of))
        if numbers is None:
            self._refuse_both_marks(texts, bare, row_of)
            return None
        if "%" in units:
            if not (self.source and self.source.percent):
                cause = f"{texts[first]} could be {numbers[first] / 100:g} or {numbers[first]:g}."
                advice = "Give `percent: fraction` or `percent: number`"
                raise self._error(row_of(first), f"{cause} {advice}", "Give it as a number.")
            if self.source.percent == "fraction":
                # Moving the point in the text gives the very double that 0.07 is, which 7 / 100 need not be.
                numbers = np.array([float(Decimal(repr(number)).scaleb(-2)) for number in numbers.tolist()])
        shown = next((i for i, text in enumerate(texts) if text != bare[i] or text[:1] == "0"), first)
        self._notify(row_of(shown), f"the text `{texts[shown]}` is read as {numbers[shown]}.")
        return numbers

    def _refuse_both_marks(self, texts: list[str], bare: list[str], row_of: Callable[[int], int]) -> None:
        first: dict[Mark, int] = {}
        for i, text in enumerate(bare):
            if len(marks := shared_marks([text])) == 1:
                first.setdefault(marks.pop(), i)
            if len(first) == 2:
                cause = f"{texts[min(first.values())]} and {texts[i]} have different decimal marks. Use one."
                raise InputError(f"In `{self.name}`, {cause}", self._place(row_of(i)))

    def _dated(self, labels: list[Any], row_of: Callable[[int], int]) -> list[Any]:
        present = list(filter(None, labels))
        try:
            dates = to_iso(present, self.source.dates if self.source else None)
        except DoubtfulDateError as doubt:
            advice = f"{doubt}, or `dates: text` to keep the labels as they are,"
            otherwise = "Write dates as in 2024-01-31, or give them as dates and not as text."
            raise self._error(row_of(labels.index(doubt.label)), advice, otherwise) from None
        if dates is None:
            return labels
        row = row_of(labels.index(present[0]))
        self._notify(row, f"`{present[0]}` is read as {dates[0]}, and the other dates likewise.")
        return list(map(dict(zip(present, dates, strict=True)).get, labels))

    def _refuse_two_encodings(self, labels: Sequence[str | None], row_of: Callable[[int], int]) -> None:
        """Where files of two encodings were joined, one label has two spellings."""
        accented = {label: i for i, label in enumerate(labels) if label and not label.isascii()}
        for label in accented:
            garbled = tidy(label.encode(errors="replace").decode("cp1252", "replace"))
            if garbled in accented:
                raise InputError(
                    f"In `{self.name}`, `{garbled}` is `{label}` in another encoding, and would be a second "
                    "label. The rows mix UTF-8 and Windows-1252: save them all as UTF-8.",
                    self._place(row_of(accented[garbled])),
                )

    def _lookalikes(self, labels: Sequence[str | None], row_of: Callable[[int], int]) -> None:
        spellings: dict[str, str] = {}
        for i, label in enumerate(labels):
            if label and (first := spellings.setdefault(_loosely(label), label)) != label:
                self._notify(row_of(i), f"`{first}` and `{label}` count as different labels.", Oddity)
                return

    def _place(self, cell: int) -> Place:
        is_flat = isinstance(self.column, Unread) or self.column.values.ndim == 1
        return self.column.place_of(cell) if is_flat else self.column.place

    def _notify(self, row: int, remark: str, kind: type[str] = str) -> None:
        self.notices.append(kind(f"{self._place(row)}: in `{self.name}`, {remark}"))

    def _error(self, row: int, sentences: str, otherwise: str) -> InputError:
        """The last of the `sentences` names options of a file. For other data, `otherwise` replaces it."""
        if self.source:
            cause = f"{sentences} beside `file`, as in `data: {{file: {self.source.file.name}, ...}}`."
        else:
            cause = f"{sentences.rpartition('. ')[0]}. {otherwise}"
        where = f", row {row + 1}" if self.column.lines is None else ""
        return InputError(f"In `{self.name}`{where}, {cause}", self._place(row))


def _loosely(label: str) -> str:
    """Without its letter case, and without a last full stop or the last zeros of a decimal."""
    label = normalize("NFKC", label).casefold()
    return (label.rstrip("0") if _DECIMAL.fullmatch(label) else label).rstrip(".")


def _looks_grouped(cells: Sequence[str]) -> bool:
    """As 850 and 1.200 do. Decimals are written either to a fixed length or without zeros at the end."""
    whole = [cell for cell in cells if cell.isdigit()]
    return bool(whole) and (max(map(len, whole)) == 3 or any("." in c and c[-1] == "0" for c in cells))


def _tidied(labels: list[Any]) -> list[Any]:
    """Printable ASCII with single spaces is tidy already, which one pass over all the labels shows."""
    words = " ".join(filter(None, labels))
    codes = np.frombuffer(f" {words} ".encode(errors="replace"), np.int8)
    is_space = codes == ord(" ")
    if not words or (codes.min() >= ord(" ") and not (is_space[1:] & is_space[:-1]).any()):
        return labels
    return [label and (tidy(label) or None) for label in labels]
