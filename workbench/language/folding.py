"""What each operation of the graph means, on plain arrays. NaN is a missing value, and spreads."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cython_kernels.tape.code import ARENA, PADDING, Instruction, Mode, Operand, Program, as_slot
from cython_kernels.tape.factors import cholesky_scratch
from cython_kernels.tape.tape import Tape

type Array = NDArray[Any]
type Shape = tuple[int, ...]


def _run(
    kernel: str, arrays: Sequence[Array], shape: Shape, size: int, rows: Shape = (), scratch: int = 0
) -> Array:
    """Runs one of the tape's kernels, so that a function is written once for data and parameters."""
    total = prod(shape)
    if total == 0:
        return np.empty(shape)
    out = Operand(ARENA, 0)
    operands = [out, *(Operand(slot, 0, array.size > 1) for slot, array in enumerate(arrays))]
    step = Instruction(kernel, Mode.FORWARD, size, operands, rows, scratch=total + PADDING)
    slots = [as_slot(array) for array in arrays]
    return (
        Tape(Program(0, total + PADDING + scratch, slots, [step], outputs=[(out, total)]))
        .apply(np.empty((1, 0)))
        .reshape(shape)
    )


def _elementwise(kernel: str, *arrays: Array) -> Array:
    shape = np.broadcast(*arrays).shape
    return _run(kernel, [a if a.size == 1 else np.broadcast_to(a, shape) for a in arrays], shape, prod(shape))


def _comparison(holds: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, holds(a, b))


def _along_rows(kernel: str, *arrays: Array) -> Array:
    """The result has the shape of the last array."""
    shape = arrays[-1].shape
    scratch = prod(shape) if kernel == "shrinkage" else 0
    return _run(kernel, arrays, shape, shape[-1], (prod(shape[:-1]),), scratch)


def _scan(gain: Array, shock: Array) -> Array:
    """A gain of 0 starts a new sequence, which a missing value in the one before must not reach."""
    gaps = np.isnan(shock) | (np.isnan(gain) & (np.arange(shock.shape[-1]) > 0))
    if gaps.any():
        steps = np.arange(shock.shape[-1])
        latest = np.maximum.accumulate(np.where(gaps, steps, -1), -1)
        start = np.maximum.accumulate(np.where(gain == 0, steps, 0), -1)
        known = _scan(np.where(np.isnan(gain), 0, gain), np.where(np.isnan(shock), 0, shock))
        return np.where(latest >= start, np.nan, known)
    return _along_rows("scan", gain, shock)


def _cholesky(matrix: Array) -> Array:
    batch, size = prod(matrix.shape[:-2]), matrix.shape[-1]
    return _run("cholesky", [matrix], matrix.shape, size, (batch,), cholesky_scratch(batch, size))


def _solve(factor: Array, rows: Array) -> Array:
    return _run("solve", [factor, rows], rows.shape, rows.shape[-1], (prod(rows.shape[:-2]), rows.shape[-2]))


def _mixture(*pairs: Array) -> Array:
    rows = np.broadcast_arrays(*(a + b for a, b in zip(pairs[::2], pairs[1::2], strict=True)))
    return np.asarray(np.logaddexp.reduce(rows, axis=0))


def _lookup(table: Array, places: Array) -> Array:
    is_inside = (places >= 0) & (places < table.size)
    return np.where(is_inside, table.ravel()[np.where(is_inside, places, 0).astype(np.intp)], np.nan)


def _mv_normal(whitening: Array, centre: Array, rows: Array) -> Array:
    return np.asarray(-0.5 * np.square((rows - centre) @ whitening.T).sum(axis=-1))


COMPARISONS = {"less": np.less, "less_equal": np.less_equal, "equal": np.equal}

# The tape cannot total these as it goes, since they have no vector form.
SCALAR_KERNELS = frozenset(("arccot", "floor", "log_gamma_below", "log_gamma_above", "log_beta_below"))

_VECTOR_KERNELS = (
    "sin cos Phi log_Phi sigmoid softplus log_gamma log_rising "
    "normal normal_variance student bernoulli_logit binomial_logit poisson_log barrier"
)

ELEMENTWISE: dict[str, Callable[..., Array]] = {
    **{name: partial(_elementwise, name) for name in (*sorted(SCALAR_KERNELS), *_VECTOR_KERNELS.split())},
    **{name: partial(_comparison, holds) for name, holds in COMPARISONS.items()},
    **{
        name: getattr(np, name)
        for name in "add subtract multiply divide square sqrt abs minimum maximum".split()  # noqa: SIM905
    },
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "tanh", "floor")},
    "power": lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, a**b),
    "times": lambda count, x: np.where(count == 0, 0.0, count * x),
    "mixture": _mixture,
    "scaled_difference": lambda a, b, c: (a - b) * c,
    "multiply_add": lambda a, b, c: a * b + c,
    "where": lambda chosen, a, b: np.where(np.isnan(chosen), np.nan, np.where(chosen, a, b)),
}

# Over the last axis.
REDUCTIONS: dict[str, Callable[..., Array]] = {
    "sum": lambda x: x.sum(axis=-1),
    "max": partial(np.max, axis=-1),
    "logsumexp": partial(np.logaddexp.reduce, axis=-1),
}

MEANINGS: dict[str, Callable[..., Array]] = {
    **ELEMENTWISE,
    **REDUCTIONS,
    "concat": lambda *pieces: np.concatenate([piece.ravel() for piece in pieces]),
    "lookup": _lookup,
    "mv_normal": _mv_normal,
    "matmul": np.matmul,
    "scan": _scan,
    "scan_back": partial(_along_rows, "scan_back"),
    "shrinkage": partial(_along_rows, "shrinkage"),
    "cholesky": _cholesky,
    "solve": _solve,
}
