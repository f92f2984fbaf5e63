"""Gives each node its place in a tape's memory, and its instructions."""

from collections.abc import Sequence
from math import prod

import numpy as np

from cython_kernels.tape.code import (
    ARENA,
    KEEP_SLOPES,
    PADDING,
    TILE,
    Instruction,
    Loop,
    Mode,
    Operand,
    Step,
    as_slot,
    empty_slot,
)
from cython_kernels.tape.factors import cholesky_scratch
from cython_kernels.tape.multivariate import BLOCK_ROWS
from cython_kernels.workspace import GUARD_SIZE
from workbench.compiler.fusion.kernels import normal_rows
from workbench.compiler.fusion.rewriting import count_uses
from workbench.compiler.tiles import Region, is_combination, is_pointwise, is_view
from workbench.language.folding import COMPARISONS, REDUCTIONS, Array
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk

_ON_STATES = ("mixture", "draw_state", "best_state")
_ON_CHAINS = ("markov", "draw_path", "best_path", "particle_path", "predict_states")
_WITHOUT_SLOPE = (
    *COMPARISONS,
    "floor",
    "held",
    "barrier",
    *_ON_STATES[1:],
    *_ON_CHAINS[1:],
    "draw_normal",
    "draw_gamma",
)
# Their reverse steps do not read their own results, so a later step may add to those in place.
_OVERWRITABLE = (
    "take",
    "take_add",
    "matmul",
    "add",
    "subtract",
    "multiply",
    "multiply_add",
    "scaled_difference",
)
SHORTEST_RUN = 12


def _padded(size: int) -> int:
    return -(-size // PADDING) * PADDING


def by_columns(matrix: Array) -> Array:
    """The transpose, with each row padded to whole vectors."""
    columns = np.zeros((matrix.shape[1], _padded(len(matrix))))
    columns[:, : len(matrix)] = matrix.T
    return columns


def _by_tiles(matrix: Array) -> Array:
    """A slot with the transpose of each tile of rows in turn, so that a loop reads it straight through."""
    (rows, width), full = matrix.shape, len(matrix) // TILE
    slot = empty_slot((full + 1) * width * TILE)
    tiles = slot[: (full + 1) * width * TILE].reshape(-1, width, TILE)
    tiles[:full] = matrix[: full * TILE].reshape(full, TILE, width).mT
    tiles[full, :, : rows % TILE] = matrix[full * TILE :].T
    return slot


def _has_runs(places: Array) -> bool:
    """Whether positions never fall, and mostly repeat."""
    flat = places.ravel()
    is_few = 0 <= (flat[-1] - flat[0]) * SHORTEST_RUN < flat.size - SHORTEST_RUN
    return bool(is_few and (flat[1:] >= flat[:-1]).all())


def _sources(node: Node) -> Sequence[Node]:
    """The arguments by which it has derivatives."""
    if node.op in _WITHOUT_SLOPE:
        return ()
    if node.op in ("lookup", "scatter"):
        return node.args[:1]
    if node.op == "total" and node.detail[0] == "barrier":
        return ()
    return node.args[1:] if node.op == "where" else node.args


def _sloped(roots: Sequence[Node], nodes: Sequence[Node]) -> set[Node]:
    """Those that reach a root other than through a step function, such as a test of validity."""
    sloped = set(roots)
    for node in reversed(nodes):
        if node in sloped and node.value is None:
            sloped.update(_sources(node))
    return sloped


def _without_adjoint(step: Instruction) -> Instruction:
    """So that it keeps no slopes."""
    if step.kernel not in KEEP_SLOPES:
        return step
    return step._replace(operands=[step.operands[0]._replace(has_adjoint=False), *step.operands[1:]])


class Layout:
    """`blanks` are `variable` nodes that get the first slots, to be filled later."""

    def __init__(
        self,
        inputs: Sequence[Node],
        roots: Sequence[Node],
        regions: dict[Node, Region],
        has_adjoints: bool = True,
        blanks: Sequence[Node] = (),
    ) -> None:
        self._columns: dict[tuple[Node, bool], Operand] = {}
        self.slots: list[Array] = []
        self._regions = regions
        self._places = {node: self._slot(np.zeros(node.size)) for node in blanks}
        self._code: dict[Node, list[Instruction]] = {}
        self.guards: list[int] = []
        self.arena_size = offset = 0
        for node in inputs:
            self._places[node] = Operand(ARENA, offset, node.size > 1, has_adjoints)
            offset += node.size
        self._reserve(offset)
        nodes = walk(roots, varies)
        self._uses = count_uses(roots, nodes)
        self._sloped = _sloped(roots, nodes)
        self._absorbed = {row for node in nodes for row in normal_rows(node, self._uses)}
        for node in nodes:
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
            return [*map(_without_adjoint, forward), *totals], []
        backward = [
            step._replace(mode=Mode.BACKWARD) for step in reversed(forward) if step.operands[0].has_adjoint
        ]
        return forward + [step._replace(mode=Mode.TOTAL_GRADIENT) for step in totals], backward

    def _reserve(self, size: int) -> int:
        offset = self.arena_size
        self.arena_size += _padded(size)
        if GUARD_SIZE and size:
            self.guards.append(self.arena_size)
            self.arena_size += GUARD_SIZE
        return offset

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
        if node in self._absorbed:
            has_adjoint = any(self.operand(arg).has_adjoint for arg in node.args[1:])
            self._places[node] = self._aligned(node.args[0], node)._replace(has_adjoint=has_adjoint)
            self._code[node] = []
            return
        if node.op == "held":
            self._places[node] = self.operand(node.args[0])._replace(has_adjoint=False)
            return
        if is_view(node):
            source = self.operand(node.args[0])
            offset = source.offset + int(node.detail.flat[0])
            self._places[node] = source._replace(offset=offset, is_vector=node.size > 1)
            return
        if node.op == "take_add" and self._can_overwrite(node.args[0], node):
            self._places[node] = self._places[node.args[0]]
        elif node.op != "total":
            has_adjoint = node.op == "tap" or (
                node in self._sloped
                and any(not arg.is_constant and self._places[arg].has_adjoint for arg in _sources(node))
            )
            offset = self._reserve(TILE if node in self._regions else node.size)
            self._places[node] = Operand(ARENA, offset, node.size > 1, has_adjoint)
        self._code[node] = self._instructions(node) if node.size else []

    def _can_overwrite(self, base: Node, user: Node) -> bool:
        if base.op not in _OVERWRITABLE or base not in self._code or self._uses[base] > 1:
            return False
        is_alike = base.shape == user.shape and (base in self._regions) == (user in self._regions)
        return is_alike and self._places[base].has_adjoint

    def _aligned(self, arg: Node, user: Node) -> Operand:
        """An argument whose elements go with those of its user."""
        return self._places[arg] if arg in self._regions else self._moving(self.operand(arg), arg.shape, user)

    def _instructions(self, node: Node) -> list[Instruction]:
        if is_pointwise(node):
            args = [self._aligned(arg, node) for arg in node.args]
            is_total = node.op == "total"
            kernel, weight = node.detail if is_total else (node.op, 1.0)
            out, *args = args if is_total else [self._places[node], *args]
            step = Instruction(
                kernel, Mode.TOTAL if is_total else Mode.FORWARD, node.size, [out, *args], weight=weight
            )
            if not is_total and kernel in KEEP_SLOPES:
                length = TILE if node in self._regions else _padded(node.size)
                step = step._replace(scratch=self._reserve(len(args) * length))
            return [self._on_states(node, step, args) if kernel in _ON_STATES else step]
        out = self._places[node]
        if is_combination(node):
            return [self._combination(node, out)]
        if node.op in ("take", "take_add"):
            return self._gather(node, out)
        if node.op == "mv_normal":
            return [self._mv_normal(node, out)]
        if node.op in _ON_CHAINS:
            return [self._on_chain(node, out)]
        args = [self.operand(arg) for arg in node.args]
        if node.op in _ON_STATES:
            return [self._on_states(node, Instruction(node.op, Mode.FORWARD, node.size, [out]), args)]
        if node.op in ("lookup", "scatter"):
            length = node.args[0].size if node.op == "lookup" else node.size
            return [Instruction(node.op, Mode.FORWARD, node.args[1].size, [out, *args], (length,))]
        if node.op in ("tap", "draw_normal", "draw_gamma"):
            return [Instruction(node.op, Mode.FORWARD, node.size, [out, *args])]
        if node.op == "concat":
            starts = np.cumsum([0, *(arg.size for arg in node.args)]).tolist()
            return [
                Instruction("copy", Mode.FORWARD, piece.size, [out._replace(offset=out.offset + start), arg])
                for piece, arg, start in zip(node.args, args, starts, strict=False)
            ]
        shape = node.args[0].shape if node.op in REDUCTIONS else node.shape
        if node.op in ("cholesky", "packed_cholesky"):
            batch = prod(shape[:-2])
            scratch = self._reserve(cholesky_scratch(batch, shape[-1]))
            return [Instruction(node.op, Mode.FORWARD, shape[-1], [out, *args], (batch,), scratch=scratch)]
        rows = {
            "matmul": (prod(shape[:-2]), *node.args[0].shape[-2:]),
            "solve": (prod(shape[:-2]), *shape[-2:-1]),
        }.get(node.op, (prod(shape[:-1]),))
        kept = {"scan": shape[-1], "scan_back": shape[-1], "shrinkage": node.size}.get(node.op)
        scratch = self._reserve(kept) if kept else 0
        return [Instruction(node.op, Mode.FORWARD, shape[-1], [out, *args], rows, scratch=scratch)]

    def _gather(self, node: Node, out: Operand) -> list[Instruction]:
        """A `take_add` adds to its first argument's memory, or else to a copy of it."""
        is_added = node.op == "take_add"
        source, *scales = node.args[is_added:]
        places = self._moving(self._slot(node.detail, np.int64), node.shape, node)
        operands = [out, self.operand(source), places, *(self._aligned(each, node) for each in scales)]
        shape = (source.size, _has_runs(node.detail), is_added)
        step = Instruction("take", Mode.FORWARD, node.size, operands, shape)
        if not is_added or out is self._places.get(node.args[0]):
            return [step]
        return [
            Instruction("identity", Mode.FORWARD, node.size, [out, self._aligned(node.args[0], node)]),
            step,
        ]

    def _combination(self, node: Node, out: Operand) -> Instruction:
        """A matrix times a vector. Data is stored by columns, so that the kernel runs along the long axis."""
        matrix, vector = node.args
        if not matrix.is_constant:
            operands = [out, self.operand(matrix), self.operand(vector)]
            return Instruction("row_products", Mode.FORWARD, vector.size, operands, (node.size,))
        columns, stride = self._by_columns(matrix, node)
        operands = [out, self.operand(vector), columns]
        return Instruction("combine", Mode.FORWARD, node.size, operands, (vector.size, stride))

    def _by_columns(self, matrix: Node, user: Node) -> tuple[Operand, int]:
        """With the distance from one column to the next."""
        is_tiled = user in self._regions
        if (key := (matrix, is_tiled)) not in self._columns:
            self.slots.append(_by_tiles(matrix.numbers) if is_tiled else as_slot(by_columns(matrix.numbers)))
            self._columns[key] = Operand(len(self.slots) - 1, 0, column_step=is_tiled * matrix.shape[1])
        return self._columns[key], TILE if is_tiled else _padded(user.size)

    def _mv_normal(self, node: Node, out: Operand) -> Instruction:
        whitening, centre, rows = node.args
        columns, stride = self._by_columns(rows, node)
        operands = [out, self.operand(whitening), self.operand(centre), columns]
        scratch = self._reserve((centre.size + 1) * (BLOCK_ROWS + centre.size) + PADDING)
        return Instruction(
            "mv_normal", Mode.FORWARD, node.size, operands, (centre.size, stride), scratch=scratch
        )

    def _on_states(self, node: Node, step: Instruction, table: list[Operand]) -> Instruction:
        """With the operands and the scratch that `table.pxd` describes."""
        states = len(table) // 2
        scratch = self._reserve((states + 2) * min(TILE, _padded(step.size)))
        rest = self._table(node, table)
        return step._replace(operands=step.operands[:1], shape=(states,), rest=rest, scratch=scratch)

    def _table(self, node: Node, pairs: list[Operand]) -> list[Operand]:
        if not (rows := normal_rows(node, self._uses)):
            return pairs
        pairs[::2] = [data._replace(has_adjoint=False) for data in pairs[::2]]
        return [*pairs, *(self.operand(scalar) for row in rows for scalar in row.args[1:])]

    def _on_chain(self, node: Node, out: Operand) -> Instruction:
        """With the operands and the scratch that `markov.pxd` describes."""
        (transitions, initial, starts, *table), (states, particles) = node.args, node.detail[1]
        steps, sequences = int(starts.numbers[-1]), starts.size - 1
        operands = [
            out,
            self.operand(transitions)._replace(is_vector=transitions.ndim > 2),
            self.operand(initial)._replace(is_vector=initial.ndim > 1),
            self._slot(starts.numbers, np.int64),
        ]
        history = 2 * _padded(steps * states + PADDING)
        scratch = self._reserve((states + 2) * (TILE + _padded(states)) + _padded(sequences) + history)
        rest = self._table(node, [self.operand(operand) for operand in table])
        return Instruction(
            node.op, Mode.FORWARD, steps, operands, (states, sequences, particles), 1.0, rest, scratch
        )
