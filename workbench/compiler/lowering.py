"""Lays a graph out as the instructions of a tape."""

from collections import Counter
from collections.abc import Sequence
from math import prod

import numpy as np

from cython_kernels.tape.code import (
    ARENA,
    PADDING,
    TILE,
    Instruction,
    Loop,
    Mode,
    Operand,
    Program,
    Step,
    as_slot,
)
from workbench.compiler.summands import Sum, Summand
from workbench.compiler.tiles import (
    Region,
    find_regions,
    is_combination,
    is_pointwise,
    is_view,
    spell_out_broadcasts,
)
from workbench.language.folding import COMPARISONS, ELEMENTWISE, REDUCTIONS, SCALAR_KERNELS, Array
from workbench.language.nodes import Node, constant, make
from workbench.language.traversal import rebuild, varies, walk

_STEPWISE = (*COMPARISONS, "floor")


def lower_density(density: Sum, position: Node) -> Program:
    """A program whose total is the density, as a function of the vector `position`."""
    totals = _with_multiply_add(_totals(density.summands))
    totals = spell_out_broadcasts(totals, find_regions(totals))
    layout = _Layout([position], totals, find_regions(totals))
    return Program(
        position.size,
        layout.arena_size,
        layout.slots,
        layout.steps(with_gradient=False),
        layout.steps(with_gradient=True),
        linear=density.linear,
        constant=density.constant,
    )


def lower_function(inputs: Sequence[Node], outputs: Sequence[Node]) -> Program:
    """A program from the elements of the `variable` nodes `inputs` to those of `outputs`."""
    outputs = spell_out_broadcasts(_with_multiply_add(outputs), {})
    layout = _Layout(inputs, outputs, {})
    results = [(layout.operand(node), node.size) for node in outputs]
    input_size = sum(node.size for node in inputs)
    return Program(
        input_size, layout.arena_size, layout.slots, layout.steps(with_gradient=False), outputs=results
    )


def _totals(summands: Sequence[Summand]) -> list[Node]:
    """A `total` runs its kernel, sums the results and passes on their derivatives, all in one pass."""
    roots = [node for summand in summands for node in (summand.node, summand.factor) if node is not None]
    is_used = {arg for node in walk(roots, varies) if not node.is_constant for arg in node.args}
    one = constant(1.0)
    totals = []
    for summand in summands:
        node = summand.node
        is_fused = node.op in ELEMENTWISE and node.op not in SCALAR_KERNELS and node not in is_used
        kernel, args = (node.op, node.args) if is_fused else ("identity", (node,))
        totals.append(
            Node("total", (summand.factor or one, *args), node.shape, detail=(kernel, summand.weight))
        )
    return totals


def _with_multiply_add(roots: Sequence[Node]) -> list[Node]:
    nodes = walk(roots, varies)
    uses = Counter([*roots, *(arg for node in nodes if not node.is_constant for arg in node.args)])
    originals = iter(nodes)

    def rule(node: Node) -> Node:
        original = next(originals)
        if node.op == "add" and not node.is_constant:
            for number, arg in enumerate(node.args):
                is_single = arg.size == node.size and uses[original.args[number]] == 1
                if arg.op == "multiply" and not arg.is_constant and is_single:
                    return make("multiply_add", (*arg.args, node.args[1 - number]), node.shape)
        return node

    return rebuild(roots, rule)


def _padded(size: int) -> int:
    return -(-size // PADDING) * PADDING


class _Layout:
    """Gives each node its place in the arena or in a slot, and its instructions."""

    def __init__(self, inputs: Sequence[Node], roots: Sequence[Node], regions: dict[Node, Region]) -> None:
        self.slots: list[Array] = []
        self._regions = regions
        self._places: dict[Node, Operand] = {}
        self._code: dict[Node, list[Instruction]] = {}
        self.arena_size = 0
        for node in inputs:
            self._places[node] = Operand(ARENA, self.arena_size, node.size > 1, True)
            self.arena_size += node.size
        self.arena_size = _padded(self.arena_size)
        for node in walk(roots, varies):
            if not node.is_constant:
                self._add(node)

    def steps(self, with_gradient: bool) -> list[Step]:
        """All that is outside the loops runs forward before them, and in reverse after them."""
        forward, backward = self._passes([n for n in self._code if n not in self._regions], with_gradient)
        loops: list[Step] = []
        for region in {id(region): region for region in self._regions.values()}.values():
            inward, outward = self._passes(region.nodes, with_gradient)
            rows = prod(region.shape[: region.split])
            loops.append(Loop(rows, prod(region.shape) // rows, inward + outward))
        return [*forward, *loops, *backward]

    def _passes(
        self, nodes: Sequence[Node], with_gradient: bool
    ) -> tuple[list[Instruction], list[Instruction]]:
        code = [instruction for node in nodes for instruction in self._code[node]]
        forward = [step for step in code if step.mode is Mode.FORWARD]
        totals = [step for step in code if step.mode is Mode.TOTAL]
        if not with_gradient:
            return forward + totals, []
        backward = [
            step._replace(mode=Mode.BACKWARD) for step in reversed(forward) if step.operands[0].has_adjoint
        ]
        return forward + [step._replace(mode=Mode.TOTAL_GRADIENT) for step in totals], backward

    def _slot(self, values: Array, dtype: type = np.float64) -> Operand:
        self.slots.append(as_slot(values, dtype))
        return Operand(len(self.slots) - 1, 0, values.size > 1)

    def operand(self, node: Node) -> Operand:
        if node not in self._places:
            self._places[node] = self._slot(node.numbers)
        return self._places[node]

    def _moving(self, operand: Operand, shape: tuple[int, ...], user: Node) -> Operand:
        """A whole array, as one of the tiles of `user` sees it."""
        if user not in self._regions:
            return operand
        row_step, column_step = self._regions[user].steps(shape) or (0, 0)
        return operand._replace(is_vector=bool(column_step), row_step=row_step, column_step=column_step)

    def _add(self, node: Node) -> None:
        if node.op == "variable":
            return
        if is_view(node):
            source = self.operand(node.args[0])
            offset = source.offset + int(node.detail.flat[0])
            self._places[node] = source._replace(offset=offset, is_vector=node.size > 1)
            return
        if node.op != "total":
            has_adjoint = node.op not in _STEPWISE and any(
                not arg.is_constant and self._places[arg].has_adjoint for arg in node.args
            )
            self._places[node] = Operand(ARENA, self.arena_size, node.size > 1, has_adjoint)
            self.arena_size += TILE if node in self._regions else _padded(node.size)
        self._code[node] = self._instructions(node) if node.size else []

    def _instructions(self, node: Node) -> list[Instruction]:
        if is_pointwise(node):
            args = [
                self._places[arg]
                if arg in self._regions
                else self._moving(self.operand(arg), arg.shape, node)
                for arg in node.args
            ]
            if node.op == "total":
                return [Instruction(node.detail[0], Mode.TOTAL, node.size, args, weight=node.detail[1])]
            return [Instruction(node.op, Mode.FORWARD, node.size, [self._places[node], *args])]
        out = self._places[node]
        if is_combination(node):
            return [self._combination(node, out)]
        args = [self.operand(arg) for arg in node.args]
        if node.op == "take":
            places = self._moving(self._slot(node.detail, np.int64), node.shape, node)
            return [Instruction("take", Mode.FORWARD, node.size, [out, *args, places])]
        if node.op == "concat":
            starts = np.cumsum([0, *(arg.size for arg in node.args)]).tolist()
            return [
                Instruction("copy", Mode.FORWARD, piece.size, [out._replace(offset=out.offset + start), arg])
                for piece, arg, start in zip(node.args, args, starts, strict=False)
            ]
        shape = node.args[0].shape if node.op in REDUCTIONS else node.shape
        rows = {
            "matmul": (prod(shape[:-2]), *node.args[0].shape[-2:]),
            "cholesky": (prod(shape[:-2]),),
            "solve": (prod(shape[:-2]), *shape[-2:-1]),
        }.get(node.op, (prod(shape[:-1]),))
        return [Instruction(node.op, Mode.FORWARD, shape[-1], [out, *args], rows)]

    def _combination(self, node: Node, out: Operand) -> Instruction:
        """A matrix times a vector. Data is stored by columns, so that the kernel runs along the long axis."""
        matrix, vector = node.args
        if not matrix.is_constant:
            operands = [out, self.operand(matrix), self.operand(vector)]
            return Instruction("row_products", Mode.FORWARD, vector.size, operands, (node.size,))
        stride = _padded(node.size)
        columns = np.zeros((vector.size, stride))
        columns[:, : node.size] = matrix.numbers.T
        operands = [out, self.operand(vector), self._moving(self._slot(columns), node.shape, node)]
        return Instruction("combine", Mode.FORWARD, node.size, operands, (vector.size, stride))
