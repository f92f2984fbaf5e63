"""Where in each element's draws the divergent ones lie."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from workbench.results.diagnostics import Draws
from workbench.results.elements import Element
from workbench.results.ranks import normal_scores


def divergence_source(parameters: Sequence[Element], diverging: NDArray[np.bool_]) -> Element | None:
    """The element whose values best set divergent draws apart, if any does so clearly.

    They must lie a third of a standard deviation out, and further than chance puts them in 1% of runs.
    """
    if not parameters:
        return None
    distinct = len(np.unique(parameters[0].draws[diverging]))  # a chain that stalls repeats its draw
    by_chance = -NormalDist().inv_cdf(0.005 / len(parameters)) / np.sqrt(distinct)
    distances = [abs(divergent_scores(element.draws, diverging).mean()) for element in parameters]
    return parameters[int(np.argmax(distances))] if max(distances) > max(by_chance, 1 / 3) else None


def divergent_scores(draws: Draws, diverging: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The normal scores of the distinct divergent draws, among all draws."""
    points, ordered = np.unique(draws[diverging]), np.sort(draws, axis=None)
    ranks = (np.searchsorted(ordered, points) + 1 + np.searchsorted(ordered, points, "right")) / 2
    return normal_scores(ranks, draws.size)
