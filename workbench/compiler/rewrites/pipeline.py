"""The order in which rewrites run on a density, and the record of those that fired."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.compiler.rewrites.batches import batch_operations, batch_summands
from workbench.compiler.rewrites.least_squares import shrink_normal
from workbench.compiler.rewrites.merge_rows import merge_counts, merge_rows, sharing_rows
from workbench.compiler.rewrites.predictors import fuse_predictors
from workbench.compiler.rewrites.share import share
from workbench.compiler.rewrites.trials import fuse_trials
from workbench.compiler.summands import Sum, Summand, collect
from workbench.language.nodes import Node, apply, constant
from workbench.language.traversal import Substitution

type Record = dict[str, tuple[int, int]]
"""For each rewrite that fired, the rows that it took and those that it left."""


def _note(record: Record, name: str, before: int, after: int) -> None:
    taken, left = record.get(name, (0, 0))
    record[name] = taken + before, left + after


def _as_normal(summand: Summand, depth: int = 4) -> Summand | None:
    """A sum of squares that was written out, perhaps times some scalars."""
    node, factor = summand.node, summand.factor or constant(1.0)
    if node.op == "square" and node.size > 1:
        return replace(summand, node=apply("normal", 0.0, node.args[0], 1.0), weight=-2 * summand.weight)
    if node.size > 1 or not depth or node.op not in ("sum", "multiply", "divide"):
        return None
    if node.op == "sum":
        return _as_normal(replace(summand, node=node.args[0]), depth - 1)
    for inner, outer in (node.args, node.args[::-1])[: 1 + (node.op == "multiply")]:
        if found := _as_normal(Summand(inner, summand.weight, apply(node.op, factor, outer)), depth - 1):
            return found
    return None


def _shrink(summand: Summand, record: Record) -> list[Node] | None:
    summand = _as_normal(summand) or summand
    name, nodes = shrink_normal(summand.node) or ("merge rows", merge_counts(summand.node))
    if nodes is None:
        return None
    _note(record, name, summand.node.size, sum(node.size for node in nodes if not node.is_constant))
    return [replace(summand, node=node).as_node() for node in nodes]


def _on_fewer_rows(density: Sum, position: Node, record: Record) -> Sum:
    kept, nodes = [], []
    for summand in density.summands:
        if (shrunk := _shrink(summand, record)) is None:
            kept.append(summand)
        else:
            nodes += shrunk
    for summands in sharing_rows(kept):
        if (merged := merge_rows(summands)) is not None:
            _note(record, "merge rows", summands[0].node.size, merged[0].node.size)
        nodes += [summand.as_node() for summand in merged or summands]
    if not record:
        return density
    fewer = collect(share(nodes, simplifies=True), position)
    return Sum(fewer.summands, density.linear + fewer.linear, density.constant + fewer.constant)


def rewrite(parts: Sequence[Node], position: Node, batches: bool = True) -> tuple[Sum, list[str]]:
    """The sum of the parts' elements, and words for each rewrite that fired.

    It takes thousands of evaluations to repay the search for `batches` of small operations.
    """
    record: Record = {}
    density = _on_fewer_rows(collect(share(parts, simplifies=True), position), position, record)
    fired = [f"{name} ({before:,} rows to {after:,})" for name, (before, after) in record.items()]
    summands = fuse_trials(density.summands)
    roots = [node for s in summands for node in (s.node, s.factor) if node is not None]
    roots = batch_operations(roots) if batches else roots
    if predictors := fuse_predictors(roots):
        fired.append("fuse")
        roots = share(list(map(Substitution(predictors), roots)), simplifies=True)
    new = iter(roots)
    summands = [Summand(next(new), summand.weight, summand.factor and next(new)) for summand in summands]
    return replace(density, summands=batch_summands(summands) if batches else summands), fired
