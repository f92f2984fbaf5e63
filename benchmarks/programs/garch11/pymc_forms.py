from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from benchmarks.programs.recurrences import Recurrence, doubling, scan


def _garch(recurrence: Recurrence, data: dict[str, Any]) -> None:
    y = data["y"]
    mu = pm.Flat("mu")
    alpha0 = pm.HalfFlat("alpha0")
    alpha1 = pm.Uniform("alpha1", 0, 1)
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    pm.Potential("flat_beta1", pt.log1p(-alpha1))  # cancels the Uniform's normalising constant
    terms = pt.concatenate([np.array([data["sigma1"] ** 2]), alpha0 + alpha1 * (y[:-1] - mu) ** 2])
    variance = recurrence(beta1, terms, len(y))
    pm.Potential("likelihood", -0.5 * (pt.log(variance) + (y - mu) ** 2 / variance))


FORMS = {"direct": partial(_garch, scan), "doubling": partial(_garch, doubling)}
