"""Algebra on a small matrix for each group. Each cell is a node with an element for each group."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

from workbench.compiler.integration.system import noisy
from workbench.language.nodes import Node, constant, sqrt

ZERO = constant(0.0)


def times(a: Node, b: Node) -> Node:
    return ZERO if a.equals(0) or b.equals(0) else a * b


def dot(left: Iterable[Node], right: Iterable[Node]) -> Node:
    """Of as many elements as the shorter has."""
    return reduce(add, map(times, left, right), ZERO)


@dataclass(frozen=True)
class Factorised:
    """L D L', where L has 1 on its diagonal and `below` under it."""

    below: list[list[Node]]
    diagonal: list[Node]

    def forward(self, vector: list[Node]) -> list[Node]:
        """inverse(L) @ vector."""
        solved: list[Node] = []
        for row, value in zip(self.below, vector, strict=True):
            solved.append(value - dot(row, solved))
        return solved

    def backward(self, vector: list[Node]) -> list[Node]:
        """inverse(L') @ vector."""
        solved: list[Node] = []
        for column, value in reversed(list(enumerate(vector))):
            solved.insert(0, value - dot((row[column] for row in self.below[column + 1 :]), solved))
        return solved

    def solve(self, vector: list[Node]) -> list[Node]:
        return self.backward([x / d for x, d in zip(self.forward(vector), self.diagonal, strict=True)])

    def draw(self, shift: list[Node], groups: int) -> list[Node]:
        """From the Normal that has this precision, and the mean `solve(shift)`."""
        scales = [1 / sqrt(d) for d in self.diagonal]
        pairs = zip(self.forward(shift), scales, strict=True)
        return self.backward([noisy(x * scale, groups) * scale for x, scale in pairs])


def factorise(cells: list[list[Node]], ridge: Node) -> Factorised:
    """`ridge` times the identity, plus the symmetric matrix whose lower triangle is `cells`."""
    below: list[list[Node]] = []
    diagonal: list[Node] = []
    for row in cells:
        scaled = Factorised(below, diagonal).forward(row[:-1])
        below.append([ZERO if x.equals(0) else x / d for x, d in zip(scaled, diagonal, strict=True)])
        diagonal.append(row[-1] + ridge - dot(scaled, below[-1]))
    return Factorised(below, diagonal)
