"""Multiplies an expression out into a sum of products, which is the same however it was spelled."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.compiler.rewrites.products import FIRST, ONE, Factor, Product, compact, merged
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, constant
from workbench.language.traversal import varies, walk

MOST_VISITS = 10
"""For each node. An expression that reuses its parts can have exponentially many terms."""
MOST_CELLS = 20_000_000
FEWEST_INDICATORS = 12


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
    if matrix.shape[1] < FEWEST_INDICATORS or (matrix[:1] == 0).sum() < FEWEST_INDICATORS - 1:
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
