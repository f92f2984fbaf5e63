"""Computes nothing twice: equal nodes become one, and a function of repeated elements is applied first."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from workbench.compiler.fusion.rewriting import steps_among
from workbench.compiler.rewrites.simplify import simplified
from workbench.language.arrays import lookup, take
from workbench.language.folding import ELEMENTWISE, Array
from workbench.language.nodes import Node, make
from workbench.language.traversal import rebuild, varies, walk, with_args

SAMPLE = 64
_CHOICES = ("where", "times")


class _Content:
    """An array as a key. It is neither copied nor, unless a sample matches, read whole."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __hash__(self) -> int:
        return hash(self.array.flat[:: 1 + self.array.size // SAMPLE].tobytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Content) and (
            other.array is self.array or bool((other.array == self.array).all())
        )


def _key(array: Array) -> Hashable:
    return array.shape, array.dtype.kind, array.tobytes() if array.size <= SAMPLE else _Content(array)


def _indexed(x: Node) -> tuple[Node, Array] | None:
    """The array that `x` repeats elements of, and their places."""
    source, places = x.args[0], x.detail
    if source.op == "variable" and places.size:
        # The position holds other parameters too.
        first, last = int(places.min()), int(places.max())
        is_repeated = 2 * (last + 1 - first) <= x.size
        return (take(source, np.arange(first, last + 1)), places - first) if is_repeated else None
    return (source, places) if source.size < x.size else None


def _before_indexing(node: Node, finish: Callable[[Node], Node]) -> Node | None:
    """f(x, y)[places] for f(x[places], y[places]), where that is fewer elements."""
    wide = [arg for arg in node.args if arg.shape]
    if node.op not in ELEMENTWISE or node.is_constant or not wide or any(arg.op != "take" for arg in wide):
        return None
    found = {arg: pair for arg in wide if (pair := _indexed(arg)) is not None}
    if len(found) < len(set(wide)):
        return None
    source, places = found[wide[0]]
    for other, others in found.values():
        if other.shape != source.shape or not (others is places or np.array_equal(others, places)):
            return None
    args = tuple(finish(found[arg][0]) if arg.shape else arg for arg in node.args)
    return take(finish(make(node.op, args, source.shape)), places)


def _before_lookup(node: Node, finish: Callable[[Node], Node]) -> Node | None:
    """The same, for computed places. One outside the table gives NaN, which a choice might have left out."""
    wide = [arg for arg in node.args if arg.shape]
    if node.op not in ELEMENTWISE or node.is_constant or not wide or any(arg.op != "lookup" for arg in wide):
        return None
    table, places = wide[0].args
    if table.size >= node.size or (node.op in _CHOICES and not node.args[0].shape):
        return None
    if any(arg.args[1] is not places or arg.args[0].shape != table.shape for arg in wide):
        return None
    args = tuple(arg.args[0] if arg.shape else arg for arg in node.args)
    return lookup(finish(make(node.op, args, table.shape)), places)


def share(roots: Sequence[Node], simplifies: bool = False) -> list[Node]:
    seen: dict[Hashable, Node] = {}

    def unique(node: Node) -> Node:
        if node.value is not None:
            return seen.setdefault(_key(node.value), node)
        if node.op == "variable":
            return node
        detail = _key(node.detail) if node.op == "take" else node.detail
        return seen.setdefault((node.op, node.args, node.shape, detail), node)

    def simplest(node: Node) -> Node:
        return unique(simplified(node))

    nodes = walk(roots, varies)
    spared = set(walk(steps_among(nodes), varies) if simplifies else nodes)
    shared: dict[Node, Node] = {}
    for original in nodes:
        node = (
            original if original.is_constant else with_args(original, [shared[arg] for arg in original.args])
        )
        finish = unique if original in spared else simplest
        shared[original] = finish(_before_indexing(node, finish) or _before_lookup(node, finish) or node)
    # Algebra makes nodes of its own.
    return (
        rebuild([shared[root] for root in roots], unique) if simplifies else [shared[root] for root in roots]
    )
