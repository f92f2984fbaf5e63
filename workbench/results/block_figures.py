"""The diagnostics and estimates of a block of draws, shaped (element, chain, draw).

ArviZ would rank an element's draws again for each statistic. Here that is done once, for the whole block, and
its split R-hat and ESS are taken of the results.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.results.array_statistics import STATISTICS
from workbench.results.blocks import Array
from workbench.results.diagnostics import FEWEST_DRAWS, TAILS
from workbench.results.ranks import normal_scores


def _ess(block: NDArray[Any]) -> Array:
    return np.asarray(STATISTICS.ess(block, method="mean"))


def _r_hat(block: Array) -> Array:
    return np.asarray(STATISTICS.rhat(block, method="split"))


class _Ranked:
    """A block with each element's draws in order, without any that is in neither half of its chain."""

    def __init__(self, block: Array) -> None:
        block = np.delete(block, block.shape[2] // 2, axis=2) if block.shape[2] % 2 else block
        self._shape, size = block.shape, block[0].size
        self._places = block.reshape(-1, size).argsort() + size * np.arange(len(block))[:, None]
        self._ordered = block.take(self._places)
        # Ties share their mean rank, which may end in a half.
        self._by_rank = normal_scores(np.arange(1, size + 0.5, 0.5), size)
        self.scores = self._in_place(self._ordered, self._places)

    def _in_place(self, ordered: Array, places: NDArray[np.intp]) -> Array:
        is_new = np.ones(ordered.shape, bool)
        is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        starts = np.flatnonzero(is_new)
        ties, scores = np.diff(starts, append=ordered.size), np.empty(ordered.size)
        scores[places.ravel()] = self._by_rank[2 * (starts % ordered.shape[1]) + ties - 1].repeat(ties)
        return scores.reshape(self._shape)

    def r_hat(self) -> Array:
        """The greater of those of the ranks and of the ranks of the distances from the median."""
        middle = self._ordered.shape[1] // 2
        folded = np.abs(self._ordered - self._ordered[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True))
        # They fall and then rise, and a stable sort merges the two runs.
        order = folded.argsort(kind="stable") + 2 * middle * np.arange(len(folded))[:, None]
        bulk = _r_hat(self.scores)
        tail = _r_hat(self._in_place(folded.take(order), self._places.take(order)))
        return np.where(tail > bulk, tail, bulk)


def _quantiles(block: Array, shares: tuple[float, ...]) -> Array:
    """NumPy sorts faster than it selects from unsorted draws."""
    return np.quantile(np.sort(block.reshape(len(block), -1)), shares, axis=1, overwrite_input=True)


def _measurable(block: Array) -> NDArray[np.bool_]:
    low, high = block.min(axis=(1, 2)), block.max(axis=(1, 2))
    return np.asarray((-np.inf < low) & (low < high) & (high < np.inf) & (block.shape[2] >= FEWEST_DRAWS))


@np.errstate(all="ignore")
def convergence_figures(block: Array) -> Array:
    """For each element: R-hat, bulk ESS and tail ESS. A single chain's halves stand in for two chains."""
    figures, chosen = np.full((len(block), 3), np.nan), _measurable(block)
    if chosen.any():
        block, half = block[chosen], block.shape[2] // 2
        ranked = _Ranked(block)
        if block.shape[1] > 1:
            figures[chosen, 0] = ranked.r_hat()
        elif half >= FEWEST_DRAWS:
            figures[chosen, 0] = _Ranked(block[..., : 2 * half].reshape(-1, 2, half)).r_hat()
        figures[chosen, 1] = _ess(ranked.scores)
        ends = _quantiles(block, TAILS)[..., None, None]
        figures[chosen, 2] = np.minimum(*(_ess(block <= end) for end in ends))
    return figures


@np.errstate(all="ignore")
def estimate_figures(block: Array) -> Array:
    """For each element: the mean, the sd, the Monte Carlo error of each, and the three quantiles."""
    figures, chosen = np.full((len(block), 7), np.nan), _measurable(block)
    figures[:, 0], figures[:, 4:] = block.mean(axis=(1, 2)), _quantiles(block, (TAILS[0], 0.5, TAILS[1])).T
    if block[0].size > 1:
        figures[:, 1] = block.std(axis=(1, 2), ddof=1)
    if chosen.any():
        figures[chosen, 2:4] = _monte_carlo_errors(block[chosen])
    return figures


def _monte_carlo_errors(block: Array) -> Array:
    # ArviZ takes anything with a range below 1e-15 for a constant, so it is given unit scale.
    scales = np.ptp(block, axis=(1, 2))
    scaled = (block - block[:, :1, :1]) / scales[:, None, None]
    squares = (scaled - scaled.mean(axis=(1, 2), keepdims=True)) ** 2
    variances = squares.mean(axis=(1, 2))
    of_mean = variances / (1 - 1 / block[0].size) / _ess(scaled)
    of_sd = squares.var(axis=(1, 2)) / _ess(squares) / variances / 4  # by the delta method
    return np.asarray((scales * np.sqrt([of_mean, of_sd])).T)
