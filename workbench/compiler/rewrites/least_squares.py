"""A Normal likelihood shrinks to sufficient statistics, so that its cost no longer depends on its rows.

If R is the triangle of the QR decomposition of [X | y], then |y - X b| = |R[:, -1] - R[:, :-1] b| for
every b. Rows that share a mean are the case in which X says only which group a row is in, and R then
holds each group's count, mean and centred sum of squares.
"""

import numpy as np

from workbench.compiler.rewrites.expansion import expand
from workbench.compiler.rewrites.products import ONE, Factor, Product, as_node, compact, separate
from workbench.compiler.rewrites.projection import CELL_COST, GATHER_COST, project, triangle_of
from workbench.compiler.rewrites.repeats import Classes, classes_of, equal_rows
from workbench.language import arrays
from workbench.language.nodes import Node, apply, constant, make
from workbench.language.traversal import select

FEWEST_ROWS = 16
MOST_INDICATORS = 24
"""So few levels are cheapest as columns of one matrix."""


def _is_shrinkable(node: Node) -> bool:
    if node.op != "normal" or not node.args[0].is_constant:
        return False
    return node.size >= FEWEST_ROWS or node.size > 3 * max(arg.size for arg in node.args[1:])


def _shrunk(node: Node, residuals: list[Product], groups: Classes, pools: Classes) -> list[Node] | None:
    weights, precision = separate(node.args[2])
    row_cost = sum(p.width * (CELL_COST if p.is_shared else GATHER_COST) for p in residuals)
    scales = np.broadcast_to(weights, node.shape).ravel()
    if (found := project([], residuals, scales, groups, pools, node.size * (0.3 + row_cost / 2))) is None:
        return None
    sums = [(products, groups.examples) for products in found.own]
    return [
        apply(
            "normal",
            arrays.broadcast_to(as_node(products), rows.shape),
            0.0,
            select(precision, node.shape, rows),
        )
        for products, rows in [*sums, (found.pooled, pools.examples[found.pools])]
        if products
    ]


def _pools(node: Node) -> Classes | None:
    """The rows whose scales differ only by data."""
    return equal_rows([separate(node.args[2])[1]], node.shape, node.size // 2)


def _by_coefficients(node: Node, pools: Classes, most_indicators: int) -> tuple[str, list[Node]] | None:
    residuals = expand(node.args[1] - arrays.broadcast_to(node.args[0], node.shape), opens_indexing=False)
    if not residuals:
        return None
    terms, groups = [product for product in residuals if product.factors], pools
    for product in (each for term in terms if not term.is_shared for each in term.split()):
        places = [factor.places[:, 0] for factor in product.factors if not factor.is_shared]
        levels = classes_of(places + [pools.labels] * (pools.count > 1), node.size, node.size // 2)
        if levels is None:
            return None
        if levels.count > max(groups.count, most_indicators * (len(terms) > 1)):
            groups = levels
    is_level = all(len(terms) == term.width == len(compact(term.weights)) == 1 for term in terms)
    nodes = _shrunk(node, residuals, groups, pools)
    return None if nodes is None else ("group" if is_level else "least squares", nodes)


def _by_means(node: Node, pools: Classes) -> list[Node] | None:
    """For a mean of any form that many rows share."""
    outcome, mean, precision = node.args
    groups = equal_rows([mean, separate(precision)[1]], node.shape, node.size // 2)
    if groups is None or not np.isfinite(outcome.numbers).all():
        return None
    means = select(mean, node.shape, groups.examples)
    fitted = Product(-ONE, (Factor(means, compact(groups.labels[:, None] % means.size)),))
    outcomes = Product(np.broadcast_to(outcome.numbers, node.shape).reshape(-1, 1))
    return _shrunk(node, [fitted, outcomes], groups, pools)


def shrink_normal(node: Node, most_indicators: int = MOST_INDICATORS) -> tuple[str, list[Node]] | None:
    """The name of the rewrite that applies, and nodes with the same sum."""
    if node.op == "mv_normal":
        nodes = _group_vectors(*node.args)
    elif _is_shrinkable(node) and (pools := _pools(node)) is not None:
        if (found := _by_coefficients(node, pools, most_indicators)) is not None:
            return found
        nodes = _by_means(node, pools)
    else:
        return None
    return None if nodes is None else ("group", nodes)


def _group_vectors(whitening: Node, centre: Node, rows: Node) -> list[Node] | None:
    count, size = rows.shape
    if count < 16 * size or not np.isfinite(rows.numbers).all():
        return None
    mean = rows.numbers.mean(axis=0)
    # With each direction of spread on both sides of the mean, a few rows have the moments of all.
    spread = triangle_of(rows.numbers - mean) * np.sqrt(size / count)
    few = np.vstack([mean + spread, mean - spread])
    return [make("mv_normal", (whitening, centre, constant(few)), (len(few),)) * (count / len(few))]
