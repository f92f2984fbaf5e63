"""Data that is already in memory: mappings and data frames."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.data.arrays import as_pandas, distinct_values, to_array
from workbench.data.columns import Column, Wanted
from workbench.data.headers import is_wanted
from workbench.data.meanings import Interpreter, Unread
from workbench.data.orders import own_order
from workbench.data.sources import Contents, DataFile
from workbench.data.spellings import tidy
from workbench.errors import InputError, Place


class _Labels(Unread):
    """Text or times in a Series or a NumPy vector, whose distinct values are found once and read alone."""

    _name: str
    _series: Any

    def __init__(self, name: str, series: Any, place: Place) -> None:
        vars(self).update(place=place, order=own_order(name, series), _name=name, _series=series)

    @cached_property
    def values(self) -> NDArray[Any]:
        return to_array(self._name, self._series)

    def read(self, name: str, needs_numbers: bool, source: DataFile | None) -> tuple[Column, list[str]]:
        labels, positions = distinct_values(name, self._series)
        if labels.dtype != object or self._series.dtype.kind == "M":
            return Column(labels[positions], self.place), []
        interpreter = Interpreter(name, self, needs_numbers, source)
        values = interpreter.from_labels(labels.tolist(), positions)
        return Column(values, self.place, order=self.order), interpreter.notices


def _column(name: str, value: Any, place: Place, copy: bool, parse_text: bool = False) -> Column:
    if type(value) is np.ndarray and value.dtype.kind == "U" and value.ndim == 1 and value.size:
        return _Labels(name, value, place)
    if hasattr(value, "factorize"):
        dtype = getattr(value.dtype, "categories", value).dtype
        if dtype.kind == "M" or dtype.name in ("str", "string"):
            return _Labels(name, value, place)
    return Column(
        to_array(name, value, copy=copy, parse_text=parse_text), place, order=own_order(name, value)
    )


def read_object(source: Any, wanted: Wanted) -> Contents:
    if isinstance(source, Mapping):
        _require_aligned(source, wanted)
        return _read_values(source.items(), wanted)
    source = as_pandas(source)
    if hasattr(source, "columns") and hasattr(source, "index"):
        return read_frame(source, wanted, Place("data"))
    raise InputError(
        "Data is names with their values, as in `{y: [1, 2]}`, a DataFrame, a file, or a list of these. "
        f"This is a bare {type(source).__name__}."
    )


def _require_aligned(source: Mapping[Any, Any], wanted: Wanted) -> None:
    """Values are paired by position, where pandas would pair them by their index."""
    first: dict[int, tuple[str, Any]] = {}
    for name, value in source.items():
        index = getattr(value, "index", None)
        if index is None or not hasattr(index, "equals") or name not in wanted.required | wanted.optional:
            continue
        other, own = first.setdefault(len(index), (name, index))
        if not own.equals(index) and own.is_unique and set(own) == set(index):
            raise InputError(
                f"`{other}` and `{name}` have the same index in different orders. Put them in one DataFrame "
                "to pair them by index, or use `.to_numpy()` to pair them by position."
            )


def _read_values(items: Iterable[tuple[Any, Any]], wanted: Wanted) -> Contents:
    """Values given by name. The model keeps only those that it names, so only those are copied."""
    columns = {}
    for name, value in items:
        if not isinstance(name, str):
            raise InputError(f"The names of data are strings, and {name!r} is not.")
        if not isinstance(value, Column):
            value = as_pandas(value)
            value = _column(name, value, Place("data"), name in wanted.required or name in wanted.optional)
        columns[name] = value
    return Contents(columns)


def read_stored(
    items: Iterable[tuple[Any, Any]], wanted: Wanted, place: Place, *, parse_text: bool = False
) -> Contents:
    """The entries of a file or frame. One that the model does not name need not be readable."""
    columns, notices = {}, []
    for key, value in items:
        name = tidy(str(key))
        try:
            if name in columns:
                raise InputError(f"`{name}` is given twice.")
            columns[name] = _column(name, value, place, is_wanted(name, wanted), parse_text)
        except InputError as error:
            if is_wanted(name, wanted):
                raise InputError(error.cause, place) from None
            notices.append(
                f"{place}: `{name}` is left out, since the model does not use it and it is no array."
            )
    return Contents(columns, tuple(notices))


def read_frame(frame: Any, wanted: Wanted, place: Place) -> Contents:
    """A pandas DataFrame. An index that has a name is a column too."""
    index = [
        (name, frame.index.get_level_values(name))
        for name in frame.index.names
        if name is not None and name not in frame.columns
    ]
    return replace(read_stored([*index, *frame.items()], wanted, place), is_table=True)
