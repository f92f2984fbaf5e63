from typing import Any

import numpy as np
import pymc as pm

from benchmarks.programs.logistic import observe_logits


def direct(data: dict[str, Any]) -> None:
    alpha = pm.Normal("alpha", 0, 5)
    beta = pm.Normal("beta", 0, 2, shape=data["K"])
    observe_logits(alpha + np.asfortranarray(data["X"]) @ beta, data["y"])


FORMS = {"direct": direct}
