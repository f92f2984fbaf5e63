"""The cells of a CSV file or a sheet, and which of its rows are data."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.data.spellings import is_number
from workbench.data.texts import Texts
from workbench.errors import InputError, Place

_NOTE = re.compile(r"(data )?(sources?|notes?|footnotes?|quelle|fuente|hinweis|anmerkung) ?:", re.IGNORECASE)
_MARKED_NOTE = re.compile(r"[#*†©]+ ?[^\W\d].* .*|[#*†©]+ .*")
_MOST_NOTES = 50
_WORDS_IN_A_SENTENCE = 4


@dataclass(frozen=True)
class Grid:
    """A header and the rows under it, which `row` and `column` give by position, as stripped text.

    Each row has a line, a number of cells, and a reach: that number without its empty last cells.
    `form` describes the file. A sheet has no `separator`.
    """

    header: Sequence[str]
    header_line: int
    row: Callable[[int], Sequence[str]]
    column: Callable[[int], Texts]
    lines: NDArray[np.int32]
    widths: NDArray[np.int32]
    reaches: NDArray[np.int32]
    form: str
    separator: str = ""
    notices: tuple[str, ...] = ()


def data_rows(grid: Grid, file: str, is_sequence: bool) -> tuple[NDArray[np.bool_], list[str]]:
    """Which rows are data, and a notice for each kind of row that is not."""
    is_data, notices = grid.reaches > 0, list[str]()
    if (first_note := _first_note(grid, is_data)) is not None:
        is_data[first_note:] = False
        notices.append(f"{file}:{grid.lines[first_note]}: the notes from here to the end are skipped.")
    if not is_data.any():
        raise InputError("There are no rows under the header.", Place(file, grid.header_line))
    width = max(position for position, name in enumerate(grid.header) if name) + 1
    _refuse_misfits(grid, is_data, width, file)
    for row in np.flatnonzero(is_data & (grid.reaches > width))[:1]:
        notices.append(f"{file}:{grid.lines[row]}: cells to the right of the last name are not read.")
    first, last = int(is_data.argmax()), last_of(is_data)
    _refuse_stray_text(grid, is_data, last, file)
    empty = np.flatnonzero(~is_data[:last])
    for gap in empty[empty > first][:1] if is_sequence else ():
        raise InputError(
            "This row is empty, and the model uses the order of the rows. If it is a gap in the series, "
            "write `NA` in its cells. If not, delete it.",
            Place(file, int(grid.lines[gap])),
        )
    if len(empty):
        count = "an empty row is" if len(empty) == 1 else f"{len(empty):,} empty rows, from here on, are"
        notices.insert(0, f"{file}:{grid.lines[empty[0]]}: {count} skipped.")
    return is_data, [*grid.notices, *notices]


def last_of(is_data: NDArray[np.bool_]) -> int:
    return len(is_data) - 1 - int(is_data[::-1].argmax())


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _first_note(grid: Grid, is_filled: NDArray[np.bool_]) -> int | None:
    """Notes follow the data. They start with `Source:`, `*` or the like, and go on in lone cells of text."""
    rows = np.flatnonzero(is_filled[-_MOST_NOTES:]) + max(len(is_filled) - _MOST_NOTES, 0)
    first = None
    for position in rows[::-1].tolist():
        text, *others = _filled(grid.row(position)) or [""]
        is_lone = not others and len(_filled(grid.header)) > 1 and not is_number(text)
        if not (is_lone or _NOTE.match(text)):
            return first
        if _NOTE.match(text) or _MARKED_NOTE.fullmatch(text):
            first = position
    return None


def _refuse_misfits(grid: Grid, is_data: NDArray[np.bool_], width: int, file: str) -> None:
    misfits = is_data & ((grid.widths < width) | (grid.reaches > len(grid.header)))
    if misfits.any():
        row = misfits.argmax()
        cells = grid.widths[row]
        advice = "Leave a missing value empty" if cells < width else "Quote a cell that holds the separator"
        if (grid.reaches[is_data] == width + 1).all():
            advice = f"If the rows start with names, as R writes them, name that column too. {advice}"
        raise InputError(
            f"The header has {width} columns, but this row has {cells}. {advice}, "
            "and delete a line that is not data.",
            Place(file, int(grid.lines[row])),
        )


def _refuse_stray_text(grid: Grid, is_data: NDArray[np.bool_], last: int, file: str) -> None:
    """Lone cells of text at the end are a remark if they stand apart, or read as a sentence."""
    if len(_filled(grid.header)) < 2:
        return
    for position in range(last, max(last - _MOST_NOTES, 0), -1):
        text, *others = _filled(grid.row(position)) or [""]
        if others or not re.search(r"[^\W\d] [^\W\d]|: ", text):
            return
        is_sentence = len(text.split()) >= max(_WORDS_IN_A_SENTENCE, len(" ".join(grid.row(0)).split()))
        if is_sentence or not is_data[position - 1]:
            raise InputError(
                f"`{text[:60]}` looks like a note, and would count as data. Delete it or, if it is data, "
                "write `NA` in its other cells.",
                Place(file, int(grid.lines[position])),
            )
