"""Follows single elements through the graph: to name the row behind a value, or to see what it uses."""

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from itertools import islice

import numpy as np

from workbench.data.spellings import MISSING_NUMBER, is_number
from workbench.language.arrays import positions
from workbench.language.folding import ELEMENTWISE, REDUCTIONS, Array
from workbench.language.nodes import Node
from workbench.language.traversal import walk

NOTHING = -1


def spread(root: Node, marks: dict[Node, Array], enters: Callable[[Node], bool] = lambda _: True) -> Array:
    """For each element of `root`, the highest of the `marks` that it depends on, or NOTHING."""
    return spread_all([root], marks, enters)[0]


def spread_all(
    roots: Sequence[Node], marks: dict[Node, Array], enters: Callable[[Node], bool]
) -> list[Array]:
    found = dict(marks)

    def of(node: Node) -> Array:
        return found[node] if node in found else np.broadcast_to(NOTHING, node.shape)

    for node in walk(roots, lambda node: node not in marks and enters(node)):
        if node not in marks and enters(node) and any(arg in found for arg in node.args):
            found[node] = np.broadcast_to(_pass_on(node, [of(arg) for arg in node.args]), node.shape)
    return [of(root) for root in roots]


def is_cellwise(node: Node) -> bool:
    """False for a summary of data, which counts as a plain number and not as its cells."""
    return node.op != "statistic"


def compact(marks: Array) -> Array:
    """Without the repetitions of a broadcast, to which it broadcasts again."""
    return marks[(*(slice(None if stride else 1) for stride in marks.strides), ...)]


def _highest(marks: Array, axis: int | tuple[int, ...]) -> Array:
    return np.asarray(compact(marks).max(axis=axis, initial=NOTHING, keepdims=True))


def _pass_on(node: Node, marks: list[Array]) -> Array:
    first = node.args[0]
    if node.op == "take":
        return np.asarray(marks[0].ravel()[node.detail])
    if node.op == "lookup":
        return np.asarray(np.maximum(marks[0].max(initial=NOTHING), compact(marks[1])))
    if node.op == "concat":
        return np.concatenate([piece.ravel() for piece in marks])
    if node.op == "where" and first.is_constant:
        return np.maximum(marks[0], np.where(first.numbers, marks[1], marks[2]))
    if node.op in ELEMENTWISE:
        return np.asarray(reduce(np.maximum, map(compact, marks)))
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


def restarts(gain: Node) -> Array:
    """Where a scan forgets its past, since its gain is the constant 0."""
    if gain.op == "where" and gain.args[0].is_constant and gain.args[1].equals(0):
        return np.asarray(gain.args[0].numbers != 0)
    return np.asarray(gain.is_constant and gain.numbers == 0)


def _running_highest(gain: Node, marks: Array) -> Array:
    floors = np.cumsum(np.broadcast_to(restarts(gain), marks.shape), axis=-1) * (marks.max(initial=0) + 2)
    return np.asarray(np.maximum.accumulate(marks + floors, axis=-1) - floors)


def is_missing(values: Array) -> Array:
    if values.dtype == object:
        return np.asarray(np.equal(values, np.array(None)))
    return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)


def has_gaps(node: Node) -> bool:
    return node.value is not None and bool(is_missing(node.value).any())


def gap_marks(node: Node) -> Array:
    """The flat position of each missing cell of a constant, and NOTHING for the others."""
    assert node.value is not None
    return np.where(is_missing(node.value), positions(node.shape), NOTHING)


def listing(names: Collection[str], most: int = 12) -> str:
    return ", ".join(f"`{name}`" for name in islice(names, most)) + ", ..." * (len(names) > most)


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
    columns = [n for n in walk([node]) if n.op == "data" and (n.ndim or only_missing or n is node)]
    stride = max((column.size for column in columns), default=0)
    marks = {}
    for number, column in enumerate(reversed(columns)):
        cells = gap_marks(column) if only_missing else positions(column.shape)
        marks[column] = np.where(cells == NOTHING, NOTHING, cells + number * stride)
    mark = int(spread(node, marks).flat[position])
    if mark == NOTHING:
        element = ", ".join(map(str, np.unravel_index(position, node.shape)))
        return f" at position [{element}]" if node.shape else ""
    origin = columns[-1 - mark // stride]
    name, record = origin.detail
    if not origin.ndim:
        return f" in `{name}` ({record.place})"
    cell = [int(place) for place in np.unravel_index(mark % stride, origin.shape)]
    return f" in `{name}{cell if origin.ndim > 1 else ''}`, {record.describe_row(cell[0])}"


def _is_word(cell: str | None) -> bool:
    return cell is not None and cell not in MISSING_NUMBER and not is_number(cell)


def not_numbers(name: str, text: Node) -> str:
    """The sentence for text where numbers are needed. It names the cell that made the column text."""
    assert text.value is not None
    position = next((place for place, cell in enumerate(text.value.flat) if _is_word(cell)), 0)
    found = f"holds the text {describe(text, position)}" if text.size else "is text"
    return f"`{name}` must be numbers, but {found}."


def describe(node: Node, position: int) -> str:
    """An element of a constant, and where it is."""
    assert node.value is not None
    return show(node.value.item(position)) + locate(node, position)
