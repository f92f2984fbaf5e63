from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from benchmarks.programs.logistic import observe_logits


def _design(data: dict[str, Any]) -> NDArray[Any]:
    far = (data["dist"] - data["dist"].mean()) / 100
    level = data["arsenic"] - data["arsenic"].mean()
    return np.array([far, level, far * level, data["educ"] / 4]).T


def direct(data: dict[str, Any]) -> None:
    alpha = pm.Flat("alpha")
    beta = pm.Flat("beta", shape=4)
    observe_logits(alpha + _design(data) @ beta, data["switched"])


def qr(data: dict[str, Any]) -> None:
    q, r = np.linalg.qr(np.column_stack([np.ones(data["N"]), _design(data)]))
    scale = np.sqrt(data["N"])
    z = pm.Flat("z", shape=5)
    observe_logits(np.asfortranarray(scale * q) @ z, data["switched"])
    coefficients = (scale * np.linalg.inv(r)) @ z
    pm.Deterministic("alpha", coefficients[0])
    pm.Deterministic("beta", coefficients[1:])


FORMS = {"direct": direct, "qr": qr}
