"""Turns sums over many short rows on their side, so that loops run along the long axis."""

from collections.abc import Sequence

from cython_kernels.tape.code import TILE
from workbench.compiler.tiles import SHORTEST_ROW
from workbench.language import arrays
from workbench.language.folding import ELEMENTWISE, Shape
from workbench.language.nodes import Node, make
from workbench.language.traversal import varies, walk


def along_long_axes(sums: Sequence[Node]) -> list[Node]:
    """Nodes with the same sums."""
    turned: dict[Node, Node] = {}
    for shape in dict.fromkeys(node.shape for node in sums):
        if len(shape) == 2 and 1 < shape[1] < SHORTEST_ROW <= shape[0]:
            turned |= _turned([node for node in sums if node.shape == shape and node.size > TILE], shape)
    return [turned.get(node, node) for node in sums]


def _turned(roots: Sequence[Node], shape: Shape) -> dict[Node, Node]:
    """On short rows each broadcast is a gather. Once turned, each whole array is one instead."""

    def is_inner(node: Node) -> bool:
        return node.op in ELEMENTWISE and node.shape == shape and varies(node)

    nodes = walk(roots, is_inner)
    arrays_read = [node for node in nodes if varies(node) and node.size > 1 and not is_inner(node)]
    wholes = [node for node in arrays_read if node.shape == shape]
    new_gathers = sum(node.op != "take" or arrays.is_run(node.detail) for node in wholes)
    if new_gathers >= len(arrays_read) - len(wholes):
        return {}
    turned: dict[Node, Node] = {}
    for node in nodes:
        if is_inner(node):
            turned[node] = make(node.op, tuple(turned[arg] for arg in node.args), shape[::-1])
        elif node.size == 1:
            turned[node] = node
        else:
            turned[node] = arrays.take(node, arrays.positions((1, *node.shape)[-2:]).T)
    return {root: turned[root] for root in roots}
