"""Reads from the graph which elements of the parameters must trade places when two states do.

An expression in one state is laid beside the same expression in the other, and both are taken apart
down to the parameters. This only proposes: what it cannot read, it leaves to the test on the density.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np

from workbench.language.arrays import positions
from workbench.language.folding import ELEMENTWISE, REDUCTIONS, Array, Shape
from workbench.language.graph import Variable
from workbench.language.nodes import Node, as_node

_SUMS = {"add": 1, "subtract": -1}
_PRODUCTS = ("multiply", "divide", "matmul")
_DISTRIBUTION_FUNCTIONS = ("sigmoid", "Phi")  # f(-x) = 1 - f(x)


class AsymmetryError(Exception):
    """The two states are told apart by something other than a parameter."""


@dataclass(frozen=True)
class Side:
    """Some elements of a node, by flat position."""

    node: Node
    places: Array

    @staticmethod
    def spread(node: Node, shape: Shape, places: Array) -> "Side":
        """The elements of `node` that are at `places` once it is broadcast to `shape`."""
        if node.size == 1:
            return Side(node, np.broadcast_to(0, len(places)))
        if node.size == prod(shape):
            return Side(node, places)
        return Side(node, np.broadcast_to(positions(node.shape), shape)[np.unravel_index(places, shape)])


@dataclass(frozen=True)
class Pair:
    """After the exchange, `new` is to equal `offset + sign * old` before it."""

    new: Side
    old: Side
    sign: int = 1
    offset: float = 0.0

    @property
    def is_plain(self) -> bool:
        return (self.sign, self.offset) == (1, 0)

    def only(self, chosen: Array) -> "Pair":
        new, old = (Side(side.node, side.places[chosen]) for side in (self.new, self.old))
        return replace(self, new=new, old=old)

    def reversed(self) -> "Pair":
        return Pair(self.old, self.new, self.sign, -self.sign * self.offset)

    def rows(self, nodes: tuple[Node, Node], places: Callable[[Node, Array], Array]) -> "Pair":
        """Between whole rows of `nodes`, if these are rows' numbers. `places` gives the rows' elements."""
        chosen = self.only(_distinct(self, nodes[0] is nodes[1]))
        new, old = (
            Side(node, places(node, side.places[:, None]).ravel())
            for node, side in zip(nodes, (chosen.new, chosen.old), strict=True)
        )
        return replace(self, new=new, old=old)


def _distinct(pair: Pair, is_one_node: bool) -> Array:
    """Where each pair of places first occurs, but for those that ask an element to equal itself."""
    new, old = pair.new.places, pair.old.places
    if pair.new.node.size == pair.old.node.size == 1:
        chosen = np.arange(1)
    elif (new[1:] > new[:-1]).all():
        chosen = np.arange(len(new))
    else:
        chosen = np.sort(np.unique(new * (old.max() + 1) + old, return_index=True)[1])
    return chosen[new[chosen] != old[chosen]] if is_one_node and pair.is_plain else chosen


class Exchange:
    """What one exchange of two states does to a flat vector, in which `starts` locates each variable.

    `found` has the elements of the `new` sides, in the order in which they were met.
    """

    def __init__(self, starts: Mapping[Variable, int]) -> None:
        size = sum(variable.node.size for variable in starts)
        self.sources, self.mirrors = np.arange(size), np.full(size, np.nan)
        self.found: list[Array] = []
        self._is_set = np.zeros(size, bool)
        self._starts = starts
        self._variables = {variable.node: variable for variable in starts}
        self._seen: set[tuple[object, ...]] = set()

    def require(self, first: Pair) -> None:
        """Raises AsymmetryError."""
        pending = [first]
        while pending:
            pair = pending.pop()
            if len(pair.new.places) and len(chosen := _distinct(pair, pair.new.node is pair.old.node)):
                pending += reversed(list(self._consequences(pair.only(chosen))))

    def _consequences(self, pair: Pair) -> Iterator[Pair]:
        new, old = pair.new.node, pair.old.node
        if new.is_constant and old.is_constant:
            values = [side.node.value.flat[side.places] for side in (pair.new, pair.old)]  # type: ignore[union-attr]
            expected = pair.offset + pair.sign * values[1].astype(float)
            if not np.isclose(values[0].astype(float), expected, rtol=1e-14, atol=0, equal_nan=True).all():
                raise AsymmetryError
            return
        key = new, old, pair.sign, pair.offset, pair.new.places.tobytes(), pair.old.places.tobytes()
        if key in self._seen:
            return
        self._seen.add(key)
        if (parts := _unwrapped(pair)) is not None:
            yield from parts
        elif (parts := _unwrapped(pair.reversed())) is not None:
            yield from map(Pair.reversed, parts)
        elif new.is_constant or old.is_constant:
            raise AsymmetryError
        elif new in self._variables and old in self._variables:
            yield from self._record(pair, self._variables[new], self._variables[old])
        else:
            yield from _arguments(pair)

    def _record(self, pair: Pair, new: Variable, old: Variable) -> Iterator[Pair]:
        if pair.sign == 1 and pair.offset:
            raise AsymmetryError
        if new.law.is_ordered or old.law.is_ordered:
            length = new.node.shape[-1:] or (1,)
            if pair.sign < 0 or ((pair.new.places - pair.old.places) % length).any():
                raise AsymmetryError
        first, second = pair.new.places + self._starts[new], pair.old.places + self._starts[old]
        is_known = self._is_set[first].all()
        mirror = pair.offset if pair.sign < 0 else np.nan
        for targets, sources in ((first, second), (second, first)):
            fresh = ~self._is_set[targets]
            self.sources[targets[fresh]], self.mirrors[targets[fresh]] = sources[fresh], mirror
            self._is_set[targets] = True
            if (self.sources[targets] != sources).any():
                raise AsymmetryError
        if not is_known:
            self.found.append(first)
            yield from _priors(pair, new, old)


def _unwrapped(pair: Pair) -> list[Pair] | None:
    """The same demand without the outermost rearrangement, negation or `c - x` of its new side."""
    node, places = pair.new.node, pair.new.places
    if node.is_constant:
        return None
    if node.op == "take":
        return [replace(pair, new=Side(node.args[0], node.detail.flat[places]))]
    if node.op == "concat":
        starts = np.cumsum([0, *(arg.size for arg in node.args)])
        pieces = np.searchsorted(starts, places, side="right") - 1
        parts = {piece: pair.only(pieces == piece) for piece in dict.fromkeys(pieces.tolist())}
        return [
            replace(part, new=Side(node.args[piece], part.new.places - starts[piece]))
            for piece, part in parts.items()
        ]
    if node.op == "subtract" and node.args[0].is_constant and node.args[0].size == 1:
        inner, number = node.args[1], node.args[0].numbers.item()
    elif node.op == "multiply" and any(arg.size == 1 and arg.equals(-1) for arg in node.args):
        inner, number = node.args[node.args[0].is_constant], 0.0
    else:
        return None
    return [Pair(Side.spread(inner, node.shape, places), pair.old, -pair.sign, number - pair.offset)]


def _last_axis(node: Node, rows: Array) -> Array:
    return np.asarray(rows * node.shape[-1] + np.arange(node.shape[-1]))


def _column(node: Node, columns: Array) -> Array:
    height, width = node.shape[-2:] if node.ndim > 1 else (node.size, 1)
    return np.asarray((columns // width * height + np.arange(height)) * width + columns % width)


def _factor_numbers(side: Side, number: int) -> Side:
    """For elements of a matrix product, their rows in its first factor, or their columns in its second."""
    node = side.node
    height, width = node.shape[-2:] if node.args[1].ndim > 1 else (node.size, 1)
    columns = side.places // (height * width) * width + side.places % width
    return Side(node, columns if number else side.places // width)


def _signs(pair: Pair) -> list[int] | None:
    """How each argument must change for the result to. None if that is unknown."""
    new, old = pair.new.node, pair.old.node
    if new.op in _SUMS and old.op in _SUMS and not pair.offset:
        return [pair.sign, pair.sign * _SUMS[new.op] * _SUMS[old.op]]
    if new.op != old.op or len(new.args) != len(old.args):
        return None
    if pair.is_plain:
        return [1] * len(new.args)
    if new.op in _PRODUCTS and not pair.offset:
        return [-1, 1] if new.args[1].is_constant else [1, -1]
    is_odd = new.op == "sum" and not pair.offset
    is_complement = new.op in _DISTRIBUTION_FUNCTIONS and (pair.sign, pair.offset) == (-1, 1)
    return [-1] if is_odd or is_complement else None


def _arguments(pair: Pair) -> Iterator[Pair]:
    op, sides = pair.new.node.op, (pair.new, pair.old)
    for number, sign in enumerate(_signs(pair) or ()):
        nodes = pair.new.node.args[number], pair.old.node.args[number]
        if op in ELEMENTWISE or op in ("cholesky", "scan"):
            new, old = (Side.spread(side.node.args[number], side.node.shape, side.places) for side in sides)
            yield Pair(new, old, sign)
        elif nodes[0].shape != nodes[1].shape:
            continue
        elif op in REDUCTIONS:
            yield Pair(*sides, sign).rows(nodes, _last_axis)
        elif op == "matmul":
            new, old = (_factor_numbers(side, number) for side in sides)
            yield Pair(new, old, sign).rows(nodes, _column if number else _last_axis)


def _priors(pair: Pair, new: Variable, old: Variable) -> Iterator[Pair]:
    """Elements that trade places need the same bounds, and their hyperparameters trade places too."""

    def elementwise(first: Node, second: Node) -> tuple[Side, Side]:
        return (
            Side.spread(first, new.node.shape, pair.new.places),
            Side.spread(second, old.node.shape, pair.old.places),
        )

    ends = [
        [as_node(far if end is None else end) for end, far in zip(v.law.bounds, (-inf, inf), strict=True)]
        for v in (new, old)
    ]
    for first, second in zip(ends[0], ends[1][:: pair.sign], strict=True):
        yield Pair(*elementwise(first, second), pair.sign, pair.offset)
    distribution = new.law.distribution
    is_readable = pair.is_plain or (distribution.name, pair.offset) == ("Beta", 1)
    if distribution is not old.law.distribution or not is_readable or new.is_imputed:
        return
    event_ndim = distribution.event_ndim
    arguments = zip(new.law.arguments, old.law.arguments[:: pair.sign], new.law.own_ndims, strict=False)
    for first, second, ndim in arguments:
        if ndim == event_ndim:
            yield Pair(*elementwise(first, second))
        elif first.shape[first.ndim - ndim :] == second.shape[second.ndim - ndim :]:
            yield Pair(_whole(first, ndim, pair.new, event_ndim), _whole(second, ndim, pair.old, event_ndim))


def _whole(argument: Node, ndim: int, side: Side, event_ndim: int) -> Side:
    """An argument's last `ndim` axes, entire, for each element of a joint distribution's variable."""
    shape, own = side.node.shape, argument.shape[argument.ndim - ndim :]
    batch = shape[: len(shape) - event_ndim]
    events = side.places // prod(shape[len(batch) :])
    return Side.spread(argument, batch + own, (events[:, None] * prod(own) + np.arange(prod(own))).ravel())
