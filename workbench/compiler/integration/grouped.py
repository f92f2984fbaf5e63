"""Integrates effects that fall into small independent groups.

A group's residuals are r + M z, with z standard Normal and noise of variance v. So r has covariance
v I + M M', and given r, z has precision I + M'M / v and that times its mean is -M'r / v.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.compiler.integration.alike import stand_ins
from workbench.compiler.integration.blocks import dot, factorise
from workbench.compiler.integration.grouping import Grouping
from workbench.compiler.integration.system import Integral, Rows, System
from workbench.compiler.rewrites.products import FIRST, ONE, Factor, Product, as_node, separate
from workbench.compiler.rewrites.projection import GATHER_COST, per_group, project
from workbench.compiler.rewrites.repeats import Classes, equal_rows
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.identities import log
from workbench.language.nodes import Node, constant
from workbench.language.traversal import select

type Matrix = list[list[list[Product]]]
"""Each cell is a sum of products of width 1."""


def vector(products: Sequence[Product], count: int) -> Node:
    return arrays.broadcast_to(as_node(products), (count,))


def _single(cell: list[Product]) -> list[Product]:
    """A sum is computed once, so that products of sums are not multiplied out."""
    if sum(product.width for product in cell) < 2:
        return cell
    node = as_node(cell)
    return [Product(ONE, (Factor(node, np.arange(node.size)[:, None]),))]


def _inner_product(left: list[list[Product]], right: list[list[Product]], scale: Product) -> Node:
    """Data multiplies data at set-up, and scalars multiply each other before they meet the groups."""
    return as_node(
        Product(scale.weights * a.weights * b.weights, scale.factors + a.factors + b.factors)
        for first, second in zip(left, right, strict=True)
        for a in first
        for b in second
    )


def _gram(vectors: Matrix, scale: Product) -> list[list[Node]]:
    """The lower triangle."""
    vectors = [[_single(cell) for cell in cells] for cells in vectors]
    return [[_inner_product(a, b, scale) for b in vectors[: row + 1]] for row, a in enumerate(vectors)]


def marginal(
    slopes: Matrix, offsets: list[list[Product]], variance: Node, counts: Array
) -> tuple[list[Rows], list[Node]]:
    """For groups with a few rows each. `counts` says how many determinants each stands for."""
    covariance = factorise(_gram(slopes, Product(ONE)), variance)
    residuals = covariance.forward([vector(offset, len(counts)) for offset in offsets])
    return (
        [Rows(residual, d) for residual, d in zip(residuals, covariance.diagonal, strict=True)],
        [(log(d) - log(variance)) * (-0.5 * counts) for d in covariance.diagonal],
    )


def conditional(slopes: Matrix, offsets: list[list[Product]], variance: Node, count: int) -> list[Node]:
    """A draw of each slot's effects."""
    precision = Factor(1 / variance, np.arange(variance.size)[:, None])
    columns = [[_single(cell) for cell in cells] for cells in zip(*slopes, strict=True)]
    residuals = [_single(offset) for offset in offsets]
    shift = [_inner_product(cells, residuals, Product(-ONE, (precision,))) for cells in columns]
    return factorise(_gram(columns, Product(ONE, (precision,))), constant(1.0)).draw(shift, count)


def by_projection(system: System, grouping: Grouping) -> Integral | None:
    """Where the design is data, set-up leaves a few rows for each group, and a gradient reads no others."""
    groups = grouping.groups
    weights, variance = separate(system.variance)
    pools = equal_rows([variance], system.shape, groups.count)
    if pools is None or not groups.agree_on(pools.labels):
        return None
    markers, leading = [Node("variable", (), ()) for _ in grouping.slopes], []
    for marker, products in zip(markers, grouping.slopes, strict=True):
        for product in products:
            if (own := per_group(product, groups)) is None:
                return None
            leading.append(replace(own, factors=(Factor(marker, FIRST), *own.factors)))
    scales = np.broadcast_to(weights**-0.5, system.shape).ravel()
    budget = 500 + system.rows * GATHER_COST * (2 + len(markers))
    if (projection := project(leading, system.offset, scales, groups, pools, budget)) is None:
        return None

    def slope(products: list[Product], marker: Node) -> list[Product]:
        return [
            replace(p, factors=p.factors[1:]) for p in products if p.factors[:1] and p.factors[0][0] is marker
        ]

    own_variance = select(variance, system.shape, groups.examples)
    rows, slopes, offsets = [], [], []
    for products in projection.own:
        if any(cells := [slope(products, marker) for marker in markers]):
            slopes.append(cells)
            offsets.append([p for p in products if not p.factors or p.factors[0].source not in markers])
        else:
            rows.append(Rows(vector(products, groups.count), own_variance))
    if projection.pooled:
        pooled_variance = select(variance, system.shape, pools.examples[projection.pools])
        rows.append(Rows(vector(projection.pooled, len(projection.pools)), pooled_variance))
    flat = [product for cells in slopes for cell in cells for product in cell]
    if (few := stand_ins(flat, offsets, pools.labels[groups.examples])) is None:
        between, normalisers = marginal(slopes, offsets, own_variance, np.ones(groups.count))
    else:
        designs = [[[product.rows(few.examples) for product in cell] for cell in cells] for cells in slopes]
        variances = select(variance, system.shape, groups.examples[few.examples])
        between, normalisers = marginal(designs, few.offsets, variances, few.counts)
    draw = grouping.effects(conditional(slopes, offsets, own_variance, groups.count))
    return Integral([*between, *rows], normalisers, draw)


def _outside_and_inside(products: list[Product]) -> tuple[Node, Node]:
    """A scalar that can multiply the groups' totals, and what must multiply the rows."""
    if len(products) > 1:
        return constant(1.0), as_node(products)
    (product,) = products
    shared, own = ([f for f in product.factors if f.is_shared == wanted] for wanted in (True, False))
    return Product(ONE, tuple(shared)).coefficients, as_node([replace(product, factors=tuple(own))])


def by_totals(system: System, grouping: Grouping) -> Integral:
    """For any slopes and variances, with a pass over the rows in each gradient.

    The integral is the joint density at the conditional mean, over the root of the precision's determinant.
    Completing the square instead would cancel.
    """
    groups = grouping.groups
    data, variance = separate(system.variance)
    weights, variance = system.flat(constant(data)), system.flat(variance)
    common, weights = (1 / variance, 1 / weights) if variance.size == 1 else (1.0, 1 / weights / variance)
    scales, columns = zip(*map(_outside_and_inside, grouping.slopes), strict=True)
    offset = vector(system.offset, system.rows)
    cells = [
        [
            _totals(weights * columns[i] * columns[j], groups) * (scales[i] * scales[j] * common)
            for j in range(i + 1)
        ]
        for i in range(len(columns))
    ]
    shift = [
        _totals(weights * column * offset, groups) * -(scale * common)
        for scale, column in zip(scales, columns, strict=True)
    ]
    precision = factorise(cells, constant(1.0))
    # The joint density is level at its mode, so the gradient need not follow the mode as it moves.
    means = [Node("held", (mean,), mean.shape) for mean in precision.solve(shift)]
    fitted = (arrays.take(mean * scale, groups.labels) for mean, scale in zip(means, scales, strict=True))
    rows = [Rows(offset + dot(columns, fitted), system.flat(system.variance))]
    return Integral(
        rows + [Rows(mean, constant(1.0)) for mean in means],
        [-0.5 * log(d) for d in precision.diagonal],
        grouping.effects(precision.draw(shift, groups.count)),
    )


def _totals(x: Node, groups: Classes) -> Node:
    if x.size == 1:
        return x * groups.sizes.astype(float)
    return arrays.scatter(x, constant(groups.labels.astype(float)), groups.count)
