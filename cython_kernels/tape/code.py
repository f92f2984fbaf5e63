"""A tape's instructions as Python sees them, before they are tied to one chain's memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PADDING = 8
"""Kernels read whole vectors, so every array is followed by this many spare elements."""

TILE = 256
"""Elements in a tile: few enough that a loop's intermediate arrays stay in the L1 cache."""

ARENA = -1

KEEP_SLOPES = frozenset(
    "expm1 sigmoid softplus log_gamma log_rising sin cos power Phi log_Phi "  # noqa: SIM905
    "normal_variance student bernoulli_logit binomial_logit poisson_log".split()
)
"""Kernels whose forward step, if `out` has an adjoint, needs scratch for a derivative by each argument."""

_TAPE = "arithmetic transcendental likelihoods arrays gathers matrices recurrence special factors scalars"
_MODULES = (
    *(f"tape.{name}" for name in (*_TAPE.split(), "multivariate", "noise")),
    *(f"latent.{name}" for name in ("mixture", "markov", "paths")),
    "tape.incomplete",
)


class Mode(IntEnum):
    """As in instruction.pxd."""

    FORWARD = 0
    BACKWARD = 1
    TOTAL = 2
    TOTAL_GRADIENT = 3


class Operand(NamedTuple):
    """An offset into the chain's arena, or into a slot of data.

    In a loop it moves by `row_step` for each row, and by `column_step` for each column.
    """

    slot: int
    offset: int
    is_vector: bool = True
    has_adjoint: bool = False
    row_step: int = 0
    column_step: int = 0


class Instruction(NamedTuple):
    """`operands` starts with `out`. `scratch` is the offset in the arena of the kernel's working memory."""

    kernel: str
    mode: Mode
    size: int
    operands: Sequence[Operand]
    shape: Sequence[int] = ()
    weight: float = 1.0
    rest: Sequence[Operand] = ()
    scratch: int = 0


class Loop(NamedTuple):
    """Runs `body` on each tile of each row."""

    rows: int
    columns: int
    body: Sequence[Instruction]


type Step = Instruction | Loop


@dataclass(frozen=True)
class Program:
    """Immutable, and shared by all chains. The inputs are the start of the arena.

    The log density is `constant` + `linear` @ inputs + whatever the steps total. `outputs` are the
    operands, with their sizes, that hold results once `value_steps` have run. `guards` are the offsets of
    the gaps between the arena's arrays, which only the build of `make sanitize` has.
    """

    input_size: int
    arena_size: int
    slots: Sequence[NDArray[Any]]
    value_steps: Sequence[Step]
    gradient_steps: Sequence[Step] = ()
    outputs: Sequence[tuple[Operand, int]] = ()
    linear: NDArray[np.float64] | None = None
    constant: float = 0.0
    guards: Sequence[int] = ()

    def filled(self, first: Sequence[NDArray[Any]]) -> "Program":
        """With these values in its first slots."""
        return replace(self, slots=[*map(as_slot, first), *self.slots[len(first) :]])


def empty_slot(size: int, dtype: type = np.float64) -> NDArray[Any]:
    """Padded zeros that start on a cache line."""
    spare: NDArray[Any] = np.zeros(size + 2 * PADDING, dtype)
    return spare[-spare.__array_interface__["data"][0] % 64 // 8 :]


def as_slot(values: NDArray[Any], dtype: type = np.float64) -> NDArray[Any]:
    """A flat copy in such a slot."""
    slot = empty_slot(values.size, dtype)
    slot[: values.size].reshape(values.shape)[...] = values
    return slot


@cache
def kernel_address(name: str) -> int:
    """Imports no more modules than it must."""
    tables = (import_module(f"cython_kernels.{module}").KERNELS for module in _MODULES)
    return int(next(table[name] for table in tables if name in table))
