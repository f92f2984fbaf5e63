"""Sums of products of data and parameters, and the cheapest nodes for them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul
from typing import NamedTuple

import numpy as np

from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, apply, constant

MOST_COPIED = 1_000_000
"""A larger matrix is not copied just to gain an intercept."""

FIRST = np.zeros((1, 1), np.intp)
ONE = np.ones((1, 1))


class Factor(NamedTuple):
    """The elements of `source` at the flat `places`, which are (rows or 1, width or 1)."""

    source: Node
    places: Array

    @property
    def is_shared(self) -> bool:
        """Whether all rows have the same elements."""
        return len(self.places) == 1

    def as_node(self) -> Node:
        """Without its axes of length 1."""
        places = self.places[0] if self.is_shared else self.places
        return arrays.take(self.source, places[..., 0] if places.shape[-1] == 1 else places)


@dataclass(frozen=True)
class Product:
    """For each row, the sum along the width of `weights` (rows or 1, width) times the factors."""

    weights: Array
    factors: tuple[Factor, ...] = ()

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    @property
    def is_shared(self) -> bool:
        """Whether it is columns of data times coefficients that all rows share."""
        return all(factor.is_shared for factor in self.factors)

    @property
    def coefficients(self) -> Node:
        factors = sorted(self.factors, key=lambda factor: factor.places.size)
        return reduce(mul, (factor.as_node() for factor in factors), constant(1.0))

    def times(self, weights: Array) -> "Product":
        return (
            self
            if weights.size == 1 and weights.item() == 1
            else replace(self, weights=self.weights * weights)
        )

    def columns(self, chosen: slice | Array) -> "Product":
        factors = (Factor(s, p if p.shape[1] == 1 else compact(p[:, chosen])) for s, p in self.factors)
        return Product(self.weights[:, chosen], tuple(factors))

    def split(self) -> list["Product"]:
        """Into products of width 1."""
        return [self.columns(slice(k, k + 1)) for k in range(self.width)] if self.width > 1 else [self]

    def rows(self, chosen: Array) -> "Product":
        factors = (f if f.is_shared else Factor(f.source, compact(f.places[chosen])) for f in self.factors)
        return Product(self.weights[chosen] if len(self.weights) > 1 else self.weights, tuple(factors))


def compact(table: Array) -> Array:
    """One row, if they are all the same."""
    if len(table) > 1 and (table[0] == table[-1]).all() and (table == table[0]).all():
        return table[:1]
    return table


def merged(products: Iterable[Product]) -> list[Product]:
    """Adds up like terms, and drops those that are 0."""
    found: dict[Hashable, Product] = {}
    for product in products:
        if product.width > 1 and all(factor.places.shape[1] == 1 for factor in product.factors):
            product = replace(product, weights=product.weights.sum(axis=1, keepdims=True))
        factors = sorted((id(source), places.shape, places.tobytes()) for source, places in product.factors)
        key = product.width, *factors
        found[key] = (
            replace(product, weights=found[key].weights + product.weights) if key in found else product
        )
    return [product for product in found.values() if product.weights.any()]


def as_node(products: Iterable[Product]) -> Node:
    """Their sum, as a vector or, if all rows agree, a scalar. Shared coefficients become one product."""
    columns, terms, offset = [], [], []
    for product in merged(products):
        if not product.factors:
            offset.append(_data(product.weights))
        elif product.is_shared:
            columns.append(product)
        else:
            terms += [_data(each.weights) * each.coefficients for each in product.split()]
    return reduce(add, [*_combination(columns), *terms, *offset], constant(0.0))


def _data(column: Array) -> Node:
    column = compact(column)
    return constant(column[0, 0] if column.size == 1 else column[:, 0])


def _combination(products: list[Product]) -> list[Node]:
    rows = max((len(product.weights) for product in products), default=1)
    is_level = [product.width == 1 and len(compact(product.weights)) == 1 for product in products]
    varying = [product for product, level in zip(products, is_level, strict=True) if not level]
    if len(varying) == 1 < len(products) and varying[0].width > 1 and varying[0].weights.size > MOST_COPIED:
        return [node for product in products for node in _combination([product])]
    if sum(product.width for product in varying) < 2:
        pairs = sorted(zip(is_level, products, strict=True), key=lambda pair: not pair[0])
        return [_data(product.weights) * product.coefficients for _, product in pairs]
    coefficients = arrays.join([product.coefficients for product in products])
    # In the order of their source, the coefficients may need no gathering.
    source, places = arrays.source_of(coefficients)
    order = np.argsort(places.ravel(), kind="stable")
    if len(products) == 1 and (np.diff(order) == 1).all():
        matrix = products[0].weights
    else:
        matrix, start, ranks = np.empty((len(order), rows)).T, 0, np.argsort(order)
        for product in products:
            matrix[:, ranks[start : start + product.width]] = product.weights
            start += product.width
    result = arrays.matmul(constant(matrix), arrays.take(source, places.ravel()[order]))
    return [result if rows > 1 else arrays.reshape(result, ())]


def separate(x: Node, depth: int = 8) -> tuple[Array, Node]:
    """Positive data, and a node that it multiplies to give `x`. So sigma / sqrt(n) parts with its n."""
    if x.is_constant:
        is_positive = bool((x.numbers > 0).all() and np.isfinite(x.numbers).all())
        return (x.numbers, constant(1.0)) if is_positive else (np.ones(()), x)
    if x.op == "exp" and x.args[0].op == "add" and x.size > 1:
        for data, power in (x.args[0].args, x.args[0].args[::-1]):
            if data.is_constant and abs(data.numbers).max() < 100:
                return np.exp(data.numbers), apply("exp", power)
    if x.op == "take" and x.args[0].size == 1:
        return np.ones(()), arrays.reshape(x.args[0], ())
    if x.size == 1 or not depth or x.op not in ("multiply", "divide", "square", "sqrt"):
        return np.ones(()), x
    numbers, nodes = zip(*(separate(arg, depth - 1) for arg in x.args), strict=True)
    return apply(x.op, *numbers).numbers, apply(x.op, *nodes)
