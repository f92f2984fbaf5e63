from typing import Any

import numpy as np
import pymc as pm

from benchmarks.programs.emissions import nearest_states, observe


def fill(data: dict[str, Any]) -> None:
    w = pm.Dirichlet("w", np.ones(data["K"]))
    observe(data, pm.Categorical("z", w, shape=data["N"], initval=nearest_states(data)))
