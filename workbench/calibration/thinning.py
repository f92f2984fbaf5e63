"""How many of a fit's draws are as good as independent, and which of them are ranked."""

import numpy as np

from workbench.language.folding import Array
from workbench.results.diagnostics import FEWEST_DRAWS, arviz

BATCHES = 20
FEWEST_RANKED = 4
SLOW_ESS = 20


def least_ess(draws: Array) -> float:
    """Of (chain, draw, quantity). Ranks see only on which side of a value a draw is, so this is ArviZ's ESS
    of being above the median or outside the quartiles, for the quantity whose batch means vary most.
    """
    chains, count, _ = draws.shape
    rows = draws.reshape(chains * count, -1)
    if count < FEWEST_DRAWS:
        return float(len(rows))
    low, middle, high = np.sort(rows, axis=0)[np.arange(1, 4) * len(rows) // 4]
    sides = np.hstack([rows > middle, (rows < low) | (rows > high)])
    length = max(len(rows) // BATCHES, 1)
    means = sides[: len(rows) // length * length].reshape(-1, length, sides.shape[1]).mean(axis=1)
    share = means.mean(axis=0)
    slowest = np.argmax(np.square(means - share).sum(axis=0) / (share * (1 - share) + 1e-9))
    return float(arviz().ess(sides[:, slowest].reshape(chains, count).astype(float), method="mean"))


def ranked_count(ess: float, wanted: int, drawn: int) -> int:
    """Few draws are spread twice as far apart, since what autocorrelation is left then matters more."""
    return min(wanted if ess >= wanted else max(int(ess / 2), FEWEST_RANKED), wanted, drawn)


def spread(count: int, among: int) -> Array:
    """So many evenly spaced positions, which end with the last."""
    return np.arange(1, count + 1) * among // count - 1


def ranks(values: Array, generator: np.random.Generator) -> Array:
    """For each column, how many of the later rows are below the first. Ties, to rounding, fall at random."""
    truth, draws = values[0], values[1:]
    with np.errstate(invalid="ignore"):
        is_tied = (np.abs(draws - truth) < 1e-12 * np.abs(truth)) | (draws == truth)
    is_tied |= np.isnan(draws) & np.isnan(truth)
    is_below = ((draws < truth) | np.isnan(truth)) & ~is_tied
    return np.asarray(is_below.sum(axis=0) + generator.integers(is_tied.sum(axis=0) + 1))
