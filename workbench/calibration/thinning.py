"""How many of a fit's draws are as good as independent, and which of them are ranked."""

import numpy as np

from workbench.language.folding import Array
from workbench.results.diagnostics import FEWEST_DRAWS, arviz

BATCHES = 20
FEWEST_RANKED = 4
SLOW_ESS = 20
LARGEST = 1e308


def is_too_short(chains: int, count: int) -> bool:
    """For an estimate of ESS. Such a chain counts as one draw, its last."""
    return count < FEWEST_DRAWS or chains * count < BATCHES


def least_ess(draws: Array, enough: int) -> float:
    """Of (chain, draw, quantity), for being above the median or outside the quartiles, which is what ranks
    see.

    Batch means find the slowest of these. Its ESS is ArviZ's, unless they show it to be clearly `enough`.
    """
    chains, count, _ = draws.shape
    rows = draws.reshape(chains * count, -1)
    if is_too_short(chains, count):
        return float(chains)
    ordered, length = np.sort(rows, axis=0), len(rows) // BATCHES
    low, middle, high = (ordered[quarters * len(rows) // 4] for quarters in (1, 2, 3))
    sides = np.concatenate([rows > middle, (rows < low) | (rows > high)], axis=1)
    batches = len(rows) // length
    means = sides[: batches * length].reshape(batches, length, -1).sum(axis=1) / length
    share = means.sum(axis=0) / batches
    errors = np.square(means - share).sum(axis=0) / (batches * (batches - 1) * share * (1 - share) + 1e-9)
    slowest = errors.argmax()
    # Even a chain that never moves within a batch would seem to have a draw for each batch.
    if (rough := 1 / max(errors[slowest], 1 / len(rows))) >= max(enough, 4 * BATCHES):
        return float(rough)
    return float(arviz().ess(sides[:, slowest].reshape(chains, count).astype(float), method="mean"))


def ranked_count(ess: float, wanted: int, chains: int, count: int) -> int:
    """Few draws are spread twice as far apart, since what autocorrelation is left then matters more."""
    if is_too_short(chains, count):
        return min(chains, wanted)
    return min(wanted if ess >= wanted else max(int(ess / 2), FEWEST_RANKED), wanted, chains * count)


def spread(count: int, among: int) -> Array:
    """So many evenly spaced positions, which end with the last."""
    return np.arange(1, count + 1) * among // count - 1


def ranks(values: Array, lots: Array) -> Array:
    """For each column, how many of the later rows are below the first. Uniform `lots` break ties, to
    rounding.
    """
    values = np.fmax(np.minimum(values, LARGEST), -LARGEST)  # NaN counts as the least of all
    truth, draws = values[0], values[1:]
    rounding = 1e-12 * np.abs(truth)
    below, not_above = (draws < truth - rounding).sum(axis=0), (draws <= truth + rounding).sum(axis=0)
    return np.asarray(below + (lots * (not_above - below + 1)).astype(int))
