from functools import partial
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from benchmarks.programs.recurrences import Recurrence, doubling, scan


def _volatility(recurrence: Recurrence, data: dict[str, Any]) -> None:
    mu = pm.Normal("mu", 0, 5)
    phi = pm.Uniform("phi", -1, 1)
    sigma = pm.HalfNormal("sigma", 1)
    shock = pm.Normal("shock", 0, 1, shape=data["T"])
    h = mu + sigma * recurrence(phi, shock[0].set(shock[0] / pt.sqrt(1 - phi**2)), data["T"])
    pm.Potential("likelihood", -0.5 * (h + data["y"] ** 2 * pt.exp(-h)))


FORMS = {"doubling": partial(_volatility, doubling), "direct": partial(_volatility, scan)}
