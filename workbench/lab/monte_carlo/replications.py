"""A method run again and again, to see whether its estimates scatter as its error bars say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.lab.monte_carlo.estimates import LEVELS, Estimates
from workbench.language.folding import Array

MOST_PATHS = 30


@dataclass(frozen=True)
class Replications:
    """`mean`, `error` and each interval's ends are (replications, elements).

    For the elements that are plotted, `paths` are the first replications' running estimates, after so many
    `draws`, and `moments` the mean and the mean square of all their distances from `centre`.
    """

    mean: Array
    error: Array
    intervals: dict[int, Array]
    mean_draws: float
    draws: Array
    paths: Array
    centre: Array
    moments: Array

    def coverage(self, level: int, reference: Array) -> Array:
        """A replication with no interval has not covered it."""
        low, high = self.intervals[level]
        return np.asarray(((low <= reference) & (reference <= high)).mean(axis=0))

    def pooled(self) -> tuple[Array, Array]:
        """The mean of the estimates, and its standard error."""
        deviations = self.mean - self.mean[0]
        return self.mean[0] + deviations.mean(axis=0), deviations.std(axis=0, ddof=1) / len(self.mean) ** 0.5

    def figures(self, reference: Array) -> dict[str, Any]:
        return {
            "rmse": np.sqrt(np.square(self.mean - reference).mean(axis=0)),
            "mean_se": np.sqrt(np.square(np.nan_to_num(self.error)).mean(axis=0)),
            **{f"coverage_{level}": self.coverage(level, reference) for level in LEVELS},
        }

    def running_rmse(self, reference: Array) -> Array:
        shift = reference - self.centre
        return np.asarray(np.sqrt(np.maximum(self.moments[1] - 2 * shift * self.moments[0] + shift**2, 0)))


def gather(runs: Iterable[Estimates], count: int, centre: Array, plotted: list[int]) -> Replications:
    """Curves are kept as far as all of them share their marks."""
    numbers = np.empty((2 + 2 * len(LEVELS), count, len(centre)))
    paths, total_draws = [], 0
    for number, found in enumerate(runs):
        numbers[:, number] = [found.mean, found.error, *(end for n in LEVELS for end in found.interval(n))]
        path = found.curve.mean[:, plotted]
        total_draws += int(found.curve.draws[-1])
        if not number:
            draws, moments = found.curve.draws, np.zeros((2, *path.shape))
        shared = min(len(draws), len(path))
        shared -= draws[shared - 1] != found.curve.draws[shared - 1]
        draws, moments, deviations = draws[:shared], moments[:, :shared], path[:shared] - centre[plotted]
        moments += [deviations, deviations**2]
        if number < MOST_PATHS:
            paths.append(path)
    intervals = {level: numbers[2 + 2 * n : 4 + 2 * n] for n, level in enumerate(LEVELS)}
    kept = np.array([path[: len(draws)] for path in paths])
    mean, error = numbers[:2]
    return Replications(
        mean, error, intervals, total_draws / count, draws, kept, centre[plotted], moments / count
    )
