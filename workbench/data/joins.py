"""Looking up each row of the data in a second table, by key."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from workbench.data.arrays import cell_text
from workbench.data.columns import Column
from workbench.data.sources import Contents, DataFile
from workbench.errors import InputError, did_you_mean


def join(data: Mapping[str, Column], table: Contents, source: DataFile) -> Contents:
    """The other columns of `table`, with one row for each row of `data`."""
    keys = _keys(table.columns, source.on, str(source.file))
    sought = _keys(data, source.on, "the other data")
    key_column, name = table.columns[source.on[0]], ", ".join(source.on)
    row_of: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(keys):
        first = row_of.setdefault(key, row)
        if first != row:
            raise InputError(
                f"The key `{name}` is repeated: `{', '.join(key)}` is in {key_column.describe_row(first)} "
                f"and in {key_column.describe_row(row)}. A joined file has one row for each key."
            )
    for row, key in enumerate(sought):
        if key not in row_of:
            label = ", ".join(key)
            raise InputError(
                f"`{name}` is `{label}` in {data[source.on[0]].describe_row(row)}, but {source.file} "
                f"has no row for it.{did_you_mean(label, map(', '.join, keys))}"
            )
    rows = np.array([row_of[key] for key in sought], dtype=np.intp)
    columns = {
        name: _take(column, rows) if column.values.shape[:1] == (len(keys),) else column
        for name, column in table.columns.items()
        if name not in source.on
    }
    unused = sorted(set(keys) - set(sought))
    notices = table.notices
    if unused:
        notices += (
            f"{source.file}: no row of the data matches {len(unused)} of its {len(keys)} keys, "
            f"such as `{', '.join(unused[0])}`. Those are left out.",
        )
    return replace(table, columns=columns, notices=notices)


def _take(column: Column, rows: np.ndarray) -> Column:
    lines = None if column.lines is None else np.asarray(column.lines)[rows]
    return Column(column.values[rows], column.place, lines)


def _keys(columns: Mapping[str, Column], names: Sequence[str], owner: str) -> list[tuple[str, ...]]:
    """Each row's key as text, so that 3, 3.0 and "3" match."""
    parts = []
    for name in names:
        if name not in columns:
            raise InputError(
                f"There is no column `{name}` in {owner} to join on.{did_you_mean(name, columns)}"
            )
        column = columns[name]
        if column.values.ndim != 1 or len(column.values) != len(columns[names[0]].values):
            raise InputError(f"`{name}` in {owner} needs one value for each row to be a key.")
        texts = [
            cell_text(int(value) if isinstance(value, float) and value.is_integer() else value) or ""
            for value in column.values.tolist()
        ]
        if "" in texts:
            raise InputError(f"The key `{name}` is missing in {column.describe_row(texts.index(''))}.")
        parts.append(texts)
    return list(zip(*parts, strict=True))
