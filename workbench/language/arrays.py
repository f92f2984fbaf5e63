"""Operations that rearrange, reduce or multiply arrays, in terms of a few primitives."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from workbench.errors import InputError
from workbench.language.folding import Array, Shape
from workbench.language.nodes import (
    Node,
    Operand,
    ShapeMismatchError,
    as_node,
    broadcast_shapes,
    checked,
    constant,
    exp,
    make,
    where,
)


def positions(shape: Shape) -> Array:
    """Each element's flat position. Whatever NumPy does to this array, `take` does to a node."""
    return np.arange(prod(shape)).reshape(shape)


def is_run(places: Array) -> bool:
    """Whether flat positions are consecutive."""
    if places.size < 2:
        return places.size == 1
    flat = places.ravel()
    return bool(flat[-1] - flat[0] == flat.size - 1 and (flat[1:] > flat[:-1]).all())


def take(x: Node, places: Array) -> Node:
    """The elements of `x` at flat positions `places`, in their shape."""
    places = np.asarray(places)
    if x.op == "take":
        x, places = x.args[0], np.asarray(x.detail.ravel()[places])
    if places.shape == x.shape and is_run(places):
        return x
    value = None if x.value is None else np.asarray(x.value.ravel()[places], x.value.dtype)
    return Node("take", (x,), places.shape, value, places)


def lookup(table: Node, places: Node, whole: int = 0) -> Node:
    """As `take`, but the places may depend on discrete variables. NaN where one is outside the table.

    `whole` promises that the result's last axes are as many whole axes of the table.
    """
    if not places.is_constant:
        return Node("lookup", (table, places), checked(places.shape), detail=whole)
    is_inside = (places.numbers >= 0) & (places.numbers < table.size)
    found = take(table, np.where(is_inside, places.numbers, 0).astype(np.intp))
    return found if is_inside.all() else where(is_inside, found, np.nan)


def scatter(x: Node, places: Node, size: int) -> Node:
    """For each of `size` positions, the sum of the elements of `x` whose place it is. Both broadcast."""
    shape = broadcast_shapes(x.shape, places.shape)
    if size == 1:
        return reshape(reduce("sum", reshape(broadcast_to(x, shape), (prod(shape),))), (1,))
    x, places = x if x.size == 1 else broadcast_to(x, shape), broadcast_to(places, shape)
    if not (x.is_constant and places.is_constant):
        return Node("scatter", (x, places), (size,))
    weights = np.broadcast_to(x.numbers.ravel(), places.size)
    return constant(np.bincount(places.numbers.astype(np.intp).ravel(), weights, size))


def source_of(x: Node) -> tuple[Node, Array]:
    """The node that `x` rearranges, and where in it each element of `x` is."""
    return (x.args[0], x.detail) if x.op == "take" else (x, positions(x.shape))


def index(x: Node, key: Any) -> Node:
    """`x[key]`, in time that goes with the result's size."""
    places: Array = np.broadcast_to(0, x.shape)[key]
    checked(places.shape)
    for axis, length in enumerate(x.shape):
        offsets = np.arange(length).reshape(length, *[1] * (x.ndim - axis - 1)) * prod(x.shape[axis + 1 :])
        places = places + np.broadcast_to(offsets, x.shape)[key]
    return take(x, places)


def _viewed(x: Node, view: Callable[[Array], Array]) -> Node:
    """The `take` that does what `view` does to an array. It copies no data."""
    source, places = source_of(x)
    places = view(places)
    if places.shape == source.shape and is_run(places):
        return source
    return Node("take", (source,), places.shape, None if x.value is None else view(x.value), places)


def reshape(x: Node, shape: Shape) -> Node:
    return x if shape == x.shape else _viewed(x, lambda array: array.reshape(shape))


def unsqueeze(x: Node) -> Node:
    """`x[..., None]`."""
    return reshape(x, (*x.shape, 1)) if x.shape else x


def broadcast_to(x: Node, shape: Shape) -> Node:
    return x if shape == x.shape else take(x, np.broadcast_to(positions(x.shape), checked(shape)))


def move_axis(x: Node, source: int, destination: int) -> Node:
    if source % x.ndim == destination % x.ndim:
        return x
    return _viewed(x, lambda array: np.moveaxis(array, source, destination))


def transpose(x: Node) -> Node:
    """Swaps the last two axes."""
    return move_axis(x, -1, -2)


def diagonal(x: Node) -> Node:
    steps = np.arange(x.shape[-1])
    return index(x, (..., steps, steps))


def join(pieces: Sequence[Node]) -> Node:
    """All the pieces' elements, in one flat array."""
    pieces = [piece for piece in pieces if piece.size] or pieces[:1]
    source, *others = {piece.args[0] if piece.op == "take" else piece for piece in pieces}
    if not others:
        return take(source, np.concatenate([source_of(piece)[1].ravel() for piece in pieces]))
    return make("concat", tuple(pieces), (sum(piece.size for piece in pieces),))


def side_by_side(vector: Node, shapes: Iterable[Shape]) -> list[Node]:
    """The consecutive arrays of these shapes that a vector holds."""
    pieces, start = [], 0
    for shape in shapes:
        pieces.append(take(vector, start + positions(shape)))
        start += prod(shape)
    return pieces


def overwritten(x: Node, places: Array, values: Node) -> Node:
    """`x`, with the elements of `values` at these flat positions."""
    choices = positions(x.shape)
    choices.flat[places.ravel()] = x.size + np.arange(values.size)
    return take(join([x, values]), choices)


def dealt(pieces: Sequence[Node], kinds: Array) -> Node:
    """An array shaped as `kinds`. The elements of its least kind are the first piece, and so on."""
    return take(join(pieces), np.argsort(np.argsort(kinds, axis=None, kind="stable")).reshape(kinds.shape))


def concatenate(operands: Sequence[Operand], axis: int = -1) -> Node:
    """As NumPy's, but a scalar is repeated to fill one place along the axis."""
    pieces = [as_node(operand) for operand in operands]
    shape = list(max(pieces, key=lambda piece: piece.ndim).shape or (1,))
    shape[axis] = 1
    pieces = [piece if piece.shape else broadcast_to(piece, tuple(shape)) for piece in pieces]
    starts = np.cumsum([0, *(piece.size for piece in pieces)])
    checked((int(starts[-1]),))
    try:
        places = np.concatenate([positions(p.shape) + s for p, s in zip(pieces, starts, strict=False)], axis)
    except ValueError:
        listed = " and ".join(dict.fromkeys(str(piece.shape) for piece in pieces))
        raise InputError(f"Arrays of shapes {listed} cannot be joined.") from None
    return take(join(pieces), places)


def reduce(op: str, x: Node) -> Node:
    """One of `folding.REDUCTIONS`, over the last axis."""
    if x.shape[-1] == 0:
        return constant(np.full(x.shape[:-1], 0.0 if op == "sum" else -np.inf))
    return reshape(x, x.shape[:-1]) if x.shape[-1] == 1 else make(op, (x,), x.shape[:-1])


def softmax(x: Node) -> Node:
    return exp(x - unsqueeze(make("logsumexp", (x,), x.shape[:-1])))


def scan(gain: Operand, shock: Node) -> Node:
    """`h[t] = gain[t] * h[t - 1] + shock[t]` along the last axis, from `h[0] = shock[0]`."""
    gain = as_node(gain)
    return make("scan", (gain if gain.size == 1 else broadcast_to(gain, shock.shape), shock), shock.shape)


def cumsum(x: Node) -> Node:
    return scan(1.0, x)


def steps(x: Node) -> Node:
    """The inverse of `cumsum`: the first element, and then each one's excess over the one before."""
    return x - concatenate([0.0, index(x, (..., slice(-1)))]) if x.shape[-1] > 1 else x


def matmul(a: Node, b: Node) -> Node:
    """As NumPy's. The primitive is a matrix times a vector, or two batches of matrices."""
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ShapeMismatchError(f"The shapes {a.shape} and {b.shape} do not fit `@`.")
    if b.ndim == 1:
        if a.ndim == 1:
            return reduce("sum", a * b)
        rows = reshape(a, (prod(a.shape[:-1]), b.size))
        return reshape(make("matmul", (rows, b), rows.shape[:1]), a.shape[:-1])
    if a.ndim == 1:
        return matmul(transpose(b), a)
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = broadcast_to(a, batch + a.shape[-2:]), broadcast_to(b, batch + b.shape[-2:])
    return make("matmul", (a, b), (*a.shape[:-1], b.shape[-1]))


def cholesky(x: Node) -> Node:
    """NaN unless `x` is symmetric and positive definite."""
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise InputError(f"A square matrix is needed here, not shape {x.shape}.")
    if x.op == "lookup" and x.detail >= 2:
        return lookup(cholesky(x.args[0]), x.args[1], x.detail)
    if x.op == "take" and x.args[0].size < x.size and x.args[0].shape[-2:] == x.shape[-2:]:
        cells = positions(x.shape[-2:])
        if (x.detail == x.detail[..., :1, :1] // cells.size * cells.size + cells).all():
            return take(cholesky(x.args[0]), x.detail)
    return make("cholesky", (x,), x.shape)


def solve(factor: Node, vectors: Node) -> Node:
    """`inverse(factor) @ v` for each `v` along the last axis of `vectors`. Factors are lower triangles."""
    size = factor.shape[-1]
    shape = (*broadcast_shapes(factor.shape[:-2], vectors.shape[:-1]), size)
    vectors = broadcast_to(vectors, shape)
    if factor.size > size * size:
        rows = reshape(vectors, (*shape[:-1], 1, size))
        return reshape(make("solve", (broadcast_to(factor, (*shape, size)), rows), rows.shape), shape)
    factor, rows = reshape(factor, (size, size)), reshape(vectors, (vectors.size // size, size))
    if len(shape) == 1 or rows.shape[0] <= 4 * size:
        return reshape(make("solve", (factor, rows), rows.shape), shape)
    # Many short rows: one inverse, and then a product that runs along the long axis.
    inverse = transpose(make("solve", (factor, constant(np.eye(size))), factor.shape))
    return reshape(transpose(matmul(inverse, transpose(rows))), shape)
