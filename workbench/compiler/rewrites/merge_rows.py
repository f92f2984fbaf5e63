"""Rows of a likelihood that share all their parameters become one row of sufficient statistics."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from workbench.language.folding import ELEMENTWISE, Array, Shape
from workbench.language.nodes import Node, apply, constant
from workbench.language.traversal import select, walk

FEWEST_ROWS = 16


def _distinguishing(parameters: Sequence[Node], shape: Shape) -> Iterator[Array | None]:
    """Arrays on all of which two rows must agree. None stands for one on which all rows differ."""

    def enters(node: Node) -> bool:
        return node.op in ELEMENTWISE and not node.is_constant and node.size > 1

    for node in walk(parameters, enters):
        if node.size == 1 or enters(node):
            continue
        if node.is_constant or node.op == "take":
            yield np.broadcast_to(node.numbers if node.is_constant else node.detail, shape).ravel()
        elif node.op == "matmul" and node.args[0].is_constant and node.shape == shape and node.ndim == 1:
            yield from node.args[0].numbers.T
        elif node.shape != shape:
            yield np.broadcast_to(np.arange(node.size).reshape(node.shape), shape).ravel()
        else:
            yield None


def _groups(parameters: Sequence[Node], shape: Shape) -> tuple[Array, Array] | None:
    """The first row of each group and each row's group, if that at least halves the rows."""
    size = int(np.prod(shape))
    firsts, groups = np.zeros(1, np.intp), np.zeros(size, np.intp)
    for column in _distinguishing(parameters, shape):
        if column is None:
            return None
        values, codes = np.unique(column, return_inverse=True)
        if 2 * len(values) > size:
            return None
        _, firsts, groups = np.unique(groups * len(values) + codes, return_index=True, return_inverse=True)
        if 2 * len(firsts) > size:
            return None
    return firsts, groups


def _normal(groups: Array, outcome: Array, mean: Node, precision: Node) -> Node:
    counts = np.bincount(groups)
    centres = np.bincount(groups, outcome) / counts
    squares = np.bincount(groups, (outcome - centres[groups]) ** 2)
    return apply("normal", centres, mean, precision * np.sqrt(counts)) - 0.5 * squares * apply(
        "square", precision
    )


def _binomial(groups: Array, successes: Array, failures: Array, log_odds: Node) -> Node:
    return apply("binomial_logit", np.bincount(groups, successes), np.bincount(groups, failures), log_odds)


def _poisson(groups: Array, outcome: Array, log_rate: Node) -> Node:
    totals, log_counts = np.bincount(groups, outcome), np.log(np.bincount(groups))
    return apply("poisson_log", totals, log_rate + log_counts) - constant(totals * log_counts)


# For each kernel, how many of its first arguments are data, and its form on groups.
_KERNELS: dict[str, tuple[int, Callable[..., Node]]] = {
    "normal": (1, _normal),
    "binomial_logit": (2, _binomial),
    "poisson_log": (1, _poisson),
}


def merge_rows(node: Node) -> Node | None:
    """A node with the same sum."""
    if node.op not in _KERNELS:
        return None
    count, merged = _KERNELS[node.op]
    data, parameters = node.args[:count], node.args[count:]
    is_worthwhile = node.size >= FEWEST_ROWS or node.size > max(parameter.size for parameter in parameters)
    if not (is_worthwhile and all(arg.is_constant for arg in data)) or not (
        found := _groups(parameters, node.shape)
    ):
        return None
    firsts, groups = found
    outcomes = (np.broadcast_to(arg.numbers, node.shape).ravel() for arg in data)
    return merged(groups, *outcomes, *(select(parameter, node.shape, firsts) for parameter in parameters))
