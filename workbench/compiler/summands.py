"""Splits a log density into the sums that the tape must compute, and what needs no computing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.language.folding import Array, Shape
from workbench.language.identities import times
from workbench.language.nodes import Node, constant
from workbench.language.traversal import varies, walk

type Weight = float | Array


@dataclass(frozen=True)
class Summand:
    """`weight` times the scalar `factor` times the sum of the elements of `node`."""

    node: Node
    weight: float = 1.0
    factor: Node | None = None

    def as_node(self) -> Node:
        """One whose elements have this sum."""
        return (self.node if self.factor is None else self.factor * self.node) * self.weight


@dataclass(frozen=True)
class Sum:
    """`constant` + `linear` @ position + the summands."""

    summands: list[Summand]
    linear: Array
    constant: float


def summed_to(weight: Weight, shape: Shape, smaller: Shape) -> Weight:
    """The weights of an array's elements, given those of the `shape` that it is broadcast to."""
    if isinstance(weight, float):
        return weight * (int(np.prod(shape)) // int(np.prod(smaller))) if shape != smaller else weight
    padded = (1,) * (len(shape) - len(smaller)) + smaller
    axes = tuple(axis for axis, length in enumerate(padded) if length != shape[axis])
    return _plain(np.broadcast_to(weight, shape).sum(axis=axes).reshape(smaller))


def _plain(weight: Array) -> Weight:
    """One number if they are all the same."""
    return float(weight.flat[0]) if weight.size == 1 or (weight == weight.flat[0]).all() else weight


def _is_worth_spreading(take: Node) -> bool:
    """Whether its source should have a weight for every element, though most may be 0."""
    source = take.args[0]
    return source.op == "variable" or source.size <= (16 if source.op == "subtract" else 2) * take.size


def _shares(node: Node, weight: Weight) -> Iterator[tuple[Node, Weight]]:
    """The weights of the arguments of a node that is linear in them; nothing for any other node."""
    if node.op in ("add", "subtract"):
        for arg, sign in zip(node.args, (1.0, 1.0 if node.op == "add" else -1.0), strict=True):
            yield arg, summed_to(sign * weight, node.shape, arg.shape)
    elif node.op in ("multiply", "times", "divide"):
        other, scale = node.args if node.args[1].is_constant or node.op == "divide" else node.args[::-1]
        if scale.is_constant:
            with np.errstate(all="ignore"):
                factor = 1 / scale.numbers if node.op == "divide" else scale.numbers
            if np.isfinite(factor).all():
                yield other, summed_to(weight * _plain(np.asarray(factor)), node.shape, other.shape)
    elif node.op == "sum":
        yield (
            node.args[0],
            weight if isinstance(weight, float) else np.broadcast_to(weight[..., None], node.args[0].shape),
        )
    elif node.op == "where" and node.args[0].is_constant and not np.isnan(node.args[0].numbers).any():
        chosen = np.broadcast_to(node.args[0].numbers != 0, node.shape)
        for arg, mask in zip(node.args[1:], (chosen, ~chosen), strict=True):
            yield arg, summed_to(weight * mask, node.shape, arg.shape)
    elif node.op == "take" and _is_worth_spreading(node):
        source = node.args[0]
        counts = np.bincount(node.detail.ravel(), np.broadcast_to(weight, node.shape).ravel(), source.size)
        yield source, _plain(counts.reshape(source.shape))
    elif node.op == "matmul" and node.args[0].is_constant and node.args[0].ndim == 2:
        totals = node.args[0].numbers.T @ np.full(node.shape, weight)
        if np.isfinite(totals).all():
            yield node.args[1], _plain(totals)
    elif node.op == "concat":
        start = 0
        for piece in node.args:
            share = (
                weight
                if isinstance(weight, float)
                else _plain(weight[start : start + piece.size].reshape(piece.shape))
            )
            yield piece, share
            start += piece.size


def collect(parts: Sequence[Node], position: Node) -> Sum:
    """Pushes each element's weight down through all that is linear, so that like terms merge.

    Thus log(sigma) is computed once for all the rows, and counts collapse to their totals.
    """
    weights: dict[Node, Weight] = {}
    for part in parts:
        weights[part] = weights.get(part, 0.0) + 1.0
    summands: list[Summand] = []
    linear, offset = np.zeros(position.size), 0.0
    for node in reversed(walk(parts, varies)):
        weight = weights.pop(node, 0.0)
        if not node.size or (isinstance(weight, float) and weight == 0):
            continue
        if node.is_constant:
            offset += (
                weight * float(node.numbers.sum())
                if isinstance(weight, float)
                else float(times(weight, node).numbers.sum())
            )
        elif node is position:
            linear += weight
        elif shares := list(_shares(node, weight)):
            for arg, share in shares:
                weights[arg] = weights.get(arg, 0.0) + share
        else:
            summands.append(_summand(node, weight))
    return Sum(summands[::-1], linear, offset)


def _summand(node: Node, weight: Weight) -> Summand:
    if not isinstance(weight, float):
        return Summand(times(constant(weight), node))
    if node.op == "multiply" and node.size > 1:
        for factor, rest in (node.args, node.args[::-1]):
            if factor.size == 1:
                return Summand(rest, weight, factor)
    return Summand(node, weight)
