"""The rows of a file that its options `where` and `complete` keep."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.data.arrays import as_text, to_array
from workbench.data.columns import Column, Wanted, excerpt
from workbench.data.headers import header_for, no_such_column
from workbench.data.meanings import interpret
from workbench.data.sources import Contents, DataFile
from workbench.data.spellings import tidy
from workbench.errors import InputError, did_you_mean

MOST_SEARCHED = 10_000  # labels, for one like a misspelt value


def filtered(table: Contents, wanted: Wanted, source: DataFile) -> Contents:
    """As `interpret` gives it, but with only the rows that are kept."""
    conditions = {_header(name, table, "where"): values for name, values in source.where.items()}
    needed = _needed(table, wanted, source)
    table = interpret(table, replace(wanted, optional=wanted.optional.union(conditions, needed)), source)
    if source.complete is True:
        needed = [name for name in needed if table.columns[name].values.ndim]
    rows = {table.columns[name].values.shape[:1] for name in (*conditions, *needed)}
    if not rows:
        return table
    if len(rows) > 1 or () in rows:
        raise InputError("`where` and `complete` need columns that have the same rows.")
    (shape,), notices = rows, list(table.notices)
    is_kept = np.ones(shape, bool)
    for name, values in conditions.items():
        is_kept &= _is_among(name, table.columns[name], values)
    if conditions:
        notices.append(f"{source.file}: `where` keeps {is_kept.sum():,} of the {len(is_kept):,} rows.")
    kept = np.flatnonzero(is_kept)
    if needed:
        is_series = wanted.is_sequence and not source.on
        kept = _complete({name: table.columns[name] for name in needed}, kept, is_series, notices)
    return _with_rows(replace(table, notices=tuple(notices)), kept, shape, source)


def completed(table: Contents, wanted: Wanted, source: DataFile) -> Contents:
    """`table` has the columns of `source` and those joined to them, for which its `complete` holds too."""
    columns = {name: table.columns[name] for name in _needed(table, wanted, source)}
    if not (joined := {name: column for name, column in columns.items() if column.origin}):
        return table
    count, notices = len(next(iter(joined.values())).values), list(table.notices)
    kept = _complete(joined, np.arange(count), wanted.is_sequence, notices)
    if len(kept) == count:
        return table
    return _with_rows(replace(table, notices=tuple(notices)), kept, (count,), source)


def require_named(table: Contents, source: DataFile) -> None:
    """`complete` may name a column that is joined later, so this waits until `table` has them all."""
    for name in () if isinstance(source.complete, bool) else source.complete:
        _header(name, table, "complete")


def _needed(table: Contents, wanted: Wanted, source: DataFile) -> list[str]:
    """The columns of `table` that may have no missing cell."""
    if source.complete is True:
        used = wanted.required | wanted.optional
        return [name for name in table.columns if wanted.takes_rest or name in used]
    return list(filter(None, (header_for(name, table) for name in source.complete or ())))


def _with_rows(table: Contents, kept: NDArray[np.intp], shape: tuple[int, ...], source: DataFile) -> Contents:
    if not len(kept):
        raise InputError(f"`where` and `complete` leave no row of {source.file}.")
    columns = {
        name: excerpt(column, kept) if column.values.shape[:1] == shape else column
        for name, column in table.columns.items()
    }
    return replace(table, columns=columns)


def _header(name: str, table: Contents, option: str) -> str:
    if (header := header_for(name, table)) is None:
        raise no_such_column(option, table, name)
    return header


def _is_among(name: str, column: Column, values: Sequence[Any]) -> NDArray[np.bool_]:
    """Cells are compared as the keys of a join are. A value that no row has is probably misspelt."""
    given = [to_array("where", [value]) for value in values]
    if column.values.ndim != 1 or any(value.ndim != 1 for value in given):
        raise InputError(f"`where` needs one value of `{name}` in each row, and one or a list to keep.")
    cells = [cell or "" for cell in as_text(column.values).tolist()]
    sought, known = [tidy(as_text(value)[0] or "") for value in given], set(cells)
    for absent in (value for value in sought if value not in known):
        listed = f" It has values such as {', '.join(sorted(known - {''})[:5])}."
        hint = did_you_mean(absent, known) if len(known) <= MOST_SEARCHED else ""
        raise InputError(f"`where` keeps `{absent}`, but `{name}` is never that.{hint or listed}")
    return np.fromiter(map(set(sought).__contains__, cells), bool, len(cells))


def _complete(
    columns: Mapping[str, Column], rows: NDArray[np.intp], is_series: bool, notices: list[str]
) -> NDArray[np.intp]:
    """Those of `rows` in which no cell is missing. Adds a notice that counts the others."""
    gaps = {name: gap for name, column in columns.items() if (gap := _has_gap(column.values[rows])).any()}
    if not gaps:
        return rows
    is_lost, first = np.logical_or.reduce(list(gaps.values())), columns[next(iter(gaps))]
    kept, lost = rows[~is_lost], rows[is_lost]
    if is_series and len(kept) and len(inner := lost[(kept[0] < lost) & (lost < kept[-1])]):
        raise InputError(
            f"`complete` would leave out {first.describe_row(inner[0])}, and so close a gap in a series "
            "whose order the model uses. Fill in its cells, or let the model take them as missing."
        )
    notices.append(
        f"{first.place_of(lost[0])}: `complete` leaves out {len(lost):,} of {len(rows):,} rows, for a "
        f"missing cell in {', '.join(f'`{name}`' for name in gaps)}."
    )
    return np.asarray(kept)


def _has_gap(values: NDArray[Any]) -> NDArray[np.bool_]:
    is_missing = ~values.astype(bool) if values.dtype == object else values != values
    return np.asarray(is_missing.any(axis=tuple(range(1, values.ndim))))
