from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def direct(data: dict[str, Any]) -> None:
    rho = pm.InverseGamma("rho", 5, 5)
    alpha = pm.HalfNormal("alpha", 2)
    sigma = pm.HalfNormal("sigma", 1)
    exponents = -0.5 * (data["x"][:, None] - data["x"]) ** 2
    covariance = alpha**2 * pt.exp(exponents * rho**-2) + sigma**2 * np.eye(data["N"])
    pm.MvNormal("y", np.zeros(data["N"]), covariance, observed=data["y"])


FORMS = {"direct": direct}
