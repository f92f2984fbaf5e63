"""`x[...]`: by position as in NumPy, but by label on a labelled axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from types import EllipsisType
from typing import Any

import numpy as np

from workbench.errors import InputError
from workbench.language.arrays import index, lookup, positions, reshape, source_of
from workbench.language.cells import describe, first_where, show
from workbench.language.domains import is_whole as is_whole_number
from workbench.language.folding import Array, Shape
from workbench.language.identities import interval
from workbench.language.labels import Axes, Labels, Value, align, complete
from workbench.language.nodes import Node, checked, constant, where
from workbench.language.traversal import is_discrete, walk


@dataclass(frozen=True)
class Subscript:
    """An array that is used as an index, and how it was written."""

    value: Value
    text: str


type Item = Subscript | slice | EllipsisType | None


def _consumed(item: Item, labels: Labels | None = None) -> int:
    """How many axes an item stands for."""
    if isinstance(item, Subscript):
        return item.value.node.ndim if _is_mask(item.value, labels) else 1
    return int(isinstance(item, slice))


def _is_mask(value: Value, labels: Labels | None) -> bool:
    are_labels = labels is not None and value.axes != (labels,)
    return value.is_boolean and value.node.ndim > 0 and not are_labels


def subscript(name: str, array: Value, items: Sequence[Item], notify: Callable[[str], None]) -> Value:
    """`name` is how `array` was written."""
    spare = array.node.ndim - sum(map(_consumed, items))
    if spare < 0 or items.count(...) > 1:
        if array.shape or not isinstance(items[0], Subscript):
            raise InputError(f"Too many indices: `{name}` has shape {array.shape}.")
        raise InputError(
            f"`{name}` is one number, so it cannot be indexed. To have several, declare it with a size or a "
            f"column, as in `{name}[{items[0].text if items[0].value.shape else 'K'}] ~ ...`."
        )
    key: list[Any] = []
    axes: list[Labels | None] = []
    advanced: list[tuple[Shape, Axes]] = []
    insertions: set[int] = set()
    computed: list[tuple[Node, int]] = []
    axis = start = 0
    for item in items if ... in items else [*items, ...]:
        if item is None:
            axes.append(None)
        elif item is ...:
            axes += array.axes[axis : axis + spare]
            axis += spare
        elif isinstance(item, slice):
            if (labels := array.axes[axis]) is not None and item != slice(None):
                raise InputError(
                    f"`{name}` is labelled by `{labels.name}`, so it is indexed by label, not sliced."
                )
            axes.append(labels)
            axis += 1
        else:
            count = _consumed(item, array.axes[axis])
            if count != _consumed(item):
                raise InputError(f"`{name}` is indexed by label here, so `{item.text}` cannot be a mask.")
            if item.value.node.is_constant:
                places, own_axes = _places(name, array, axis, item, notify)
                advanced.append(((int(places.sum()),) if places.dtype == bool else places.shape, own_axes))
            else:
                places = np.zeros((1,) * item.value.node.ndim, np.intp)
                advanced.append((item.value.shape, item.value.axes))
                computed.append((_computed(name, array, axis, item), axis))
            insertions.add(len(axes))
            axis += count
            key.append(places)
            continue
        key.append(item)
    if advanced:
        # As in NumPy, the indices' axes stay in place if the indices are neighbours, and else go first.
        places_of_arrays = [number for number, part in enumerate(key) if isinstance(part, np.ndarray)]
        are_neighbours = places_of_arrays[-1] - places_of_arrays[0] < len(advanced)
        start = min(insertions) if are_neighbours else 0
        shape, labelled = align(*advanced)
        axes[start:start] = labelled
        checked(shape)
    checked((1,) * len(axes))
    if not computed:
        return Value(index(array.node, tuple(key)), tuple(axes), array.is_boolean)

    # The places are those with every latent index at 0, plus each such index times its stride.
    base = np.asarray(positions(array.shape)[tuple(key)])
    flat = constant(base if base.size > 1 else base.item())
    trailing = len(axes) - start - len(shape)
    for node, along in computed:
        spread = reshape(node, (*node.shape, *[1] * trailing)) if node.shape else node
        flat = flat + spread * prod(array.shape[along + 1 :])
    last = positions(array.shape[max(0, len(array.shape) - trailing) :])
    is_whole = base.shape[base.ndim - trailing :] == last.shape and (base % last.size == last).all()
    flat = reshape(flat, np.broadcast_shapes(flat.shape, base.shape))
    return Value(lookup(array.node, flat, trailing * bool(is_whole)), tuple(axes), array.is_boolean)


def _computed(name: str, array: Value, axis: int, item: Subscript) -> Node:
    """An index that depends on discrete variables. Minus infinity wherever it is not a position."""
    node, length = item.value.node, array.shape[axis]
    if not is_discrete(node):
        raise InputError(
            f"An index must be data or discrete, but `{item.text}` depends on a continuous parameter."
        )
    if item.value.is_boolean and node.ndim:
        raise InputError(
            "A mask must be data. To use false and true as the positions 0 and 1, "
            f"write `{name}[1 * ({item.text})]`."
        )
    if (labels := array.axes[axis]) is not None or array.is_text:
        kind = "holds text" if labels is None else f"is labelled by `{labels.name}`"
        raise InputError(
            f"`{name}` {kind}, so a latent cannot index it. Give it a size, as in `{name}[K] ~ ...`."
        )
    low, high = interval(node)
    is_direct = source_of(node)[0].op in ("variable", "lookup")
    if is_direct and not 0 <= low <= high < length:
        raise InputError(
            f"`{item.text}` can be {show(low if low < 0 else high)}, which is not a position in "
            f"`{name}`, whose {length} positions are 0 to {length - 1}."
        )
    if source_of(node)[0].op == "variable":
        return node
    return where(is_whole_number(node) * (node >= 0) * (node < length), node, -np.inf)


def _places(
    name: str, array: Value, axis: int, item: Subscript, notify: Callable[[str], None]
) -> tuple[Array, Axes]:
    """NumPy's index for one item, and the labels of the axes that it makes."""
    value, labels = item.value, array.axes[axis]
    if _is_mask(value, labels):
        mask = complete(value.node).astype(bool)
        if mask.shape != array.shape[axis : axis + mask.ndim]:
            raise InputError(
                f"The mask `{item.text}` has shape {mask.shape}, but `{name}` has shape {array.shape}. "
                f"To use false and true as the positions 0 and 1, write `{name}[1 * ({item.text})]`."
            )
        align((mask.shape, value.axes), (mask.shape, array.axes[axis : axis + mask.ndim]))
        return mask, (None if labels is None or mask.ndim > 1 else Labels(labels.name, labels.values[mask]),)
    if labels is not None:
        return np.asarray(labels.find(value.node)), value.axes
    return _positions(name, array.shape[axis], item, notify), value.axes


def _positions(name: str, length: int, item: Subscript, notify: Callable[[str], None]) -> Array:
    node = item.value.node
    data = [part for part in walk([node]) if part.op == "data"]
    is_column = bool(node.ndim) and any(part.ndim for part in data)
    advice = f" To use `{item.text}` as labels, declare `{name}[{item.text}] ~ ...`." if is_column else ""
    # Only a position that is typed as negative, such as `-1` or `-lag`, counts from the end.
    lowest = -length if not data or (item.text.startswith("-") and not is_column) else 0
    complete(node)
    if item.value.is_text:
        text = describe(node, 0) if node.size else "text"
        raise InputError(f"`{name}` has no labels, so {text} cannot index it.{advice}")
    values = node.numbers
    is_valid = (values == np.floor(values)) & (values >= lowest) & (values < length)
    if (wrong := first_where(~is_valid)) is not None:
        raise InputError(
            f"{describe(node, wrong)} is not a position in `{name}`, whose {length} positions are "
            f"0 to {length - 1}.{advice}"
        )
    if node.op == "data" and node.ndim and node.size and values.min() > 0:
        notify(
            f"`{item.text}` never holds 0, and positions count from 0, so `{name}[0]` gets no rows.{advice}"
        )
    return values.astype(np.intp)
