"""Finds the rows in which expressions are equal whatever the parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt, prod

import numpy as np

from workbench.language.folding import ELEMENTWISE, Array, Shape
from workbench.language.nodes import Node
from workbench.language.traversal import walk

FEWEST_SAMPLED = 20_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Classes:
    """Each row's class, from 0 to `count` - 1."""

    labels: Array
    count: int

    @cached_property
    def examples(self) -> Array:
        """A row of each class."""
        rows = np.zeros(self.count, np.intp)
        rows[self.labels] = np.arange(len(self.labels))
        return rows

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.labels, minlength=self.count)

    def total(self, values: Array) -> Array:
        return np.bincount(self.labels, np.broadcast_to(values, self.labels.shape), self.count)

    def agree_on(self, column: Array) -> bool:
        """Whether the rows of each class have one value."""
        return bool((column[self.examples][self.labels] == column).all())


def numbered(codes: Array) -> Classes:
    """The classes of small whole numbers, in increasing order. It needs no sorting."""
    numbers = np.cumsum(np.bincount(codes) > 0)
    return Classes(numbers[codes] - 1, int(numbers[-1]))


def _hashes(columns: Sequence[Array]) -> Array:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= (column + 0.0).view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _MIXER
    return hashes


def _seem_distinct(columns: Sequence[Array], size: int) -> bool:
    """If half the rows repeat others, a sample of 10 sqrt(size) should hold some 50 pairs or more."""
    rows = np.random.default_rng(0).choice(size, 10 * isqrt(size), replace=False)
    hashes = np.sort(_hashes([column[rows] for column in columns]))
    return int((hashes[1:] == hashes[:-1]).sum()) < 10


def classes_of(columns: Sequence[Array], size: int, most: int) -> Classes | None:
    """Of the rows that agree in all columns, in sorted order. None if there are more than `most`."""
    if not columns:
        return Classes(np.zeros(size, np.intp), 1)
    if len(columns) == 1 and columns[0].dtype.kind == "i" and 0 <= columns[0].min() <= columns[0].max() < 1e7:
        found = numbered(columns[0])
        return found if found.count <= most else None
    if size > FEWEST_SAMPLED and 2 * most <= size and _seem_distinct(columns, size):
        return None
    hashes = _hashes(columns)
    order = np.argsort(hashes)
    hashes = hashes[order]
    is_new = np.concatenate([[True], hashes[1:] != hashes[:-1]])
    if (count := int(is_new.sum())) > most:
        return None
    examples = order[is_new]
    ranks = np.argsort(np.lexsort([column[examples] for column in reversed(columns)]))
    labels = np.empty(size, np.intp)
    labels[order] = ranks[np.cumsum(is_new) - 1]
    found = Classes(labels, count)
    return found if all(map(found.agree_on, columns)) else None


def distinguishing(nodes: Sequence[Node], shape: Shape) -> Iterator[Array]:
    """Columns on all of which two elements of `shape` must agree for the nodes to."""

    def enters(node: Node) -> bool:
        return node.op in ELEMENTWISE and not node.is_constant and node.size > 1

    leaves = [node for node in walk(nodes, enters) if node.size > 1 and not enters(node)]
    # Indexed parameters come first, so that sorted classes take them in their own order.
    for node in sorted(leaves, key=lambda leaf: leaf.is_constant):
        if node.is_constant or node.op == "take":
            yield np.broadcast_to(node.numbers if node.is_constant else node.detail, shape).ravel()
        elif node.op == "matmul" and node.args[0].is_constant and node.shape == shape and node.ndim == 1:
            yield from node.args[0].numbers.T
        else:
            yield np.broadcast_to(np.arange(node.size).reshape(node.shape), shape).ravel()


def equal_rows(nodes: Sequence[Node], shape: Shape, most: int) -> Classes | None:
    return classes_of(list(distinguishing(nodes, shape)), prod(shape), most)
