"""Follows single elements through the graph: to name the row behind a value, or to see what it uses."""

from collections.abc import Callable

import numpy as np

from workbench.language.arrays import positions
from workbench.language.folding import ELEMENTWISE, REDUCTIONS, Array
from workbench.language.nodes import Node
from workbench.language.traversal import walk

NOTHING = -1


def spread(root: Node, marks: dict[Node, Array], enters: Callable[[Node], bool] = lambda _: True) -> Array:
    """For each element of `root`, the highest of the `marks` that it depends on, or NOTHING."""
    marks = dict(marks)
    sources = set(marks)
    for node in walk([root], lambda node: node not in sources and enters(node)):
        if node not in sources and enters(node) and any(arg in marks for arg in node.args):
            given = [marks[a] if a in marks else np.broadcast_to(NOTHING, a.shape) for a in node.args]
            marks[node] = np.broadcast_to(_pass_on(node, given), node.shape)
    return marks.get(root, np.broadcast_to(NOTHING, root.shape))


def _highest(marks: Array, axis: int | tuple[int, ...]) -> Array:
    return np.asarray(marks.max(axis=axis, initial=NOTHING, keepdims=True))


def _pass_on(node: Node, marks: list[Array]) -> Array:
    first = node.args[0]
    if node.op == "take":
        return np.asarray(marks[0].ravel()[node.detail])
    if node.op == "concat":
        return np.concatenate([piece.ravel() for piece in marks])
    if node.op == "where" and first.is_constant:
        return np.maximum(marks[0], np.where(first.numbers, marks[1], marks[2]))
    if node.op in ELEMENTWISE:
        return np.asarray(np.max(np.broadcast_arrays(*marks), axis=0))
    if node.op in REDUCTIONS or node.op == "statistic":
        return _highest(marks[0], -1)[..., 0]
    if node.op == "scan":
        return _running_highest(first, np.maximum(marks[0], marks[1]))
    if node.op == "matmul" and node.args[1].ndim == 1:
        used = np.where(first.numbers != 0, marks[1], NOTHING) if first.is_constant else marks[1]
        return _highest(np.maximum(marks[0], used), -1)[..., 0]
    if node.op == "matmul":
        return np.maximum(_highest(marks[0], -1), _highest(marks[1], -2))
    return np.asarray(np.max(np.broadcast_arrays(*(_highest(m, (-2, -1)) for m in marks)), axis=0))


def _running_highest(gain: Node, marks: Array) -> Array:
    """A scan forgets its past wherever its gain is the constant 0."""
    if gain.op == "where" and gain.args[0].is_constant and gain.args[1].equals(0):
        restarts = gain.args[0].numbers != 0
    else:
        restarts = gain.numbers == 0 if gain.is_constant else np.False_
    floors = np.cumsum(np.broadcast_to(restarts, marks.shape), axis=-1) * (marks.max(initial=0) + 2)
    return np.asarray(np.maximum.accumulate(marks + floors, axis=-1) - floors)


def is_missing(values: Array) -> Array:
    if values.dtype == object:
        return np.asarray(np.equal(values, None))  # type: ignore[call-overload]
    return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)


def show(value: object) -> str:
    """A number or a label, as a user wrote it."""
    if isinstance(value, str):
        return f'"{value[:60]}"'
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def first_where(mask: Array) -> int | None:
    """The first flat position at which a mask is set."""
    return int(np.argmax(mask)) if np.any(mask) else None


def locate(node: Node, position: int, only_missing: bool = False) -> str:
    """Where in the data the element at a flat position comes from, as words to follow its value."""
    columns = [n for n in walk([node]) if n.op == "data" and (n.ndim or only_missing)]
    stride = max((column.size for column in columns), default=0)
    marks = {}
    for number, column in enumerate(reversed(columns)):
        assert column.value is not None
        cells = positions(column.shape) + number * stride
        marks[column] = np.where(is_missing(column.value), cells, NOTHING) if only_missing else cells
    mark = int(spread(node, marks).flat[position])
    if mark == NOTHING:
        element = ", ".join(map(str, np.unravel_index(position, node.shape)))
        return f" at position [{element}]" if node.shape else ""
    origin = columns[-1 - mark // stride]
    name, record = origin.detail
    if not origin.ndim:
        return f" in `{name}` ({record.place})"
    return f" in `{name}`, {record.describe_row(int(np.unravel_index(mark % stride, origin.shape)[0]))}"


def describe(node: Node, position: int) -> str:
    """An element of a constant, and where it is."""
    assert node.value is not None
    return show(node.value.item(position)) + locate(node, position)
