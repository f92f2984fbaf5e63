from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from benchmarks.programs.least_squares import whitened_coefficients


def _lags(data: dict[str, Any]) -> NDArray[Any]:
    return np.array([data["y"][data["K"] - k : -k] for k in range(1, data["K"] + 1)]).T


def direct(data: dict[str, Any]) -> None:
    alpha = pm.Normal("alpha", 0, 10)
    beta = pm.Normal("beta", 0, 10, shape=data["K"])
    sigma = pm.HalfCauchy("sigma", 2.5)
    pm.Normal("later", alpha + _lags(data) @ beta, sigma, observed=data["y"][data["K"] :])


def sufficient_qr(data: dict[str, Any]) -> None:
    later = data["y"][data["K"] :]
    sigma = pm.HalfCauchy("sigma", 2.5)
    coefficients = whitened_coefficients(np.column_stack([np.ones(len(later)), _lags(data)]), later, sigma)
    pm.Potential("prior", pm.logp(pm.Normal.dist(0, 10), coefficients))
    pm.Deterministic("alpha", coefficients[0])
    pm.Deterministic("beta", coefficients[1:])


FORMS = {"direct": direct, "sufficient_qr": sufficient_qr}
