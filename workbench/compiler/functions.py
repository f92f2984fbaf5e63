"""Evaluates nodes of the graph for many values of their variables at once."""

from collections.abc import Sequence
from math import prod

import numpy as np

from cython_kernels.tape.tape import Tape
from workbench.compiler.lowering import lower_function
from workbench.language.folding import Array, Shape
from workbench.language.nodes import Node


def split(rows: Array, shapes: Sequence[Shape]) -> list[Array]:
    """Views of the consecutive arrays that the last axis of `rows` holds."""
    views, start = [], 0
    for shape in shapes:
        size = prod(shape)
        views.append(rows[..., start : start + size].reshape(*rows.shape[:-1], *shape))
        start += size
    return views


class Function:
    """`inputs` are `variable` nodes."""

    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node]) -> None:
        self.program = lower_function(inputs, outputs)
        self.shapes = [output.shape for output in outputs]

    def flat(self, rows: Array, bit_generator: np.random.BitGenerator | None = None) -> Array:
        """From rows of all the inputs' elements to rows of all the outputs'."""
        return Tape(self.program).apply(rows, bit_generator)

    def __call__(self, rows: Array, bit_generator: np.random.BitGenerator | None = None) -> list[Array]:
        return split(self.flat(rows, bit_generator), self.shapes)
