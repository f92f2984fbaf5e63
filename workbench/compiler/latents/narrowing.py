"""An expression in which every element of a latent has one state, in the smallest shape that holds it.

With `z` at 1, `mu[z]` becomes the scalar `mu[1]`, however many rows `z` has.
"""

from collections.abc import Mapping

import numpy as np

from workbench.language import arrays
from workbench.language.folding import ELEMENTWISE, REDUCTIONS, Array
from workbench.language.nodes import Node, apply, constant
from workbench.language.traversal import varies, walk, with_args


class Narrowing:
    """Maps a node to one that broadcasts to its shape."""

    def __init__(self, states: Mapping[Node, int]) -> None:
        self._done = {node: constant(float(state)) for node, state in states.items()}

    def __call__(self, root: Node, own_ndim: int = 0) -> Node:
        """The last `own_ndim` axes keep their lengths."""
        done = self._done
        for node in walk([root], lambda node: varies(node) and node not in done):
            if node not in done:
                args = [done[arg] for arg in node.args] if varies(node) else node.args
                is_same = all(new is old for new, old in zip(args, node.args, strict=True))
                done[node] = node if is_same else _narrowed(node, list(args))
        return _widened(done[root], root, own_ndim)


def _widened(narrow: Node, node: Node, ndim: int) -> Node:
    own = node.shape[max(0, node.ndim - ndim) :] if ndim else ()
    batch = narrow.shape[: max(0, narrow.ndim - len(own))]
    return arrays.broadcast_to(_squeezed(narrow), (batch if max(batch, default=1) > 1 else ()) + own)


def _squeezed(node: Node) -> Node:
    """Without leading axes of length 1."""
    leading = next((axis for axis, length in enumerate(node.shape) if length > 1), node.ndim)
    return arrays.reshape(node, node.shape[leading:])


def _collapsed(places: Array) -> Array:
    for axis in range(places.ndim):
        first = places.take([0], axis)
        places = first if places.shape[axis] > 1 and (places == first).all() else places
    return places


def _narrowed(node: Node, args: list[Node]) -> Node:
    if node.op == "where" and args[0].is_constant and args[0].size == 1:
        return args[1] if args[0].numbers.item() else args[2]
    if node.op == "multiply" and any(arg.equals(0) for arg in args):
        return constant(0.0)
    if node.op in ELEMENTWISE:
        return apply(node.op, *args)
    if node.op == "take":
        if args[0].size == 1:
            return arrays.reshape(args[0], ())
        spread = np.broadcast_to(arrays.positions(args[0].shape), node.args[0].shape)
        return _squeezed(arrays.take(args[0], _collapsed(spread.ravel()[node.detail])))
    if node.op == "lookup":
        return _squeezed(
            arrays.lookup(arrays.broadcast_to(args[0], node.args[0].shape), args[1], node.detail)
        )
    if node.op in REDUCTIONS:
        return arrays.reduce(node.op, _widened(args[0], node.args[0], 1))
    if node.op == "cholesky":
        return arrays.cholesky(_widened(args[0], node.args[0], 2))
    if node.op == "matmul" and node.args[1].ndim == 1:
        return arrays.matmul(_widened(args[0], node.args[0], 1), _widened(args[1], node.args[1], 1))
    if node.op == "matmul":
        return arrays.matmul(*(_widened(new, old, 2) for new, old in zip(args, node.args, strict=True)))
    return with_args(
        node, [arrays.broadcast_to(new, old.shape) for new, old in zip(args, node.args, strict=True)]
    )
