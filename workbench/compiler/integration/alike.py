"""Groups with equal designs have one covariance, so a few made-up groups can stand for them all."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.compiler.rewrites.products import Product
from workbench.compiler.rewrites.projection import NEGLIGIBLE
from workbench.compiler.rewrites.repeats import classes_of
from workbench.language.folding import Array

FEWEST_GROUPS = 32
BITS = 44
"""Designs are equal if they agree in this many bits, as sums taken in different orders do."""


@dataclass(frozen=True)
class StandIns:
    """Each has the design of one of the `examples`, new `offsets`, and `counts` of its determinant."""

    examples: Array
    offsets: list[list[Product]]
    counts: Array


def _rounded(column: Array) -> Array:
    fractions, exponents = np.frexp(column)
    return np.asarray(np.ldexp(np.rint(fractions * 2.0**BITS), exponents - BITS))


def _fewest_rows(table: Array) -> Array:
    """As many as its rank, with the same sum of squares of every combination of the columns."""
    lengths = np.sqrt((table**2).sum(axis=0))
    _, values, axes = np.linalg.svd(table / np.where(lengths > 0, lengths, 1), full_matrices=False)
    rank = max(1, int((values > NEGLIGIBLE * values[0]).sum()))
    return np.asarray(values[:rank, None] * axes[:rank] * lengths)


def stand_ins(slopes: list[Product], offsets: list[list[Product]], pools: Array) -> StandIns | None:
    """`pools` tells apart the groups' noise scales. None unless the groups become half as many."""
    count, products = len(pools), [product for offset in offsets for product in offset]
    if count < FEWEST_GROUPS or not products or not all(product.is_shared for product in products):
        return None
    columns = [_rounded(slope.weights[:, 0]) for slope in slopes]
    columns += [factor.places[:, 0] for slope in slopes for factor in slope.factors if not factor.is_shared]
    if (designs := classes_of([pools, *columns], count, count // 4)) is None:
        return None
    table = np.hstack([product.weights for product in products])
    members = np.split(np.argsort(designs.labels, kind="stable"), np.cumsum(designs.sizes)[:-1])
    tables = [_fewest_rows(table[rows]) if len(rows) > 2 else table[rows] for rows in members]
    ranks = np.array(list(map(len, tables)))
    if 2 * ranks.sum() > count:
        return None
    blocks = iter(np.split(np.vstack(tables), np.cumsum([product.width for product in products]), axis=1))
    return StandIns(
        np.repeat(designs.examples, ranks),
        [[replace(product, weights=next(blocks)) for product in offset] for offset in offsets],
        np.repeat(designs.sizes / ranks, ranks),
    )
