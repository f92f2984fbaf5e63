from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from benchmarks.programs.effects import Effect, centred, noncentred


def _priors(intercept: Effect, slope: Effect, counties: int) -> tuple[Any, Any, Any]:
    alpha = intercept("alpha", pm.Normal("mu_alpha", 0, 10), pm.HalfNormal("sigma_alpha", 1), counties)
    beta = slope("beta", pm.Normal("mu_beta", 0, 10), pm.HalfNormal("sigma_beta", 1), counties)
    return alpha, beta, pm.HalfNormal("sigma_y", 1)


def _rows(intercept: Effect, slope: Effect, data: dict[str, Any]) -> None:
    alpha, beta, sigma = _priors(intercept, slope, data["J"])
    county = data["county_idx"] - 1
    mean = alpha[county] + beta[county] * data["floor_measure"]
    pm.Normal("log_radon", mean, sigma, observed=data["log_radon"])


def _sufficient(intercept: Effect, slope: Effect, data: dict[str, Any]) -> None:
    """From the count and mean of each county's two floors, and the sum of squares within them."""
    counties, y = data["J"], data["log_radon"]
    cell = data["floor_measure"] * counties + data["county_idx"] - 1
    counts = np.bincount(cell, minlength=2 * counties)
    means = np.bincount(cell, y, minlength=2 * counties) / np.maximum(counts, 1)
    within = np.sum((y - means[cell]) ** 2)
    alpha, beta, sigma = _priors(intercept, slope, counties)
    basement = counts[:counties] * (alpha - means[:counties]) ** 2
    upstairs = counts[counties:] * (alpha + beta - means[counties:]) ** 2
    squares = within + (basement + upstairs).sum()
    pm.Potential("likelihood", -len(y) * pm.math.log(sigma) - squares / (2 * sigma**2))


FORMS = {
    "mixed": partial(_rows, centred, noncentred),
    "noncentred": partial(_rows, noncentred, noncentred),
    "direct": partial(_rows, centred, centred),
    "sufficient_mixed": partial(_sufficient, centred, noncentred),
    "sufficient_noncentred": partial(_sufficient, noncentred, noncentred),
}
