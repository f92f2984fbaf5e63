from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from benchmarks.programs.least_squares import whitened_coefficients


def _centred(data: dict[str, Any]) -> NDArray[Any]:
    return np.asfortranarray(data["X"][:, 1:] - data["X"][:, 1:].mean(axis=0))


def direct(data: dict[str, Any]) -> None:
    b = pm.Normal("b", 0, 1, shape=data["K"] - 1)
    intercept = pm.StudentT("Intercept", nu=3, mu=8, sigma=10)
    sigma = pm.HalfStudentT("sigma", nu=3, sigma=10)
    pm.Normal("Y", intercept + _centred(data) @ b, sigma, observed=data["Y"])


def sufficient_qr(data: dict[str, Any]) -> None:
    sigma = pm.HalfStudentT("sigma", nu=3, sigma=10)
    design = np.column_stack([np.ones(data["N"]), _centred(data)])
    coefficients = whitened_coefficients(design, data["Y"], sigma)
    intercept = pm.Deterministic("Intercept", coefficients[0])
    b = pm.Deterministic("b", coefficients[1:])
    pm.Potential("intercept_prior", pm.logp(pm.StudentT.dist(nu=3, mu=8, sigma=10), intercept))
    pm.Potential("b_prior", pm.logp(pm.Normal.dist(0, 1), b))


FORMS = {"direct": direct, "sufficient_qr": sufficient_qr}
