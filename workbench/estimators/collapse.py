"""Recognises a numerical search that has run into a pole of the objective."""

from collections.abc import Callable, Sequence

import numpy as np

from cython_kernels.tape.tape import Tape
from workbench.estimators.boundaries import Bounds
from workbench.estimators.moments import RESOLUTION
from workbench.estimators.pieces import Piece
from workbench.estimators.space import Space
from workbench.estimators.supports import CollapseError
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.laws import Law
from workbench.language.nodes import Node, Operand, apply

MOST_EDGES = 50
"""So many of the elements near a bound are tried: those whose slopes promise the most."""

# From the arguments: how widely outcomes spread, and a size in whose rounding error that would be lost.
_SPREADS: dict[str, Callable[..., tuple[Node, Operand]]] = {
    "MvNormal": lambda mu, chol: (arrays.diagonal(chol), mu),
    "LogNormal": lambda mu, sigma: (sigma, 1 + apply("abs", mu)),
    "Gamma": lambda alpha, beta: (1 / alpha, 1e3),
    "Beta": lambda alpha, beta: (1 / (alpha + beta), 1e3),
    "Weibull": lambda alpha, beta: (1 / alpha, 1e3),
}


def _spread(law: Law) -> tuple[Node, Operand] | None:
    if law.distribution.is_location_scale:
        return law.arguments[-1], law.arguments[-2]
    return rule(*law.arguments) if (rule := _SPREADS.get(law.distribution.name)) else None


class Collapses:
    """Each check raises CollapseError. The position of `plain` is the values themselves."""

    def __init__(self, plain: Space, pieces: Sequence[Piece], watched: Sequence[Variable]) -> None:
        self._plain, problem = plain, plain.problem
        self._names: list[str] = []
        self._floors: list[float] = []
        nodes: list[Node] = []
        gaps: dict[Node, float] = {}
        for piece in pieces:
            law, value = piece.term.law, piece.term.value
            law = law and law.uncensored
            if law is None or (spread := _spread(law)) is None:
                continue
            scale, centre = spread
            if parents := [variable for variable in problem.parents([scale]) if variable in watched]:
                if value not in gaps:
                    is_relative = law.distribution.bounds(*law.arguments)[0] is not None
                    gaps[value] = _least_gap(value.numbers) if value.is_constant and not is_relative else 0.0
                self._names.append(parents[0].name)
                self._floors.append(1e-7 * gaps[value] + 1e-100)
                nodes.append(scale - 4 * RESOLUTION * apply("abs", centre))
        self._margins = problem.function(nodes) if nodes else None
        self._bounds = Bounds(problem)
        self._owners = [variable.name for variable in problem.variables for _ in range(variable.node.size)]
        self._is_watched = np.isin(self._owners, [variable.name for variable in watched])

    def check_scales(self, values: Array) -> None:
        """A scale lost in the rounding of its centre, or far below any gap in the data, fits one value."""
        margins = self._margins(values[None]) if self._margins else []
        for name, margin, floor in zip(self._names, margins, self._floors, strict=True):
            if margin.min() < floor:
                raise CollapseError(name)

    def check_edges(self, values: Array) -> None:
        """At a pole on a bound, each halving of the distance gains as much as the last."""
        edges = self._bounds.nearest(values)
        is_close = abs(values - edges) < 1e-14 * np.maximum(abs(np.nan_to_num(edges)), 1e-20)
        close = np.flatnonzero(is_close & self._is_watched)
        if len(close):
            tape = Tape(self._plain.objective)
            gains = abs(tape.evaluate(values[None])[1][0] * (values - edges))
            close = close[np.argsort(-np.nan_to_num(gains[close], nan=np.inf), kind="stable")[:MOST_EDGES]]
            points = np.tile(values, (1 + len(close), 1))
            points[np.arange(1, len(points)), close] += 9 * (values - edges)[close]
            heights = tape.evaluate(points, with_gradient=False)[0]
            if heights[0] == -np.inf:
                # The search, which works with the logarithm of the distance, found this point finite.
                raise CollapseError(self._owners[close[0]])
            for place, height in zip(close, heights[1:], strict=True):
                if -np.inf < height < heights[0] - 0.01:
                    raise CollapseError(self._owners[place])


def _least_gap(numbers: Array) -> float:
    gaps = np.diff(np.unique(numbers))
    return float(gaps.min()) if len(gaps) else 0.0
