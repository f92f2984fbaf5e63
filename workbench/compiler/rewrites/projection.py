"""Rotates the rows of a linear expression so that few of them are not 0, which keeps their sum of squares.

Within each group of rows, Gram-Schmidt leaves one row for each coefficient that is the group's own.
What is orthogonal to those is pooled, and Householder's QR leaves one row for each other coefficient.
Unlike raw moments, neither cancels, and neither needs full rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compiler.rewrites.products import Factor, Product, compact, merged
from workbench.compiler.rewrites.repeats import Classes, classes_of
from workbench.language.folding import Array

NEGLIGIBLE = 2e-14
"""The share of a column's length that is taken for rounding error."""
MOST_OWN = 12
MOST_POOLS = 64
MOST_COEFFICIENTS = 1200
MOST_WORK = 1e10
"""Rows times the square of the columns: a second or two."""
CHUNK_CELLS = 200_000
BLOCK_CELLS = 8000
"""A QR of so few cells stays in the cache, and on one thread."""

# Nanoseconds in a gradient, for each cell of a matrix product and for each element that is gathered.
CELL_COST = 0.15
GATHER_COST = 1.2


def triangle_of(table: Array) -> Array:
    """The R of a QR decomposition. That of a tall table is the R of the triangles of its blocks."""
    width = table.shape[1]
    height = BLOCK_CELLS // width
    while len(table) > height > 2 * width:
        whole = len(table) // height * height
        blocks = np.linalg.qr(table[:whole].reshape(-1, height, width), mode="r")
        table = np.vstack([blocks.reshape(-1, width), table[whole:]])
    return np.linalg.qr(table, mode="r")


class Design:
    """Products as a matrix times coefficients, with a column for each level of an indexed one.

    The matrix is never whole in memory.
    """

    def __init__(self, products: Sequence[Product], scales: Array) -> None:
        self._scales = scales
        self._blocks: list[tuple[Array, Classes | None, slice]] = []
        self._coefficients: list[tuple[Factor, ...]] = []
        self.width = 0
        for product in products:
            if product.is_shared:
                self._add(product.weights, None, product.factors, product.width)
                continue
            for each in product.split():
                places = [factor.places[:, 0] for factor in each.factors if not factor.is_shared]
                levels = classes_of(places, len(scales), len(scales))
                assert levels is not None
                factors = tuple(Factor(s, p.T) for s, p in each.rows(levels.examples).factors)
                self._add(each.weights, levels, factors, levels.count)

    def _add(self, weights: Array, levels: Classes | None, factors: tuple[Factor, ...], width: int) -> None:
        weights = np.broadcast_to(weights, (len(self._scales), weights.shape[1]))
        self._blocks.append((weights, levels, slice(self.width, self.width + width)))
        self._coefficients.append(factors)
        self.width += width

    @property
    def is_vast(self) -> bool:
        return self.width > MOST_COEFFICIENTS or len(self._scales) * self.width**2 > MOST_WORK

    def dense(self, rows: Array | slice) -> Array:
        scales = self._scales[rows]
        table = np.zeros((self.width, len(scales))).T
        for weights, levels, columns in self._blocks:
            if levels is None:
                table[:, columns] = weights[rows]
            else:
                table[np.arange(len(table)), columns.start + levels.labels[rows]] = weights[rows, 0]
        table *= scales[:, None]
        return table

    def totals(self, multipliers: Array, groups: Classes) -> Array:
        """(groups, width): the sum of each group's rows, each times its multiplier."""
        table, multipliers = np.zeros((groups.count, self.width)), multipliers * self._scales
        for weights, levels, columns in self._blocks:
            if levels is None:
                table[:, columns] = np.transpose([groups.total(column * multipliers) for column in weights.T])
            else:
                cells = Classes(groups.labels * levels.count + levels.labels, groups.count * levels.count)
                table[:, columns] = cells.total(weights[:, 0] * multipliers).reshape(groups.count, -1)
        return table

    def products(self, table: Array) -> list[Product]:
        """Another matrix times the same coefficients."""
        products = []
        for (_, _, columns), factors in zip(self._blocks, self._coefficients, strict=True):
            block = table[:, columns]
            if (used := np.flatnonzero(block.any(axis=0))).size:
                products.append(Product(block, factors).columns(used))
        return products

    def triangle(
        self, rows: Array | None = None, removed: Sequence[tuple[Array, Array, Array]] = ()
    ) -> Array:
        """The R of the QR decomposition of some rows, less each basis vector times its group's totals."""
        triangle, step = np.zeros((0, self.width)), max(CHUNK_CELLS // max(self.width, 1), 4 * self.width)
        for start in range(0, len(self._scales if rows is None else rows) if self.width else 0, step):
            chunk = slice(start, start + step) if rows is None else rows[start : start + step]
            table = self.dense(chunk)
            for basis, totals, groups in removed:
                table -= basis[chunk, None] * totals[groups[chunk]]
            triangle = triangle_of(np.vstack([triangle, table]))
        return triangle


@dataclass(frozen=True)
class Projection:
    """Each of `own` is a sum with a row for each group. `pooled` is one whose rows belong to `pools`."""

    own: list[list[Product]]
    pooled: list[Product]
    pools: Array


def per_group(product: Product, groups: Classes) -> Product | None:
    """A product of width 1 whose factors have a row for each group, if its rows agree on them."""
    is_active = np.broadcast_to(product.weights[:, 0] != 0, groups.labels.shape)
    labels, factors = groups.labels[is_active], []
    for factor in product.factors:
        if not factor.is_shared:
            places = factor.places[is_active]
            table = np.full((groups.count, 1), places[0])
            table[labels] = places
            if (table[labels] != places).any():
                return None
            factor = Factor(factor.source, compact(table))
        factors.append(factor)
    return Product(product.weights, tuple(factors))


def _orthogonalised(
    products: Sequence[Product], scales: Array, groups: Classes
) -> tuple[list[Array], list[list[Product]]] | None:
    """Vectors that are orthonormal or 0 within each group, and the products' parts along each."""
    bases: list[Array] = []
    parts: list[list[Product]] = []
    for product in products:
        column = product.weights[:, 0] * scales
        floor = NEGLIGIBLE * np.sqrt(groups.total(column**2))
        shares = np.zeros((len(bases), groups.count))
        for _ in range(2):
            for basis, total in zip(bases, shares, strict=True):
                share = groups.total(basis * column)
                column -= basis * share[groups.labels]
                total += share
        for part, total in zip(parts, shares, strict=True):
            part.append(Product(np.where(abs(total) > floor, total, 0)[:, None], product.factors))
        length = np.sqrt(groups.total(column**2))
        if (is_new := length > floor).any():
            if len(bases) == MOST_OWN:
                return None
            bases.append(column / np.where(is_new, length, np.inf)[groups.labels])
            parts.append([Product((length * is_new)[:, None], product.factors)])
    return bases, parts


def _norms(table: Array) -> Array:
    """Of the columns, whose squares might overflow or vanish."""
    return np.asarray(np.hypot.reduce(table, axis=0, initial=0))


def project(
    leading: Sequence[Product],
    others: Sequence[Product],
    scales: Array,
    groups: Classes,
    pools: Classes,
    budget: float,
) -> Projection | None:
    """Rotates `scales` times the sum of the products, never mixing the rows of different `pools`.

    `leading` come from `per_group`, and reach only the first sums of `own`. Each group lies in one pool.
    None if a gradient would take more than `budget` nanoseconds.
    """
    own, shared = list(leading), []
    for product in sorted(others, key=lambda product: not product.factors):
        if product.is_shared and pools.count <= MOST_POOLS:
            shared.append(product)
            continue
        for each in merged(product.split()):
            grouped = per_group(each, groups)
            if grouped is None or (grouped.is_shared and pools.count <= MOST_POOLS):
                shared.append(grouped or each)
            else:
                own.append(grouped)
    design = Design(shared, scales)
    if design.is_vast or (shared and pools.count > MOST_POOLS) or len(own) > 4 * MOST_OWN:
        return None
    if (found := _orthogonalised(merged(own), scales, groups)) is None:
        return None
    bases, parts = found
    cells = (groups.count * len(bases) + pools.count * design.width) * design.width
    if cells * CELL_COST + groups.count * sum(map(len, parts)) * 2 * CELL_COST > budget:
        return None

    totals = [design.totals(basis, groups) for basis in bases]
    removed = [(basis, table, groups.labels) for basis, table in zip(bases, totals, strict=True)]
    triangles = [
        design.triangle(np.flatnonzero(pools.labels == pool) if pools.count > 1 else None, removed)
        for pool in range(pools.count if shared else 1)
    ]
    pooled = np.vstack(triangles)
    floors = NEGLIGIBLE * _norms(np.vstack([pooled, *totals]))
    for table in (pooled, *totals):
        table[:, _norms(table) <= floors] = 0
    is_used = pooled.any(axis=1)
    return Projection(
        [merged([*part, *design.products(table)]) for part, table in zip(parts, totals, strict=True)],
        design.products(pooled[is_used]),
        np.repeat(np.arange(len(triangles)), list(map(len, triangles)))[is_used],
    )
