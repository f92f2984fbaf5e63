"""An expression as a sum of products of data and parameters, which is the same however it was spelled."""

from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul
from typing import NamedTuple

import numpy as np

from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, apply, constant
from workbench.language.traversal import varies, walk

MOST_VISITS = 10
"""For each node. An expression that reuses its parts can have exponentially many terms."""
MOST_CELLS = 20_000_000
FEWEST_INDICATORS = 12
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


class _Branch(NamedTuple):
    """`product` times the elements of `node` at `places`."""

    node: Node
    places: Array
    product: Product


class _Expansion:
    def __init__(self, root: Node, followed: Container[Node], opens_indexing: bool) -> None:
        self._followed = followed
        self._opens_indexing = opens_indexing
        self.every = np.arange(root.size)[:, None]

    def _at(self, table: Array, places: Array) -> Array:
        if table.size == 1:
            return table.reshape(1, 1)
        is_whole = places is self.every and table.size == len(places)
        return table.reshape(-1, 1) if is_whole else table.ravel()[places]

    def _within(self, arg: Node, node: Node, places: Array) -> Array:
        """The places in an argument that `node` broadcasts."""
        if arg.size in (1, node.size):
            return FIRST if arg.size == 1 else places
        return compact(self._at(np.broadcast_to(arrays.positions(arg.shape), node.shape), places))

    def times(self, product: Product, node: Node, places: Array, depth: int = 4) -> Product:
        if node.is_constant:
            return product.times(self._at(node.numbers, places))
        is_product = node.op == "multiply" or (node.op == "divide" and node.args[1].is_constant)
        if is_product and node.size >= len(self.every) > 1 and depth:
            left, right = node.args
            for arg in (left, 1 / right if node.op == "divide" else right):
                product = self.times(product, arg, self._within(arg, node, places), depth - 1)
            return product
        if node.op == "take":
            node, places = node.args[0], compact(self._at(node.detail, places))
        return replace(product, factors=(*product.factors, Factor(node, places)))

    def branches(self, node: Node, places: Array, product: Product) -> list[_Branch] | None:
        """None for a node that is left whole."""
        is_followed = node in self._followed
        if node.is_constant or not (is_followed or len(places) > 1):
            return None
        if node.op == "take" and (is_followed or self._opens_indexing or node.args[0].size == node.size):
            return [_Branch(node.args[0], compact(self._at(node.detail, places)), product)]
        if node.op in ("add", "subtract"):
            signed = product, product.times(ONE if node.op == "add" else -ONE)
            pairs = zip(node.args, signed, strict=True)
            return [_Branch(arg, self._within(arg, node, places), each) for arg, each in pairs]
        if node.op in ("multiply", "divide"):
            left, right = node.args
            if node.op == "divide" and (right in self._followed or (left.equals(1) and not left.shape)):
                return None
            right = _reciprocal(right) if node.op == "divide" else right
            sides = [(arg, self._within(arg, node, places)) for arg in (left, right)]
            return self._product(sides, product, is_followed, node.size >= len(self.every))
        if node.op == "matmul" and (is_followed or _holds_data(node.args[0])):
            return self._matmul(node, places, product, is_followed)
        if node.op == "sum" and (is_followed or node.size >= len(self.every)):
            length = node.args[0].shape[-1]
            wide = _widened(product, places, length)
            if wide is None:
                return None
            return [_Branch(node.args[0], _along(places * length, length, product.width), wide)]
        return self._rarer(node, places, product) if is_followed else None

    def _product(
        self, sides: list[tuple[Node, Array]], product: Product, is_followed: bool, is_on_rows: bool
    ) -> list[_Branch] | None:
        for inner, outer in (sides, sides[::-1]):
            is_outside = outer[0].is_constant or is_followed or (is_on_rows and len(outer[1]) == 1)
            if is_outside and outer[0] not in self._followed and not inner[0].is_constant:
                return [_Branch(*inner, self.times(product, *outer))]
        return None

    def _matmul(self, node: Node, places: Array, product: Product, is_followed: bool) -> list[_Branch] | None:
        left, right = node.args
        length, width = left.shape[-1], product.width
        if left.is_constant and right.ndim == 1 and width == 1:
            is_whole = places is self.every and node.size == len(places)
            matrix = left.numbers if is_whole else left.numbers[places[:, 0]]
            return [
                _Branch(right, columns, Product(cells, product.factors).times(product.weights))
                for cells, columns in _without_indicators(matrix)
            ]
        if (wide := _widened(product, places, length)) is None:
            return None
        if right.ndim == 1:
            starts, stride = (places * length, FIRST), 1
        else:
            stride, rows = right.shape[-1], places // right.shape[-1]
            starts = rows * length, rows // left.shape[-2] * length * stride + places % stride
        sides = [(left, _along(starts[0], length, width)), (right, _along(starts[1], length, width, stride))]
        return self._product(sides, wide, is_followed, True)

    def _rarer(self, node: Node, places: Array, product: Product) -> list[_Branch] | None:
        if node.op == "concat":
            starts = np.cumsum([0, *(piece.size for piece in node.args)])
            return list(
                _chosen(
                    product,
                    (
                        (piece, places - start, (start <= places) & (places < start + piece.size))
                        for piece, start in zip(node.args, starts, strict=False)
                    ),
                )
            )
        if node.op == "where" and node.args[0].is_constant:
            test, *options = [(arg, self._within(arg, node, places)) for arg in node.args]
            holds = self._at(test[0].numbers, test[1]) != 0
            return list(_chosen(product, [(*options[0], holds), (*options[1], ~holds)]))
        if node.op == "scan" and node.ndim == 1 and node.args[0].is_constant and node.size**2 <= MOST_CELLS:
            responses = arrays.scan(node.args[0], constant(np.eye(node.size))).numbers.T
            return self._matmul(arrays.matmul(constant(responses), node.args[1]), places, product, True)
        return None


def _reciprocal(x: Node) -> Node:
    is_indexed = x.op == "take" and x.args[0].size < x.size and x.args[0].op != "variable"
    return arrays.take(1 / x.args[0], x.detail) if is_indexed else 1 / x


def _holds_data(matrix: Node) -> bool:
    return matrix.is_constant or (matrix.op in ("multiply", "divide") and matrix.args[0].is_constant)


def _without_indicators(matrix: Array) -> list[tuple[Array, Array]]:
    """Cells and their columns. Columns that are nearly all 0, as dummy variables are, become an index."""
    whole = [(matrix, np.arange(matrix.shape[1])[None])]
    if matrix.shape[1] < FEWEST_INDICATORS:
        return whole
    is_rare = 4 * np.count_nonzero(matrix, axis=0) < len(matrix)
    dense, rare = np.flatnonzero(~is_rare), np.flatnonzero(is_rare)
    is_set = (matrix != 0)[:, rare]
    count = int(is_set.sum(axis=1).max(initial=0))
    if not 0 < count <= min(len(rare) // FEWEST_INDICATORS, 3):
        return whole
    columns = rare[np.argsort(~is_set, axis=1, kind="stable")[:, :count]]
    return [(np.take_along_axis(matrix, columns, axis=1), columns), (matrix[:, dense], dense[None])][
        : 1 + bool(dense.size)
    ]


def _chosen(product: Product, options: Iterable[tuple[Node, Array, Array]]) -> Iterator[_Branch]:
    """Where an option is not chosen it has no weight, and the place of an element that is."""
    for node, places, is_chosen in options:
        places, is_chosen = np.broadcast_arrays(places, is_chosen)
        if is_chosen.any():
            places = compact(np.where(is_chosen, places, places[is_chosen][0]))
            yield _Branch(node, places, product.times(compact(is_chosen).astype(float)))


def _widened(product: Product, places: Array, length: int) -> Product | None:
    """With each column repeated."""
    if max(len(places), len(product.weights)) * product.width * length > MOST_CELLS:
        return None
    return product.columns(np.repeat(np.arange(product.width), length))


def _along(starts: Array, length: int, width: int, stride: int = 1) -> Array:
    """The places of a run from each start."""
    runs = np.broadcast_to(starts, (len(starts), width))[..., None] + stride * np.arange(length)
    return compact(runs.reshape(len(starts), -1))


def expand(root: Node, followed: Container[Node] = (), opens_indexing: bool = True) -> list[Product] | None:
    """Products that sum to `root`, with a row for each of its elements.

    The `followed` nodes are opened down to their variables, or the result is None. Then `root` is linear
    in those variables, and no product has two of them.
    """
    expansion = _Expansion(root, followed, opens_indexing)
    pending = [_Branch(root, expansion.every, Product(ONE))]
    products: list[Product] = []
    with np.errstate(all="ignore"):
        for _ in range(MOST_VISITS * len(walk([root], varies))):
            if not pending:
                return merged(products) if all(np.isfinite(p.weights).all() for p in products) else None
            node, places, product = pending.pop()
            if (branches := expansion.branches(node, places, product)) is not None:
                pending += reversed(branches)
            elif node in followed and node.op != "variable":
                break
            else:
                products.append(expansion.times(product, node, places))
    return None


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
