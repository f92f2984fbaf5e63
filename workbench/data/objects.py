"""Data that is already in memory: mappings and data frames."""

from collections.abc import Iterable, Mapping
from typing import Any

from workbench.data.arrays import to_array
from workbench.data.columns import Column, Wanted
from workbench.data.headers import is_wanted
from workbench.data.sources import Contents
from workbench.errors import InputError, Place


def read_object(source: Any, wanted: Wanted) -> Contents:
    if isinstance(source, Mapping):
        return _read_values(source.items(), wanted)
    if hasattr(source, "columns") and hasattr(source, "index"):
        return read_frame(source, wanted, Place("data"))
    raise InputError(
        "Data is names with their values, as in `{y: [1, 2]}`, a DataFrame, a file, or a list of these. "
        f"This is a bare {type(source).__name__}."
    )


def _read_values(items: Iterable[tuple[Any, Any]], wanted: Wanted) -> Contents:
    """Values given by name. The model keeps only those that it names, so only those are copied."""
    columns = {}
    for name, value in items:
        if not isinstance(name, str):
            raise InputError(f"The names of data are strings, and {name!r} is not.")
        if not isinstance(value, Column):
            value = Column(to_array(name, value, copy=name in wanted.required or name in wanted.optional))
        columns[name] = value
    return Contents(columns)


def read_stored(
    items: Iterable[tuple[Any, Any]], wanted: Wanted, place: Place, *, parse_text: bool = False
) -> Contents:
    """The entries of a file or frame. One that the model does not name need not be readable."""
    columns, notices = {}, []
    for key, value in items:
        name = str(key).strip()
        try:
            if name in columns:
                raise InputError(f"`{name}` is given twice.")
            values = to_array(name, value, copy=is_wanted(name, wanted), parse_text=parse_text)
            columns[name] = Column(values, place)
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
    return read_stored([*index, *frame.items()], wanted, place)
