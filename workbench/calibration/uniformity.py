"""Tests that quantiles are uniform, and the errors that they can detect.

Each quantity gets three: of the mean of its normal scores, of their variance, and of its whole ECDF against a
simultaneous band (Sailynoja, Buerkner and Vehtari 2022).
"""

from dataclasses import dataclass
from functools import lru_cache
from math import exp, sqrt

import numpy as np
from arviz_stats.ecdf_utils import compute_ecdf, get_pointwise_confidence_band
from scipy.special import bdtr, bdtrc, chdtr, chdtrc, gammaln, ndtr, ndtri, xlogy

from workbench.language.folding import Array

TESTS = ("shift", "spread", "shape")
MOST_STEPS = 100
POWER = 0.8
_POINTWISE = np.concatenate([np.logspace(-11, -2, 10), [0.03, 0.1, 0.3, 0.6, 0.999]])


def grid(count: int) -> Array:
    """Where the ECDF of so many quantiles is compared with its band."""
    steps = min(max(count, 2), MOST_STEPS)
    return np.arange(1, steps) / steps


def _band(count: int, pointwise: float) -> tuple[Array, Array]:
    lower, upper = get_pointwise_confidence_band(1 - pointwise, count, grid(count))
    return np.nan_to_num(lower), np.nan_to_num(upper, nan=1)


def _poisson(counts: Array, mean: float) -> Array:
    return np.asarray(np.exp(xlogy(counts, mean) - mean - gammaln(counts + 1)))


def _chance_of_leaving(count: int, pointwise: float) -> float:
    """Uniform points are a Poisson process given its total, so the paths within a band are convolutions."""
    lower, upper = (np.rint(count * end).astype(int).tolist() for end in _band(count, pointwise))
    mean = count / (len(lower) + 1)
    steps = _poisson(np.arange(int(mean + 10 * sqrt(mean) + 20)), mean)
    paths, first = np.ones(1), 0
    for low, high in zip([*lower, count], [*upper, count], strict=True):
        paths, first = np.convolve(paths, steps)[low - first : high - first + 1], low
        if not paths.size:
            return 1
    return float(1 - paths[0] / _poisson(np.array(count), count))


@lru_cache(maxsize=16)
def _log_chances(count: int) -> Array:
    """For each of `_POINTWISE`. The floor, which rises with them, is above the rounding of the sums."""
    chances = np.clip([_chance_of_leaving(count, each) for each in _POINTWISE], _POINTWISE, 1)
    return np.asarray(np.log(np.maximum.accumulate(chances)))


def band(count: int, level: float) -> tuple[Array, Array]:
    """The ECDF of so many uniform quantiles leaves it, somewhere on the `grid`, with chance `level`."""
    return _band(count, exp(np.interp(np.log(level), _log_chances(count), np.log(_POINTWISE))))


@dataclass(frozen=True)
class Tested:
    """For each quantity: the mean and sd of its normal scores, its ECDF, and a p-value for each of
    `TESTS`.
    """

    means: Array
    sds: Array
    ecdfs: Array
    p_values: Array


def tested(quantiles: Array) -> Tested:
    """Of (replications, quantities), for two replications or more."""
    count, points = len(quantiles), grid(len(quantiles))
    scores = ndtri(np.clip(quantiles, 1e-12, 1 - 1e-12, dtype=float))
    means, variances = scores.mean(axis=0), scores.var(axis=0, ddof=1)
    squares = (count - 1) * variances
    ecdfs = np.array([compute_ecdf(column, points) for column in quantiles.T])
    below = np.rint(count * ecdfs).astype(int)
    pointwise = 2 * np.minimum(bdtr(below, count, points), bdtrc(below - 1, count, points)).min(axis=1)
    ratios = np.interp(
        np.log(pointwise + 1e-300), np.log(_POINTWISE), _log_chances(count) - np.log(_POINTWISE)
    )
    p_values = [
        2 * ndtr(-sqrt(count) * np.abs(means)),
        2 * np.minimum(chdtr(count - 1, squares), chdtrc(count - 1, squares)),
        np.minimum(pointwise * np.exp(ratios), 1),
    ]
    return Tested(means, np.sqrt(variances), ecdfs, np.stack(p_values, axis=1))


def responses(ranked_draws: int) -> tuple[float, float]:
    """The shares of a small shift, and of a small error of width, that reach ranks among so many draws."""
    z, ranks = np.linspace(-6, 6, 241), np.arange(ranked_draws + 1)[:, None]
    weights = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    chances = np.diff(bdtr(ranks, ranked_draws, ndtr(z)), axis=0, prepend=0)
    edges = ndtri(np.linspace(0, 1, ranked_draws + 2).clip(1e-15, 1 - 1e-15))
    heights = (ranked_draws + 1) * np.exp(-(edges**2) / 2) / sqrt(2 * np.pi)
    scores, squares = -np.diff(heights) @ chances, -np.diff(edges * heights) @ chances
    return float(weights @ (z * scores)), float(weights @ ((z**2 - 1) * squares) / 2)


def detectable(count: int, ranked_draws: int, level: float) -> tuple[float, float]:
    """The shift, in posterior sds, and the factor of width that tests at `level` find with chance `POWER`."""
    distance, (to_shift, to_width) = ndtri(1 - level / 2) + ndtri(POWER), responses(ranked_draws)
    return distance / sqrt(count) / to_shift, exp(min(distance / sqrt(2 * count) / max(to_width, 1e-9), 20))
