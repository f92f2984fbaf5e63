from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def direct(data: dict[str, Any]) -> None:
    baseline = pm.Normal("baseline", 0, 20)
    effect = pm.Normal("effect", 0, 100)
    ed50 = pm.LogNormal("ed50", 3, 1.5)
    hill = pm.LogNormal("hill", 0, 0.5)
    sigma = pm.HalfNormal("sigma", 10)
    share = pt.sigmoid(hill * (np.log(data["dose"]) - pt.log(ed50)))
    pm.Normal("y", baseline + effect * share, sigma, observed=data["y"])


FORMS = {"direct": direct}
