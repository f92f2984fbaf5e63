"""Finds the stretches of a density that run in loops over tiles.

A total and the operations that feed only it run forward and in reverse on one tile at a time, so
their results never leave the L1 cache. A loop also spares a matrix its broadcasts: an operand that is
constant along each row is a scalar there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

from cython_kernels.tape.code import TILE
from workbench.language.arrays import broadcast_to, is_run
from workbench.language.folding import ELEMENTWISE, Shape
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk, with_args

SHORTEST_ROW = 24


@dataclass
class Region:
    """Nodes of one shape, in order. Its axes before `split` count rows, and the rest columns."""

    shape: Shape
    nodes: list[Node] = field(default_factory=list)
    split: int = 0

    def steps(self, shape: Shape) -> tuple[int, int] | None:
        """How far an operand moves for each row and each column, if that is all its broadcast needs."""
        padded = (1,) * (len(self.shape) - len(shape)) + shape
        rows, columns = padded[: self.split], padded[self.split :]
        for part, whole in ((rows, self.shape[: self.split]), (columns, self.shape[self.split :])):
            if part != whole and prod(part) > 1:
                return None
        return prod(columns) * (prod(rows) > 1), int(prod(columns) > 1)


def is_pointwise(node: Node) -> bool:
    return node.op in ELEMENTWISE or node.op == "total"


def is_view(node: Node) -> bool:
    return node.op == "take" and is_run(node.detail)


def is_combination(node: Node) -> bool:
    return node.op == "matmul" and node.args[1].ndim == 1


def _is_broadcast(arg: Node, node: Node) -> bool:
    return 1 < arg.size < node.size


def find_regions(totals: Sequence[Node], outputs: Sequence[Node] = ()) -> dict[Node, Region]:
    """The region of each node that is in one."""
    regions: dict[Shape, Region] = {}
    members: dict[Node, Region] = {}
    wanted_whole = set(outputs)
    for node in reversed(walk([*totals, *outputs], varies)):
        if node.is_constant:
            continue
        is_gather = node.op in ("take", "take_add") and not is_view(node)
        is_on_columns = node.op == "mv_normal" or (is_combination(node) and node.args[0].is_constant)
        can_tile = is_pointwise(node) or is_gather or is_on_columns
        if can_tile and node.size > TILE and node not in wanted_whole:
            members[node] = regions.setdefault(node.shape, Region(node.shape))
            members[node].nodes.append(node)
        for number, arg in enumerate(node.args):
            is_aligned = is_pointwise(node) or (node.op == "take_add" and number != 1)
            if not (node in members and is_aligned and arg.shape == node.shape):
                wanted_whole.add(arg)
    for region in regions.values():
        region.nodes.reverse()
        shapes = {arg.shape for node in region.nodes if is_pointwise(node) for arg in node.args}
        splits = [s for s in range(len(region.shape)) if prod(region.shape[s:]) >= SHORTEST_ROW]
        region.split = min(
            splits, key=lambda s: sum(Region(region.shape, [], s).steps(x) is None for x in shapes)
        )
    return members


def spell_out_broadcasts(roots: Sequence[Node], regions: dict[Node, Region]) -> list[Node]:
    """Makes a `take` of each broadcast that no loop will serve."""
    rebuilt: dict[Node, Node] = {}
    spelled: dict[tuple[Node, Shape], Node] = {}
    for node in walk(roots, varies):
        if node.is_constant:
            rebuilt[node] = node
            continue
        args = [rebuilt[arg] for arg in node.args]
        for number, arg in enumerate(args if is_pointwise(node) else ()):
            if _is_broadcast(arg, node) and not (node in regions and regions[node].steps(arg.shape)):
                if (arg, node.shape) not in spelled:
                    spelled[arg, node.shape] = broadcast_to(arg, node.shape)
                args[number] = spelled[arg, node.shape]
        rebuilt[node] = with_args(node, args)
    return [rebuilt[root] for root in roots]
