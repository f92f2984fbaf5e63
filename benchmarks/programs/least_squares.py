"""A linear Normal likelihood for PyMC, from its sufficient statistics and in whitened coordinates."""

from typing import Any

import numpy as np
import pymc as pm
from numpy.typing import NDArray


def whitened_coefficients(design: NDArray[Any], outcome: NDArray[Any], sigma: Any) -> Any:
    """Add the likelihood to the current model, and return the coefficients, so far with a flat prior."""
    count, columns = design.shape
    q, r = np.linalg.qr(design)
    estimate = np.linalg.solve(r, q.T @ outcome)
    rss = np.sum((outcome - design @ estimate) ** 2)
    scale = np.sqrt(rss / count)
    z = pm.Flat("z", shape=columns)
    squares = rss + scale**2 * (z**2).sum()
    pm.Potential("likelihood", -count * pm.math.log(sigma) - squares / (2 * sigma**2))
    return estimate + (scale * np.linalg.inv(r)) @ z
