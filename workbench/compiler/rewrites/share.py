"""Computes nothing twice: equal nodes become one, and a function of repeated elements is applied first."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from workbench.compiler.rewrites.simplify import simplified
from workbench.language.arrays import take
from workbench.language.folding import ELEMENTWISE, Array
from workbench.language.nodes import Node, make
from workbench.language.traversal import rebuild

SAMPLE = 64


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


def _before_indexing(node: Node, finish: Callable[[Node], Node]) -> Node | None:
    """f(x)[places] for f(x[places]), where that is fewer elements."""
    wide = [arg for arg in node.args if arg.shape]
    if node.op not in ELEMENTWISE or node.is_constant or not wide or any(arg is not wide[0] for arg in wide):
        return None
    if wide[0].op != "take":
        return None
    source, places = wide[0].args[0], wide[0].detail
    if source.op == "variable" and places.size:
        # The position holds other parameters too.
        first, last = int(places.min()), int(places.max())
        if 2 * (last + 1 - first) > node.size:
            return None
        source, places = finish(take(source, np.arange(first, last + 1))), places - first
    if source.size >= node.size:
        return None
    args = tuple(source if arg.shape else arg for arg in node.args)
    return take(finish(make(node.op, args, source.shape)), places)


def share(roots: Sequence[Node], simplifies: bool = False) -> list[Node]:
    seen: dict[Hashable, Node] = {}

    def unique(node: Node) -> Node:
        if node.value is not None:
            return seen.setdefault(_key(node.value), node)
        if node.op == "variable":
            return node
        detail = _key(node.detail) if node.op == "take" else node.detail
        return seen.setdefault((node.op, node.args, node.shape, detail), node)

    def finish(node: Node) -> Node:
        return unique(simplified(node) if simplifies else node)

    shared = rebuild(roots, lambda node: finish(_before_indexing(node, finish) or node))
    # Algebra makes nodes of its own.
    return rebuild(shared, unique) if simplifies else shared
