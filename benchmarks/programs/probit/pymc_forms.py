from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def direct(data: dict[str, Any]) -> None:
    """A row's probability is Phi of its predictor times its sign, and Phi(x) is erfc(-x / sqrt(2)) / 2."""
    alpha = pm.Normal("alpha", 0, 5)
    beta = pm.Normal("beta", 0, 2, shape=data["K"])
    signs = (1 - 2 * data["y"]) / np.sqrt(2)
    pm.Potential("likelihood", pt.log(pt.erfc(signs * (alpha + np.asfortranarray(data["X"]) @ beta))))


FORMS = {"direct": direct}
