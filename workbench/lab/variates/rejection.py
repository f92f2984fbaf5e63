"""Von Neumann's rejection: keep a proposal x from the envelope g with probability f(x) / (bound g(x))."""

from math import ceil, log

import numpy as np

from workbench import limits
from workbench.errors import InputError, Key
from workbench.lab.variates.targets import Known, Target
from workbench.language.drawing import draw
from workbench.language.folding import Array

ROUNDING = 1e-9
"""In the log of the ratio, so that an envelope may touch the density."""
MARGIN = 1e-6
"""Added to a bound that was found by search."""
LARGEST_BATCH = 2**14

_FAR = 10.0 ** np.arange(-15, -3, 0.25)
_SHARES = np.concatenate([_FAR, np.linspace(0, 1, 2001)[1:-1], 1 - _FAR])


class Rejection:
    """f is `target`'s density times `exp(log_integral)`. With no `bound`, the least is sought."""

    def __init__(
        self, target: Target, log_integral: float, envelope: Known, bound: float | None, key: Key
    ) -> None:
        self._target, self._log_integral, self._envelope, self._key = target, log_integral, envelope, key
        point, highest = self._highest()
        if highest - log_integral > log(limits.REJECTION_BOUND):
            fault = (
                "has no mass" if highest == np.inf else f"is over {limits.REJECTION_BOUND:,} times too low"
            )
            raise InputError(
                f"The envelope is violated at x = {point:.6g}, where it {fault}. It must cover the target's "
                "support, with tails at least as heavy.",
                key=(*key, "envelope"),
            )
        if highest - log_integral < -1:
            # Somewhere, any density is at least any other.
            raise InputError("The target is too narrow for its density to be computed.", key=key)
        self.log_bound = highest + MARGIN if bound is None else log(bound)
        self._check(np.array([point]), np.array([highest]))
        self.acceptance = float(np.exp(log_integral - self.log_bound))

    def _log_ratio(self, x: Array) -> Array:
        """A point at which the target's density is 0, or both are infinite, is never kept."""
        with np.errstate(invalid="ignore"):
            ratio = self._target.log_density(x) + self._log_integral - self._envelope.log_density(x)
        return np.where(np.isnan(ratio), -np.inf, ratio)

    def _highest(self) -> tuple[float, float]:
        """The point of the highest ratio and its log: among both laws' quantiles, then ever closer."""
        x = np.unique(np.append(self._target.quantile(_SHARES), self._envelope.quantile(_SHARES)))
        x = x[np.isfinite(x)]
        for _ in range(6):
            best = int(np.argmax(self._log_ratio(x)))
            near = np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)], 65)
            x = np.unique(np.append(np.round(near) if self._target.is_discrete else near, x[best]))
        ratios = self._log_ratio(x)
        return float(x[np.argmax(ratios)]), float(ratios.max())

    def _check(self, x: Array, log_ratios: Array) -> None:
        worst = np.argmax(log_ratios)
        if log_ratios[worst] > self.log_bound + ROUNDING:
            with np.errstate(over="ignore"):
                needed, bound = np.exp([log_ratios[worst] + MARGIN, self.log_bound])
            raise InputError(
                f"The envelope is violated at x = {x[worst]:.6g}: the density there is above {bound:.7g} "
                f"times the envelope's, so the draws would be wrong. `bound` must be at least {needed:.7g}.",
                key=(*self._key, "bound"),
            )

    def __call__(self, generator: np.random.Generator, count: int) -> tuple[Array, int]:
        """The draws, and the number of proposals up to the last of them."""
        kept, filled, proposals = np.empty(count), 0, 0
        while filled < count:
            batch = min(ceil(1.05 * (count - filled) / self.acceptance) + 16, LARGEST_BATCH)
            x = np.asarray(draw(self._envelope.law, generator, (batch,)), float)
            log_ratios = self._log_ratio(x)
            self._check(x, log_ratios)
            is_kept = generator.random(batch) < np.exp(log_ratios - self.log_bound)
            chosen = np.flatnonzero(is_kept)[: count - filled]
            kept[filled : filled + len(chosen)] = x[chosen]
            filled += len(chosen)
            proposals += batch if filled < count else int(chosen[-1]) + 1
        return kept, proposals
