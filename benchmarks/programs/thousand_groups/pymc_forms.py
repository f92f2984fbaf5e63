from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from benchmarks.programs.effects import Effect, centred, noncentred


def _groups(effect: Effect, data: dict[str, Any]) -> None:
    a = effect("a", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 1), data["J"])
    beta = pm.Normal("beta", 0, 1, shape=data["K"])
    log_rate = a[data["group"] - 1] + np.asfortranarray(data["X"]) @ beta
    pm.Potential("likelihood", data["y"].astype(float) * log_rate - pt.exp(log_rate))


FORMS = {"direct": partial(_groups, centred), "noncentred": partial(_groups, noncentred)}
