from typing import Any

import pymc as pm


def direct(data: dict[str, Any]) -> None:
    mu = pm.Normal("mu", 0, 5)
    tau = pm.HalfCauchy("tau", 5)
    offset = pm.Normal("offset", 0, 1, shape=data["J"])
    theta = pm.Deterministic("theta", mu + tau * offset)
    pm.Normal("y", theta, data["sigma"], observed=data["y"])


FORMS = {"direct": direct}
