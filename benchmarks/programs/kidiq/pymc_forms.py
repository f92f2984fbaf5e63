from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from benchmarks.programs.least_squares import whitened_coefficients


def _design(data: dict[str, Any]) -> NDArray[Any]:
    school, iq = data["mom_hs"], data["mom_iq"]
    return np.column_stack([np.ones(data["N"]), school, iq, school * iq])


def direct(data: dict[str, Any]) -> None:
    beta = pm.Flat("beta", shape=4)
    sigma = pm.HalfCauchy("sigma", 2.5)
    pm.Normal("kid_score", np.asfortranarray(_design(data)) @ beta, sigma, observed=data["kid_score"])


def sufficient_qr(data: dict[str, Any]) -> None:
    sigma = pm.HalfCauchy("sigma", 2.5)
    pm.Deterministic("beta", whitened_coefficients(_design(data), data["kid_score"], sigma))


FORMS = {"direct": direct, "sufficient_qr": sufficient_qr}
