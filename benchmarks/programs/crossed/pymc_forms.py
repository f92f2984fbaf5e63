from functools import partial
from typing import Any

import pymc as pm

from benchmarks.programs.effects import Effect, centred, noncentred


def _crossed(effect: Effect, data: dict[str, Any], *, recentre: bool = False) -> None:
    """`recentre` centres the subjects' effects on the intercept, with which they otherwise trade off."""
    mu, beta = pm.Normal("mu", 0, 10), pm.Normal("beta", 0, 1)
    sigma_a, sigma_b, sigma = (pm.HalfNormal(name, 1) for name in ("sigma_a", "sigma_b", "sigma"))
    if recentre:
        level = effect("level", mu, sigma_a, data["S"])
        pm.Deterministic("a", level - mu)
    else:
        level = mu + effect("a", 0, sigma_a, data["S"])
    b = effect("b", 0, sigma_b, data["I"])
    mean = level[data["subject"] - 1] + b[data["item"] - 1] + beta * data["condition"]
    pm.Normal("y", mean, sigma, observed=data["y"])


FORMS = {
    "recentred": partial(_crossed, centred, recentre=True),
    "direct": partial(_crossed, centred),
    "noncentred": partial(_crossed, noncentred),
}
