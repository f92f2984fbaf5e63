"""The curvature of an objective whose rows meet the parameters only through linear predictors.

With predictors X b and Z b it is the sum of X' W Z over their pairs, where the diagonal W holds the rows'
second derivatives. That takes two gradients for each predictor, and not two for each parameter.
"""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from cython_kernels.tape.tape import Tape
from workbench.compiler.lowering import lower_density
from workbench.compiler.summands import Sum
from workbench.estimators.space import Space
from workbench.language import arrays
from workbench.language.folding import ELEMENTWISE, Array
from workbench.language.nodes import Node
from workbench.language.traversal import Substitution, varies, walk

LEAST_WORK = 1e6
"""In rows times parameters squared. Below it, a gradient for each parameter costs less than another tape."""
_STEP = 1e-6
_SHARE = 1e-4  # of the distance over which a row's density changes by about 1
_MOST_SHORTENINGS = 4
_BLOCK = 4096  # rows, whose weighted copy stays in the cache


@dataclass(frozen=True)
class _Predictor:
    """`design @ position[columns]`, which is at `rows` among the tape's inputs. The design may be sparse."""

    design: Any
    columns: Array
    rows: slice


def _is_rowwise(node: Node) -> bool:
    """Whether each element depends only on scalars, and on the same element of other arrays."""
    return (
        varies(node)
        and node.op in ELEMENTWISE
        and all(arg.is_constant or arg.size in (1, node.size) for arg in node.args)
    )


def _is_predictor(node: Node, position: Node) -> bool:
    if node.op == "matmul" and node.args[0].is_constant and (node.args[0].ndim, node.args[1].ndim) == (2, 1):
        node = node.args[1]
    return arrays.source_of(node)[0] is position


def _design(node: Node) -> tuple[Any, Array]:
    from scipy.sparse import csr_array

    if node.op == "matmul":
        return node.args[0].numbers, arrays.source_of(node.args[1])[1]
    if node.size == 1:
        return np.ones((1, 1)), arrays.source_of(node)[1].ravel()
    columns, codes = np.unique(arrays.source_of(node)[1].ravel(), return_inverse=True)
    return csr_array((np.ones(node.size), codes, np.arange(node.size + 1))), columns


def _product(left: Any, weights: Array, right: Any) -> Array:
    """X' W Z, for a column of `weights`. A Z of one row stands for all."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for start in range(0, len(weights), _BLOCK):
        rows = slice(start, start + _BLOCK)
        total = total + left[rows].T @ (weights[rows] * (right[rows] if right.shape[0] > 1 else right))
    return total


class Predictors:
    """`nodes` are all the ways in which `density` reads the position, from the longest to the shortest."""

    def __init__(self, density: Sum, nodes: list[Node]) -> None:
        ends = list(accumulate((node.size for node in nodes), initial=0))
        inputs = Node("variable", (), (ends[-1],), detail="position")
        self._predictors, located = [], Substitution()
        for node, start in zip(nodes, ends, strict=False):
            self._predictors.append(_Predictor(*_design(node), slice(start, start + node.size)))
            located.done[node] = arrays.take(inputs, start + arrays.positions(node.shape))
        summands = [
            replace(each, node=located(each.node), factor=each.factor and located(each.factor))
            for each in density.summands
        ]
        self._tape = Tape(lower_density(Sum(summands, np.zeros(inputs.size), 0.0), inputs))

    def _bends(self, values: Array, rows: slice) -> Array:
        """How fast each slope falls as these inputs rise, over a step that is short in their own units."""
        length = _STEP * float(abs(values[rows]).max(initial=1))
        for _ in range(_MOST_SHORTENINGS):
            step, points = 2 ** np.round(np.log2(length)), np.array([values, values])  # adds with no rounding
            points[:, rows] += [[-step], [step]]
            behind, ahead = self._tape.evaluate(points)[1]
            bends = (behind - ahead) / (2 * step)
            length = _SHARE / np.sqrt(abs(bends[rows]).mean() + 1e-300)
            if not step > 10 * length:
                break
        return np.asarray(bends)

    def curvature(self, position: Array) -> Array:
        """The negative Hessian."""
        values = np.concatenate([each.design @ position[each.columns] for each in self._predictors])
        total = np.zeros((len(position), len(position)))
        for number, moved in enumerate(self._predictors):
            if not np.isfinite(bends := self._bends(values, moved.rows)).all():
                return total + np.nan
            for other in self._predictors[: number + 1]:
                weights = bends[other.rows, None]
                if moved.design.shape[0] in (1, len(weights)) and weights.any():
                    block = _product(other.design, weights, moved.design)
                    np.add.at(total, np.ix_(other.columns, moved.columns), block / (1 + (other is moved)))
        return total + total.T


def find_predictors(space: Space) -> Predictors | None:
    """If the objective has that form, and it pays to use it."""
    roots = [node for each in space.sum.summands for node in (each.node, each.factor) if node is not None]
    nodes = [node for node in walk(roots, _is_rowwise) if varies(node) and not _is_rowwise(node)]
    nodes.sort(key=lambda node: -node.size)
    pays = 0 < len(nodes) < space.size and nodes[0].size * space.size**2 >= LEAST_WORK
    if pays and all(_is_predictor(node, space.position) for node in nodes):
        return Predictors(space.sum, nodes)
    return None
