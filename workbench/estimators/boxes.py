"""Maxima with many elements on their bounds.

In the logarithm of its distance from a bound, an element takes for ever to get there, and cannot leave. So
each round first climbs in the distances themselves, by L-BFGS-B.
"""

from copy import copy

import numpy as np

from workbench.estimators.ascent import DROP, Ascent, Surface, balance, climb
from workbench.estimators.space import FARTHEST
from workbench.language.folding import Array

FEWEST_BOXED = 20
# The least distance from a lone bound, and the least share of an interval.
_NEAREST, _NEAREST_SHARE = 1e-30, np.exp(-FARTHEST)


class _Distances(Surface):
    """A surface as a function of distances where an input has one bound, and of shares where it has two."""

    def __init__(self, surface: Surface, bound_counts: Array) -> None:
        self._inner = surface
        self._is_bounded, self._is_share = bound_counts > 0, bound_counts > 1
        self.lower = np.array([-np.inf, _NEAREST, _NEAREST_SHARE])[bound_counts]
        self.upper = np.where(self._is_share, 1 - _NEAREST_SHARE, np.inf)
        self.height = surface.height

    @property
    def point(self) -> Array:
        logs = self._inner.point
        distances = np.where(self._is_share, 1 / (1 + np.exp(-logs)), np.exp(logs))
        return np.clip(np.where(self._is_bounded, distances, logs), self.lower, self.upper)

    def __call__(self, points: Array, with_gradient: bool = False) -> tuple[Array, Array]:
        points = np.clip(points, self.lower, self.upper)
        near, far = np.where(self._is_bounded, points, 1), np.where(self._is_share, 1 - points, 1)
        heights, gradients = self._inner(np.where(self._is_bounded, np.log(near / far), points), True)
        self.height = self._inner.height
        return heights, gradients / (near * far)


class BoxedAscent(Ascent):
    """`bound_counts` says of each input whether it is as it is (0), a logarithm (1) or a logit (2)."""

    def __init__(self, surface: Surface, bound_counts: Array) -> None:
        super().__init__(surface)
        self._bound_counts, self._distances = bound_counts, np.ones(len(bound_counts))

    def __call__(self) -> None:
        if self.surface.height > -np.inf:
            self._climb_within_bounds()
        super().__call__()

    @np.errstate(all="ignore")
    def _climb_within_bounds(self) -> None:
        counts = self._bound_counts
        box, trial = _Distances(self.surface, counts), _Distances(copy(self.surface), counts)
        origin = box.point
        sides = np.where((counts > 1) & (origin > 0.5), -1, np.sign(counts))
        self._distances = balance(trial, origin, self._distances, sides)[0]
        lengths = self._distances / DROP**0.5
        reach = (box.lower - origin) / lengths, (box.upper - origin) / lengths
        climb(box, lambda offset: origin + offset * lengths, lambda gradient: gradient * lengths, reach)
