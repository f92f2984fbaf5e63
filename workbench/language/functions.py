"""Functions that make, join and rearrange labelled values."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from workbench import limits
from workbench.errors import InputError
from workbench.language import arrays, series
from workbench.language.cells import first_where, is_missing, locate, show
from workbench.language.domains import SIMPLEX
from workbench.language.folding import Shape
from workbench.language.labels import Grouping, LabelMismatchError, Value, align, complete, plain
from workbench.language.nodes import Node, checked, constant
from workbench.language.reductions import chosen_axis


def elementwise(operation: Callable[..., Node], *values: Value) -> Value:
    _, axes = align(*((value.shape, value.axes) for value in values))
    return without_new_nan(Value(operation(*(value.node for value in values)), axes), values, True)


def without_new_nan(result: Value, given: Sequence[Value], is_elementwise: bool = False) -> Value:
    """NaN marks a missing cell, so arithmetic on data may not make one of its own."""
    if result.node.value is None or result.is_text or not (made := is_missing(result.node.value)).any():
        return result
    for cells in (value.node.value for value in given if value.node.value is not None):
        made = made & ~(is_missing(cells) if is_elementwise else is_missing(cells).any())
    if (position := first_where(made)) is None:
        return result
    if result.node.op == "cholesky":
        raise InputError("This matrix is not symmetric and positive definite.")
    operands = " and ".join(
        show(np.broadcast_to(value.node.numbers, result.shape).item(position))
        for value in given
        if is_elementwise and value.node.is_constant
    )
    raise InputError(
        f"This is not a number{' for ' * bool(operands)}{operands}{locate(result.node, position)}."
    )


def _along(name: str, operation: Callable[[Node], Node], x: Value, axis: int | None) -> Node:
    axis = chosen_axis(name, x, axis)
    return arrays.move_axis(operation(arrays.move_axis(x.node, axis, -1)), -1, axis)


def softmax(x: Value, axis: int | None = None) -> Value:
    return Value(_along("softmax", arrays.softmax, x, axis) if x.node.size else x.node, x.axes)


def cumsum(x: Value, axis: int | None = None, by: Grouping | None = None) -> Value:
    if by is not None:
        chosen_axis("cumsum", x, axis)
        return series.cumsum_by(x, by)
    return Value(_along("cumsum", arrays.cumsum, x, axis) if x.node.size else x.node, x.axes)


def diff(x: Value, n: int = 1, axis: int | None = None, by: Grouping | None = None) -> Value:
    axes, along = list(x.axes), chosen_axis("diff", x, axis)
    axes[along] = None
    if not 1 <= n <= limits.DIFFERENCES:
        raise InputError(f"`n`, the order of the differences, must be 1 to {limits.DIFFERENCES}, but is {n}.")

    def steps(node: Node) -> Node:
        for _ in range(n):
            node = arrays.index(node, (..., slice(1, None))) - arrays.index(node, (..., slice(-1)))
        return node

    if by is not None:
        return plain(arrays.index(steps(series.windows(x, n, by, "diff")), (..., 0)))
    return Value(_along("diff", steps, x, axis), tuple(axes))


def length(x: Value) -> Value:
    if not x.shape:
        raise InputError("A single number has no length.")
    return plain(constant(float(x.shape[0])))


def ones(shape: Shape) -> Value:
    return plain(constant(np.ones(checked(shape))))


def zeros(shape: Shape) -> Value:
    return plain(constant(np.zeros(checked(shape))))


def eye(n: int) -> Value:
    if n < 0:
        raise InputError(f"{n} cannot be the size of a matrix.")
    checked((n, n))
    return plain(constant(np.eye(n)))


def diag(x: Value) -> Value:
    if x.node.ndim == 2 and x.shape[0] == x.shape[1]:
        return Value(arrays.diagonal(x.node), x.axes[:1])
    if x.node.ndim != 1:
        raise InputError(f"`diag` takes a vector or a square matrix, not shape {x.shape}.")
    checked(x.shape * 2)
    places = np.diag(np.arange(1, x.node.size + 1))
    return Value(arrays.take(arrays.concatenate([0.0, x.node]), places), x.axes * 2)


def arange(start: Value, stop: Value | None = None, step: Value | None = None) -> Value:
    given = [complete(value.node) for value in (start, stop, step) if value is not None]
    if any(number.ndim or not np.isfinite(number) for number in given) or (step and step.node.equals(0)):
        raise InputError("`arange` takes finite single numbers, and a step that is not 0.")
    first, last = (0.0, float(given[0])) if stop is None else (float(given[0]), float(given[1]))
    stride = 1.0 if step is None else float(given[-1])
    (count,) = checked((ceil(min(max((last - first) / stride, 0), 1e18)),))
    return plain(constant(first + stride * np.arange(count)))


def stack(items: Sequence[Value], axis: int = 0) -> Value:
    """Scalars are repeated to match the other items."""
    shapes = list(dict.fromkeys(item.shape for item in items if item.shape))
    if len(shapes) > 1:
        raise InputError(f"The items must have one shape, but have {shapes[0]} and {shapes[1]}.")
    if not items:
        return zeros((0,))
    shape, axes = align(*((item.shape, item.axes) for item in items))
    if not -len(shape) - 1 <= axis <= len(shape):
        raise InputError(f"Items of shape {shape} cannot be stacked along axis {axis}.")
    axis %= len(shape) + 1
    checked((len(items), *shape))
    pieces = [arrays.broadcast_to(item.node, shape) for item in items]
    if any(item.is_text for item in items):
        if not all(item.is_text for item in items):
            raise InputError("A list holds either numbers or text, not both.")
        node = constant(np.stack([complete(piece) for piece in pieces], dtype=object))
    else:
        node = arrays.reshape(arrays.join(pieces), (len(items), *shape))
    is_boolean = all(item.is_boolean for item in items)
    return Value(arrays.move_axis(node, 0, axis), (*axes[:axis], None, *axes[axis:]), is_boolean)


def columns(items: Sequence[Value]) -> Value:
    if max((item.node.ndim for item in items), default=0) not in (1, 2):
        raise InputError("`columns` takes columns or matrices, and single numbers to repeat beside them.")
    if len(lengths := sorted({item.shape[0] for item in items if item.shape})) > 1:
        raise InputError(f"The columns must have one length, but have {lengths[0]} and {lengths[1]} rows.")
    if all(item.node.ndim < 2 for item in items):
        stacked = stack(items, 1)  # which leaves each column in one piece
        return Value(stacked.node, stacked.axes)
    return concat(
        [Value(arrays.unsqueeze(x.node), (*x.axes, None)) if x.node.ndim == 1 else x for x in items], 1
    )


def concat(items: Sequence[Value], axis: int = 0) -> Value:
    ndim = max((item.node.ndim for item in items), default=0) or 1
    if not items or not -ndim <= axis < ndim or any(item.node.ndim not in (0, ndim) for item in items):
        shapes = ", ".join(dict.fromkeys(str(item.shape) for item in items))
        raise InputError(f"Shapes [{shapes}] cannot be joined on axis {axis}.")
    axis %= ndim
    node = arrays.concatenate([item.node for item in items], axis)
    parts = [
        ((*item.shape[:axis], 1, *item.shape[axis + 1 :]), (*item.axes[:axis], None, *item.axes[axis + 1 :]))
        for item in items
        if item.shape
    ] or [((1,), (None,))]
    return Value(node, align(*parts)[1])


def cholesky(x: Value) -> Value:
    return Value(arrays.cholesky(x.node), x.axes)


def stationary(P: Value) -> Value:
    """By folding each last state into those before it, which subtracts nothing and so suits sticky chains."""
    if P.node.ndim != 2 or not 0 < P.shape[0] == P.shape[1]:
        raise InputError(f"`stationary` takes a square matrix, not shape {P.shape}.")
    if P.node.is_constant and (wrong := SIMPLEX.violation(P.node)) is not None:
        raise InputError(f"Each row of `P` must be {SIMPLEX.description}, but one {wrong}.")
    checked((P.shape[0], *P.shape))
    matrix, inflows = P.node, []
    for last in range(P.shape[0] - 1, 0, -1):
        exits = arrays.index(matrix, np.s_[last, :last])
        inflows.append(arrays.index(matrix, np.s_[:last, last]) / arrays.reduce("sum", exits))
        matrix = arrays.index(matrix, np.s_[:last, :last]) + arrays.unsqueeze(inflows[-1]) * exits
    weights = constant(np.ones(1))
    for inflow in reversed(inflows):
        weights = arrays.concatenate([weights, arrays.matmul(weights, inflow)])
    return Value(weights / arrays.reduce("sum", weights), P.axes[:1])


def transpose(x: Value) -> Value:
    return Value(arrays.take(x.node, arrays.positions(x.shape).T), x.axes[::-1], x.is_boolean)


def matmul(a: Value, b: Value) -> Value:
    if a.shape and b.shape:
        left, right = a.axes[-1], b.axes[-min(b.node.ndim, 2)]
        for labels, other in ((left, right), (right, left)):
            if labels is not None and other is not labels:
                raise LabelMismatchError(labels, other)
    node = arrays.matmul(a.node, b.node)
    batch = align((a.shape[:-2], a.axes[:-2]), (b.shape[:-2], b.axes[:-2]))[1]
    axes = batch + a.axes[-2:-1] + (b.axes[-1:] if b.node.ndim > 1 else ())
    return without_new_nan(Value(node, axes), [a, b])


def per(column: Grouping, x: Value) -> Value:
    if not x.shape or not column.has_rows(x, -x.node.ndim):
        raise InputError(
            f"`per` needs one value for each row of `{column.labels.name}`; this has shape {x.shape}."
        )
    return column.reduce(x, 0)
