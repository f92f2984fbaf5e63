"""What a run's draws are worth: their least effective sample size, and whether they give the right answer."""

from collections.abc import Mapping, Sequence
from math import hypot

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from benchmarks.posteriordb import Moments

type Draws = Mapping[str, NDArray[np.float64]]  # name -> (chain, draw, ...)

STANDARD_ERRORS = 5
# Any answer is within five standard errors if these are large enough. This allows an ESS down to 16.
WIDEST_ERROR = 0.25


def _elements(draws: Draws) -> tuple[list[str], NDArray[np.float64]]:
    """The elements' names, and their draws as (element, chain, draw)."""
    columns = {
        f"{name}{list(index) or ''}": values[:, :, *index]
        for name, values in draws.items()
        for index in np.ndindex(values.shape[2:])
    }
    return list(columns), np.stack(list(columns.values()))


def least_ess(draws: Draws) -> tuple[float, str]:
    """The least of bulk and tail ESS over all elements, and the element that has it."""
    names, values = _elements(draws)
    bulk = array_stats.ess(values, method="bulk")
    tail = array_stats.ess(values, method="tail", prob=(0.05, 0.95))
    moved = np.ptp(values, axis=(1, 2)) > 0  # ArviZ gives a constant the full count of draws
    ess = np.where(moved, np.nan_to_num(np.minimum(bulk, tail)), 0.0)
    return float(ess.min()), names[ess.argmin()]


def moments(draws: Draws) -> Moments:
    names, values = _elements(draws)
    columns = []
    for power in (values, values**2):
        columns += [power.mean(axis=(1, 2)).tolist(), array_stats.mcse(power, method="mean").tolist()]
    return dict(zip(names, zip(*columns, strict=True), strict=True))


def pooled(runs: Sequence[Moments]) -> Moments:
    """The moments of equally long runs together. Errors are no smaller than the runs' own scatter implies."""
    table = np.array([[run[element] for element in runs[0]] for run in runs])
    values, errors = table[..., ::2], table[..., 1::2]
    variance = np.maximum((errors**2).mean(axis=0), values.var(axis=0, ddof=len(runs) > 1))
    rows = np.stack([values.mean(axis=0), np.sqrt(variance / len(runs))], axis=-1).reshape(-1, 4)
    return dict(zip(runs[0], map(tuple, rows.tolist()), strict=True))


def disagreement(found: Moments, reference: Moments) -> str | None:
    """Why `found` cannot be trusted to be the reference's posterior, or None if it can."""
    if not reference:
        return "there is nothing to check it against"
    for element, expected in reference.items():
        if element not in found:
            return f"{element} is missing"
        for statistic, at in (("mean", 0), ("mean square", 2)):
            value, error = found[element][at : at + 2]
            target, target_error = expected[at : at + 2]
            if not abs(value - target) <= STANDARD_ERRORS * hypot(error, target_error):
                return f"the {statistic} of {element} is {value:.5g} ± {error:.2g}, not {target:.5g}"
        if not found[element][1] ** 2 <= WIDEST_ERROR**2 * (expected[2] - expected[0] ** 2):
            return f"{element} mixes too slowly to be checked"
    return None
