"""ArviZ's power-scaling (Kallioinen, Paananen, Buerkner and Vehtari, 2024), on bare arrays."""

import numpy as np

from workbench.language.folding import Array
from workbench.quiet import ignoring_warnings
from workbench.results.diagnostics import arviz

POWERS = (0.99, 1.01)
LEVEL = 1e-9  # a range of log densities that is only rounding


class Scaling:
    """Of a log density, given at each (chain, draw)."""

    def __init__(self, logs: Array) -> None:
        self._weights = [_weights(logs, power) for power in POWERS] if np.ptp(logs) > LEVEL else None

    def sensitivity(self, draws: Array) -> float:
        """The distance that an element's posterior moves, for each doubling of the power."""
        if self._weights is None:
            return 0.0
        with np.errstate(all="ignore"):
            return float(arviz().power_scale_sense(draws, *self._weights, *POWERS))


def _weights(logs: Array, power: float) -> Array:
    with ignoring_warnings(), np.errstate(all="ignore"):
        try:
            smoothed = arviz().power_scale_lw(logs, power, axis=(0, 1))
        except ValueError:  # The largest weights are all the same, so there is no tail to smooth.
            smoothed = (power - 1) * logs
    weights = np.exp(smoothed - smoothed.max())
    return np.asarray(weights / weights.sum())
