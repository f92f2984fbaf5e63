"""Normal emissions with conjugate priors, for PyMC."""

from typing import Any

import numpy as np
import pymc as pm


def nearest_states(data: dict[str, Any]) -> Any:
    """A good start for the states: left alone, PyMC puts every row in the first."""
    return np.abs(data["y"][:, None] - data["centres"]).argmin(axis=1)


def observe(data: dict[str, Any], states: Any) -> None:
    mu = pm.Normal("mu", data["centres"], 1)
    variance = pm.InverseGamma("variance", 3, 2, shape=data["K"])
    # Logarithms and reciprocals are taken once for each state, not for each row.
    level, curve = -0.5 * pm.math.log(variance), -0.5 / variance
    pm.Potential("likelihood", level[states] + curve[states] * (data["y"] - mu[states]) ** 2)
