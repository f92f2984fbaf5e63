from typing import Any

import numpy as np
import pymc as pm

from benchmarks.programs.emissions import nearest_states, observe


def fill(data: dict[str, Any]) -> None:
    """PyMC has no Markov chain, so the states are uniform and a potential adds their transitions."""
    count = data["K"]
    transitions = pm.Dirichlet("P", np.ones((count, count)))
    z = pm.Categorical("z", np.full(count, 1 / count), shape=data["N"], initval=nearest_states(data))
    pm.Potential("chain", pm.math.log(transitions).ravel()[count * z[:-1] + z[1:]])
    observe(data, z)
