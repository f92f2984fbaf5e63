"""From Python values (numbers, nested lists, arrays, Series) to the arrays that a column holds."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import limits
from workbench.data.spellings import is_number
from workbench.errors import InputError

_NESTED = (list, tuple, range, np.ndarray)
_LARGEST_INTEGER = np.iinfo(np.int64).max


def to_array(name: str, value: Any, *, copy: bool = True, parse_text: bool = False) -> NDArray[Any]:
    """`value` as bool, int64, float64 or labels.

    With `copy`, the result shares no memory with `value`. With `parse_text`, strings are read as the cells
    of a CSV file are. Without it, a list of strings is labels unless it has numbers too, as `[1, "NA"]` has.
    """
    value = as_pandas(value)
    if hasattr(value, "isna") and hasattr(value, "to_numpy"):
        # Labels and dates repeat, so each is converted once. Objects may not be hashable.
        if value.ndim == 1 and value.dtype.kind in "OM" and value.dtype.name != "object":
            with suppress(NotImplementedError):
                distinct, positions = distinct_values(name, value)
                return np.asarray(distinct[positions])
        value = _from_pandas(value)
    elif isinstance(value, np.ma.MaskedArray):
        value = value.tolist()
    if isinstance(value, list) and value and isinstance(value[0], str) and set(map(type, value)) == {str}:
        return _from_items(name, value, parse_text)
    try:
        array = np.array(value, copy=True if copy else None, order="C")
    except ValueError:
        raise _uneven(name, value) from None
    if array.ndim > limits.DATA_AXES:
        raise InputError(f"`{name}` has {array.ndim} axes, and the limit is {limits.DATA_AXES}.")
    kind = array.dtype.kind
    if kind == "b":
        return array
    if kind == "f":
        return array.astype(np.float64, copy=False)
    if kind == "i" or (kind == "u" and array.max(initial=0) <= _LARGEST_INTEGER):
        return array.astype(np.int64, copy=False)
    if kind == "m":
        raise InputError(f"`{name}` holds durations. Give them as numbers, in a unit of your choice.")
    if kind == "M":
        return _iso_texts(array)
    # NumPy has turned a mix of numbers and strings into strings, so go back to what was given.
    items = np.array(value, dtype=object)
    if items.size and isinstance(items.flat[0], _NESTED) and items.ndim:
        return to_array(name, items.tolist(), parse_text=parse_text)
    parse_text = parse_text or (isinstance(value, str) and is_number(value))
    return _from_items(name, items.ravel().tolist(), parse_text).reshape(items.shape)


def distinct_values(name: str, series: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Of a Series or a NumPy vector of text, with each row's position among them."""
    if isinstance(series, np.ndarray):
        labels, positions = factorise(series.tolist())
        return to_array(name, labels), positions
    positions, distinct = series.factorize(use_na_sentinel=False)
    return to_array(name, _from_pandas(distinct)), positions


def as_pandas(value: Any) -> Any:
    """A frame or a series of polars or of Arrow as one of pandas. Anything else as it is."""
    if hasattr(value, "collect_schema") and hasattr(value, "collect"):
        value = value.collect()
    if not hasattr(value, "to_pandas") or hasattr(value, "dims"):
        return value
    return value.to_pandas()


def _from_pandas(value: Any) -> Any:
    array = value.to_numpy()
    return array if array.dtype.kind in "biufmM" else np.where(value.isna(), None, value.astype(object))


def _iso_texts(times: NDArray[np.datetime64]) -> NDArray[Any]:
    """Each to the coarsest unit that holds it, as `cell_text` spells it."""
    texts, is_left = np.full(times.shape, None), ~np.isnat(times)
    for unit in ("D", "s", "us", "ns"):
        rounded = times.astype(f"datetime64[{unit}]")
        fits = is_left & (rounded == times)
        texts[fits] = np.datetime_as_string(rounded[fits])
        if not (is_left := is_left & ~fits).any():
            break
    return texts


def cell_text(item: Any) -> str | None:
    """One value as a CSV file would hold it, or None if it is not a number, a string or a date."""
    if isinstance(item, str):
        return item
    if item is None:
        return ""
    if isinstance(item, int | np.integer | np.bool_):
        return str(item)
    if isinstance(item, Number) and not isinstance(item, complex | np.complexfloating):
        number = float(item)  # type: ignore[arg-type]
        return "" if number != number else repr(number)
    if isinstance(item, datetime.date | datetime.time):
        return item.isoformat().removesuffix("T00:00:00")
    if type(item).__name__ in ("Period", "Interval"):
        return str(item)
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    return None


def as_text(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers as a file would spell them, so that 3, 3.0 and "3" match, and None where one is missing."""
    if values.dtype == object:
        return values
    distinct, positions = np.unique(values, return_inverse=True)
    whole = (int(x) if isinstance(x, float) and x.is_integer() else x for x in distinct.tolist())
    return np.array([cell_text(x) or None for x in whole], object)[positions].reshape(values.shape)


def factorise(items: Sequence[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct items, and each item's position among them."""
    position_of = {item: position for position, item in enumerate(dict.fromkeys(items))}
    return list(position_of), np.fromiter(map(position_of.__getitem__, items), np.intp, len(items))


def _from_items(name: str, items: Sequence[Any], parse_text: bool) -> NDArray[Any]:
    kinds = set(map(type, items))
    if type(None) in kinds and kinds <= {type(None), bool, int, float}:
        return np.array(items, np.float64)
    texts: Sequence[Any] = items if kinds == {str} else [i if type(i) is str else cell_text(i) for i in items]
    if None in texts:
        item = items[texts.index(None)]
        raise InputError(
            f"`{name}` holds a {type(item).__name__}, {str(item)[:40]}. "
            "Data is numbers or labels, or lists of them."
        )
    present = kinds if all(texts) else set(map(type, compress(items, texts)))
    if all(issubclass(kind, Number | np.bool_) for kind in present) and "" in texts:
        return np.array([float(item) if text else np.nan for item, text in zip(items, texts, strict=True)])
    distinct, positions = factorise(texts)
    if not parse_text and present and all(issubclass(kind, str) for kind in present):
        return np.array([str(text) or None for text in distinct], dtype=object)[positions]
    from workbench.data.cells import Cells
    from workbench.data.texts import to_texts

    cells = Cells(to_texts([text.strip() for text in distinct]))
    return cells.values(None if any("," in text for text in distinct) else ".")[positions]


def _uneven(name: str, value: Any) -> InputError:
    """The error for nested lists that make no array, naming two entries that differ."""

    def size(item: Any) -> str:
        return f"a list of {len(item)}" if isinstance(item, _NESTED) else "a single value"

    level = [(name, value)]
    for _ in range(limits.DATA_AXES + 1):
        first, expected = level[0][0], size(level[0][1])
        for other, item in level:
            if size(item) != expected:
                return InputError(
                    f"`{name}` is ragged: {first} is {expected}, but {other} is {size(item)}. "
                    "Pad the short lists with null, or give one long column and a column of group labels."
                )
        if not isinstance(level[0][1], _NESTED):
            return InputError(f"`{name}` cannot be read as an array.")
        level = [(f"{path}[{i}]", inner) for path, item in level for i, inner in enumerate(item)]
    return InputError(f"`{name}` is nested more deeply than the limit of {limits.DATA_AXES} axes.")
