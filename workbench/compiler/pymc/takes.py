"""A `take` as a PyMC user would write it: a gather only where no slice, transpose or reshape will do."""

from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt

from workbench.language.arrays import is_run, positions
from workbench.language.folding import Array, Shape

type Tensor = Any


def take(x: Tensor, shape: Shape, places: Array) -> Tensor:
    """The elements at flat `places` of `x`, which has `shape`."""
    if not places.size:
        return pt.zeros(places.shape, "float64")
    distinct = places
    for axis in range(places.ndim):
        if (distinct == (first := distinct.take([0], axis))).all():
            distinct = first
    taken = _reshaped(_without_repeats(x, shape, distinct.squeeze()), distinct.shape)
    return taken if distinct.shape == places.shape else pt.broadcast_to(taken, places.shape)


def _reshaped(x: Tensor, shape: Shape) -> Tensor:
    if x.type.shape == shape:
        return x
    if x.type.shape == tuple(length for length in shape if length != 1):
        return pt.expand_dims(x, tuple(axis for axis, length in enumerate(shape) if length == 1))
    return x.reshape(shape)


def _without_repeats(x: Tensor, shape: Shape, places: Array) -> Tensor:
    if places.size == prod(shape) and is_run(places):
        return x
    if (view := _as_view(shape, places)) is not None:
        key, order = view
        return pt.specify_shape(x[key].transpose(order), places.shape)
    if is_run(places):
        return x.ravel()[int(places.flat[0]) : int(places.flat[-1]) + 1]
    if len(shape) > 1 and places.shape[1 - len(shape) :] == shape[1:]:
        rows = places.reshape(-1, prod(shape[1:]))
        if (rows == positions(shape).reshape(shape[0], -1)[rows[:, 0] // rows.shape[1]]).all():
            return x[rows[:, 0] // rows.shape[1]]
    return x.ravel()[places.ravel()]


def _as_view(shape: Shape, places: Array) -> tuple[tuple[int | slice, ...], list[int]] | None:
    """The key and the order of axes for which `x[key].transpose(order)` is at `places`, if there are any."""
    corner = np.array(np.unravel_index(places.flat[0], shape))
    key: list[int | slice] = corner.tolist()
    sources = []
    for axis, length in enumerate(places.shape):
        move = np.array(np.unravel_index(places.take(1, axis).flat[0], shape)) - corner
        if np.count_nonzero(move) != 1:
            return None
        source = int(np.flatnonzero(move)[0])
        start, step = int(corner[source]), int(move[source])
        key[source] = slice(start, stop if (stop := start + step * length) >= 0 else None, step)
        sources.append(source)
    if len(set(sources)) < len(sources):
        return None
    order = np.argsort(np.argsort(sources)).tolist()
    is_same = np.array_equal(positions(shape)[tuple(key)].transpose(order), places)
    return (tuple(key), order) if is_same else None
