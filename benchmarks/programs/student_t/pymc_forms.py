from typing import Any

import numpy as np
import pymc as pm


def direct(data: dict[str, Any]) -> None:
    alpha = pm.Normal("alpha", 0, 20)
    beta = pm.Normal("beta", 0, 10, shape=data["K"])
    sigma = pm.HalfNormal("sigma", 5)
    nu = pm.Gamma("nu", 2, 0.1)
    pm.StudentT("y", nu=nu, mu=alpha + np.asfortranarray(data["X"]) @ beta, sigma=sigma, observed=data["y"])


FORMS = {"direct": direct}
