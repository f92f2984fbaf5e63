"""The two parametrisations of a Normal hierarchical effect, for PyMC."""

from collections.abc import Callable
from typing import Any

import pymc as pm

type Effect = Callable[[str, Any, Any, int], Any]


def centred(name: str, mu: Any, sigma: Any, size: int) -> Any:
    return pm.Normal(name, mu, sigma, shape=size)


def noncentred(name: str, mu: Any, sigma: Any, size: int) -> Any:
    return pm.Deterministic(name, mu + sigma * pm.Normal(f"{name}_raw", 0, 1, shape=size))
