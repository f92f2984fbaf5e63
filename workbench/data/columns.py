"""Named arrays that remember where they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import Place


@dataclass(frozen=True, eq=False)
class Column:
    """One name's values, with any number of axes.

    `values` is bool, int64, float64 (NaN is missing) or object (each a `str`, or None if missing).
    `place` is the file, with the line for inline data. `lines` is the file's line for each row.
    `origin` is the table from which a join took it. `order` has all the labels that it may hold, lowest
    first, if they are not to be sorted.
    """

    values: NDArray[Any]
    place: Place = field(default_factory=lambda: Place("data"))
    lines: Sequence[int] | NDArray[Any] | None = None
    origin: "Table | None" = None
    order: tuple[str, ...] | None = None

    def describe_row(self, row: int) -> str:
        """Where a user finds the row whose position, from 0, is `row`."""
        if self.lines is None:
            return f"row {row + 1} ({self.place})"
        return f"row {row + 1} ({self.place_of(row)})"

    def place_of(self, row: int) -> Place:
        return self.place if self.lines is None else Place(self.place.file, int(self.lines[row]))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Excerpt(Column):
    whole: Column
    kept: NDArray[np.intp] = field(repr=False)

    def describe_row(self, row: int) -> str:
        return self.whole.describe_row(int(self.kept[row]))


def excerpt(column: Column, kept: NDArray[np.intp], origin: "Table | None" = None) -> Column:
    """Any of its rows, which errors still name by their places in the whole."""
    lines = None if column.lines is None else np.asarray(column.lines)[kept]
    origin = origin or column.origin
    return _Excerpt(column.values[kept], column.place, lines, origin, column.order, whole=column, kept=kept)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns with one row for each value of the key `on`."""

    on: tuple[str, ...]
    columns: Mapping[str, Column]


@dataclass(frozen=True)
class Dataset:
    """All the data of a model, and what users should know of how it was read."""

    columns: dict[str, Column] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    layouts: tuple[str, ...] = ()
    """For each table in a file, how it was laid out."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of its files that hold for new rows too."""


@dataclass(frozen=True)
class Wanted:
    """The names in a model's text: those that only data can explain, and those that data may supply.

    The model computes with `numbers`. With `is_sequence`, it relies on the order of the rows.
    With `takes_rest`, it takes the columns that it does not name too.
    With `takes_truths`, it takes any column of `yes` and `no` as truth values.
    """

    required: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()
    numbers: frozenset[str] = frozenset()
    is_sequence: bool = False
    takes_rest: bool = False
    takes_truths: bool = False
