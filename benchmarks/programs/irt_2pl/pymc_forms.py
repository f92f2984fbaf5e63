from functools import partial
from typing import Any

import pymc as pm

from benchmarks.programs.effects import Effect, centred, noncentred
from benchmarks.programs.logistic import observe_logits


def _hyperpriors() -> list[Any]:
    scales = [pm.HalfCauchy(name, 2) for name in ("sigma_theta", "sigma_a", "sigma_b")]
    return [*scales, pm.Normal("mu_b", 0, 5)]


def _hierarchy(effect: Effect, data: dict[str, Any]) -> None:
    """The data say much about each difficulty, so those stay centred."""
    sigma_theta, sigma_a, sigma_b, mu_b = _hyperpriors()
    theta = effect("theta", 0, sigma_theta, data["J"])
    a = pm.Deterministic("a", pm.math.exp(effect("log_a", 0, sigma_a, data["I"])))
    b = centred("b", mu_b, sigma_b, data["I"])
    observe_logits(a[:, None] * (theta - b[:, None]), data["y"])


def standardised(data: dict[str, Any]) -> None:
    """Abilities on a unit scale, with a slope and an intercept for each item."""
    sigma_theta, sigma_a, sigma_b, mu_b = _hyperpriors()
    theta_raw = pm.Normal("theta_raw", 0, 1, shape=data["J"])
    log_slope = pm.Normal("log_slope", pm.math.log(sigma_theta), sigma_a, shape=data["I"])
    slope = pm.math.exp(log_slope)
    a = pm.Deterministic("a", slope / sigma_theta)
    intercept = pm.Normal("intercept", -a * mu_b, a * sigma_b)
    pm.Deterministic("b", -intercept / a)
    pm.Deterministic("theta", sigma_theta * theta_raw)
    observe_logits(intercept[:, None] + slope[:, None] * theta_raw, data["y"])


FORMS = {
    "direct": partial(_hierarchy, centred),
    "mixed": partial(_hierarchy, noncentred),
    "standardised": standardised,
}
