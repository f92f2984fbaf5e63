"""Looking up each row of the data in a second table, by key."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from workbench.data.arrays import as_text
from workbench.data.columns import Column, Table, excerpt
from workbench.data.sources import Contents, DataFile
from workbench.errors import InputError, did_you_mean

_BETWEEN_PARTS = "\0"


def join(data: Mapping[str, Column], table: Contents, source: DataFile) -> Contents:
    """The other columns of `table`, with one row for each row of `data`."""
    keys = key_texts(table.columns, source.on, str(source.file))
    sought = key_texts(data, source.on, "the other data")
    key_column, name = table.columns[source.on[0]], ", ".join(source.on)
    row_of = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
    if len(row_of) < len(keys):
        row, key = next((row, key) for row, key in enumerate(keys) if row_of[key] != row)
        raise InputError(
            f"The key `{name}` is repeated: `{_shown(key)}` is in {key_column.describe_row(row_of[key])} "
            f"and in {key_column.describe_row(row)}. A joined file has one row for each key."
        )
    try:
        rows = np.fromiter(map(row_of.__getitem__, sought), np.intp, len(sought))
    except KeyError as error:
        label, row = _shown(error.args[0]), sought.index(error.args[0])
        advice = did_you_mean(label, map(_shown, keys))
        if source.where or source.complete:
            advice += " To drop rows of the other file, give `where` or `complete` beside that one."
        raise InputError(
            f"`{name}` is `{label}` in {data[source.on[0]].describe_row(row)}, but {source.file} "
            f"has no row for it.{advice}"
        ) from None
    origin = Table(source.on, table.columns)
    columns = {
        name: excerpt(column, rows, origin) if column.values.shape[:1] == (len(keys),) else column
        for name, column in table.columns.items()
        if name not in source.on
    }
    unused = [keys[row] for row in np.flatnonzero(np.bincount(rows, minlength=len(keys)) == 0)]
    notices = table.notices
    if unused:
        notices += (
            f"{source.file}: no row of the data matches {len(unused)} of its {len(keys)} keys, "
            f"such as `{_shown(min(unused))}`. Those are left out.",
        )
    return replace(table, columns=columns, notices=notices)


def _shown(key: str) -> str:
    return key.replace(_BETWEEN_PARTS, ", ")


def key_texts(columns: Mapping[str, Column], names: Sequence[str], owner: str) -> list[str]:
    """Each row's key as text."""
    parts = []
    for name in names:
        if name not in columns:
            raise InputError(
                f"There is no column `{name}` in {owner} to join on.{did_you_mean(name, columns)}"
            )
        column = columns[name]
        if column.values.ndim != 1 or len(column.values) != len(columns[names[0]].values):
            raise InputError(f"`{name}` in {owner} needs one value for each row to be a key.")
        texts = as_text(column.values).tolist()
        if not all(texts):
            row = next(row for row, text in enumerate(texts) if not text)
            raise InputError(f"The key `{name}` is missing in {column.describe_row(row)}.")
        parts.append(texts)
    return parts[0] if len(parts) == 1 else list(map(_BETWEEN_PARTS.join, zip(*parts, strict=True)))
