"""A sum of coefficients times columns becomes one matrix product, however it was spelled."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, constant
from workbench.language.traversal import walk

_LINEAR = ("add", "subtract", "multiply", "divide")


@dataclass(frozen=True)
class Predictor:
    """`columns.T @ coefficients + offset` + the `rest`, which is not of that form."""

    columns: list[Array]
    coefficients: list[Node]
    offset: Array
    rest: list[Node]

    @property
    def width(self) -> int:
        return sum(coefficient.size for coefficient in self.coefficients)

    def design(self, rows: int) -> Array:
        """`width` by `rows`."""
        pairs = zip(self.columns, self.coefficients, strict=True)
        return np.concatenate([np.broadcast_to(column, (each.size, rows)) for column, each in pairs])

    def as_node(self, rows: int) -> Node:
        product = arrays.matmul(constant(self.design(rows).T), arrays.join(self.coefficients))
        return reduce(add, [*self.rest, *([constant(self.offset)] if self.offset.any() else [])], product)


def _is_linear(node: Node) -> bool:
    if node.op not in _LINEAR or node.is_constant or node.size == 1:
        return False
    left, right = node.args
    return node.op in ("add", "subtract") or right.is_constant or (node.op == "multiply" and left.is_constant)


def predictor_of(root: Node) -> Predictor:
    """For a vector or a scalar."""
    scales: dict[Node, Array] = {root: np.ones(())}
    columns, coefficients, rest = [], [], []
    offset = np.zeros(())
    for node in reversed(walk([root], _is_linear)):
        if (scale := scales.pop(node, None)) is None:
            continue
        if node.is_constant:
            offset = offset + scale * node.numbers
        elif node.size == 1:
            columns.append(scale)
            coefficients.append(node)
        elif node.op == "matmul" and node.args[0].is_constant:
            matrix = node.args[0].numbers.T
            columns.append(matrix if (scale == 1).all() else matrix * scale)
            coefficients.append(node.args[1])
        elif _is_linear(node):
            for arg, share in _shares(node):
                scales[arg] = scales.get(arg, 0) + scale * share
        else:
            rest.append(node * constant(scale))
    return Predictor(columns[::-1], coefficients[::-1], offset, rest)


def _shares(node: Node) -> list[tuple[Node, Array | float]]:
    left, right = node.args
    if node.op in ("add", "subtract"):
        return [(left, 1.0), (right, 1.0 if node.op == "add" else -1.0)]
    if node.op == "divide":
        with np.errstate(all="ignore"):
            return [(left, 1 / right.numbers)]
    return [(left, right.numbers)] if right.is_constant else [(right, left.numbers)]


def fuse_predictors(roots: list[Node]) -> dict[Node, Node]:
    """Replacements for the outermost linear expressions that have two or more terms."""
    nodes = walk(roots, lambda node: not node.is_constant)
    outermost = {
        arg: None for node in nodes if not (node.is_constant or _is_linear(node)) for arg in node.args
    }
    replacements = {}
    for node in outermost:
        if node.ndim == 1 and _is_linear(node):
            predictor = predictor_of(node)
            if len(predictor.coefficients) > 1:
                replacements[node] = predictor.as_node(node.size)
    return replacements
