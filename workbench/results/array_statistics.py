"""ArviZ's statistics, with a quicker way to the same normal scores, which are much of a diagnosis."""

from typing import Any

import numpy as np
from arviz_stats.base.array import BaseArray
from numpy.typing import NDArray
from scipy.special import ndtri

from workbench.quiet import FILTERS


class _Statistics(BaseArray):  # type: ignore[misc]
    def autocov(self, ary: NDArray[Any], axis: int = -1) -> Any:
        with FILTERS:
            return super().autocov(ary, axis)

    def _z_scale(self, ary: NDArray[Any]) -> NDArray[np.float64]:
        """Ties share their average rank, so the sort need not be stable. Callers have ruled out NaN."""
        flat = np.ravel(ary)
        order = flat.argsort()
        ordered = flat[order]
        edges = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
        ranks = (edges[:-1] + edges[1:] + 1) / 2
        scores = np.empty(flat.size)
        scores[order] = ndtri((ranks - 3 / 8) / (flat.size + 1 / 4)).repeat(np.diff(edges))
        return scores.reshape(np.shape(ary))


STATISTICS = _Statistics()
