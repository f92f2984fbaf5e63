"""Evaluates nodes on the tape for a batch of values of their variables."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cython_kernels.tape.code import PADDING
from cython_kernels.tape.tape import WideTape
from workbench.compiler.forward.widening import can_widen, widened
from workbench.compiler.fusion.kernels import with_fused_sums
from workbench.compiler.lowering import lower_function
from workbench.compiler.tiles import is_view
from workbench.language.folding import ELEMENTWISE, Array
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk

LARGEST_WIDENED = 6
"""The mean size of a node, past which a single draw fills the kernels' vectors well enough."""

CACHED_ELEMENTS = 16_384
WIDEST = 512


def _work(node: Node) -> int:
    return node.size * node.args[0].shape[-1] if node.op == "matmul" else node.size


def _width(inputs: Sequence[Node], outputs: Sequence[Node]) -> int:
    """How many draws to take at a time. It depends on the graph alone, so rounding does too."""
    nodes = [node for node in walk([*inputs, *outputs], varies) if varies(node)]
    work = sum(_work(node) for node in nodes if not is_view(node))
    work += sum(node.size for node in outputs if node.is_constant)
    if not all(map(can_widen, nodes)) or not 0 < work <= LARGEST_WIDENED * len(nodes):
        return 1
    return min(max(CACHED_ELEMENTS // work // PADDING, 2) * PADDING, WIDEST)


def _are_last_steps(outputs: Sequence[Node]) -> list[bool]:
    """Whether each is written by an elementwise kernel into memory of its own, and read by nothing."""
    fused = with_fused_sums(outputs)
    used = {arg for node in walk(fused, varies) if varies(node) for arg in node.args}
    return [
        varies(node)
        and node.op in ELEMENTWISE
        and node.size > 1
        and node not in used
        and fused.count(node) == 1
        for node in fused
    ]


class Batched:
    """`inputs` are the `variable` nodes that `outputs` depend on. Threads may share one."""

    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node]) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self.width = _width(inputs, outputs)
        if self.width > 1:
            inputs, outputs = widened(inputs, outputs, self.width)
        sizes = [node.size for node in (*self.inputs, *self.outputs)]
        is_direct = [
            self.width > 1
            and node.size == self.width
            and varies(node)
            and node.op in (*ELEMENTWISE, "variable")
            for node in (*inputs, *outputs)
        ]
        if self.width == 1:
            is_direct[len(inputs) :] = _are_last_steps(outputs)
        self._new_tape = partial(WideTape, lower_function(inputs, outputs), self.width, sizes, is_direct)
        self._idle: list[WideTape] = []

    @classmethod
    def of(cls, outputs: Sequence[Node]) -> "Batched":
        """From the variables that they depend on."""
        return cls([node for node in walk(outputs, varies) if node.op == "variable"], outputs)

    def __call__(self, *values: Array, count: int | None = None, out: Sequence[Array] = ()) -> list[Array]:
        """From an array (count, *shape) for each input, to one for each output.

        `count` is needed if there is no input, or if every value is one that all draws share.
        `out` are contiguous doubles, to fill in place of new arrays.
        """
        count = len(values[0]) if count is None else count
        given = [_stack(value, (count, *node.shape)) for value, node in zip(values, self.inputs, strict=True)]
        results = list(out) or [np.empty((count, *node.shape)) for node in self.outputs]
        try:
            tape = self._idle.pop()
        except IndexError:
            tape = self._new_tape()
        tape.map(given + results, count)
        self._idle.append(tape)
        return results


def _stack(value: Array, shape: tuple[int, ...]) -> Array:
    if np.shape(value) == shape:
        return np.ascontiguousarray(value, float)
    stack = np.empty(shape)
    stack[...] = value
    return stack
