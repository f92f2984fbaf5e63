"""Keeps costly functions off rows that do not count, and off rows that repeat."""

from collections.abc import Sequence

import numpy as np

from cython_kernels.tape.code import KEEP_SLOPES
from workbench.compiler.fusion.selection import narrowed
from workbench.compiler.rewrites.repeats import classes_of
from workbench.language import arrays
from workbench.language.folding import ELEMENTWISE, SCALAR_KERNELS
from workbench.language.identities import times
from workbench.language.nodes import Node, constant, make
from workbench.language.traversal import Substitution, varies, walk

FEWEST_ROWS = 32

_COSTLY = {"exp", "log", "log1p", "tanh", "mixture", *KEEP_SLOPES, *SCALAR_KERNELS} - {"floor"}


def counted_rows(node: Node) -> Node:
    """A node with the same sum. Thus a probit model's two tails are each computed on their own rows."""
    if node.op == "times" and node.args[0].is_constant and node.args[0].shape == node.args[1].shape:
        weights, inner = node.args[0].numbers.ravel(), node.args[1]
    elif node.op == "take" and node.args[0].op in _COSTLY:
        weights, inner = np.bincount(node.detail.ravel(), minlength=node.args[0].size), node.args[0]
    else:
        return node
    if inner.op not in _COSTLY or inner.size < FEWEST_ROWS or weights.all() or not weights.any():
        return node
    places = np.flatnonzero(weights)
    return times(constant(weights[places]), narrowed(inner, places))


def tabulated(roots: Sequence[Node]) -> list[Node]:
    """A costly function of scalars and data is computed once for each distinct row of the data."""
    nodes = walk(roots, varies)
    is_costly: dict[Node, bool] = {}
    for node in nodes:
        is_array = node.size >= FEWEST_ROWS and node.op in ELEMENTWISE and varies(node)
        if is_array and all(arg.size == 1 or arg.is_constant or arg in is_costly for arg in node.args):
            is_costly[node] = node.op in _COSTLY or any(is_costly.get(arg) for arg in node.args)
    if not any(is_costly.values()):
        return list(roots)
    tables: dict[Node, Node] = {}
    wanted = set(roots)
    for node in reversed(nodes):
        if node in wanted and varies(node):
            if is_costly.get(node) and (table := _table(node)):
                tables[node] = table
            else:
                wanted.update(node.args)
    if not tables:
        return list(roots)
    # A table's scalars may themselves depend on other tables.
    substitution = Substitution()
    for node in reversed(tables):
        substitution.done[node] = substitution(tables[node])
    return [substitution(root) for root in roots]


def _table(root: Node) -> Node | None:
    parts = walk([root], lambda node: varies(node) and node.size > 1)
    columns = {
        part: np.broadcast_to(part.numbers, root.shape).ravel()
        for part in parts
        if part.is_constant and part.size > 1
    }
    if (rows := classes_of(list(columns.values()), root.size, root.size // 3)) is None:
        return None
    small: dict[Node, Node] = {}
    for part in parts:
        if part.size == 1:
            small[part] = arrays.reshape(part, ())
        elif part.is_constant:
            small[part] = constant(columns[part][rows.examples])
        else:
            small[part] = make(part.op, tuple(small[arg] for arg in part.args), (rows.count,))
    return arrays.take(small[root], rows.labels.reshape(root.shape))
