"""Recognises a posterior that cannot be normalised, by a direction in which its density never falls."""

import numpy as np

from workbench.compiler.densities import Posterior
from workbench.errors import SamplingError
from workbench.language.folding import Array

MOST_AXES = 100
SLACK = 5
"""How far, in log density, a ray may dip and still count as level."""
LOWEST_RESOLVED = -1e14
"""Below this log density, rounding would hide a dip."""


class ProprietyCheck:
    """Only parameters with flat priors are moved, so a model with proper priors is never refused."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior
        self._variables = posterior.improper
        self._is_flat = np.zeros(posterior.size, bool)
        self._is_logged = np.zeros(posterior.size, bool)
        for variable in self._variables:
            self._is_flat[posterior.blocks[variable.name]] = True
            self._is_logged[posterior.blocks[variable.name]] = (
                variable.law.bounds != (None, None) or variable.law.is_ordered
            )

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, position: Array) -> None:
        """Follows each flat axis, and the line from the origin, from a point that a chain has reached."""
        if not self._variables:
            return
        flat = np.flatnonzero(self._is_flat)
        flat = flat[np.argsort(-abs(position[flat]))[:MOST_AXES]]
        axes = np.zeros((len(flat), len(position)))
        # A step on a log scale must stay within the range of a double.
        axes[np.arange(len(flat)), flat] = np.where(
            self._is_logged[flat], 200, 1e30 * (1 + abs(position[flat]))
        )
        outward = np.where(self._is_flat & ~self._is_logged, 1e30 * position, 0)
        rays = np.vstack([axes, -axes, *([outward] if outward.any() else [])])
        tape = self._posterior.density()
        values = tape.evaluate(np.vstack([position, position + rays]), with_gradient=False)[0]
        if not values[0] > LOWEST_RESOLVED:
            return
        for ray in rays[values[1:] >= values[0] - SLACK]:
            fractions = np.where(
                self._is_logged, np.linspace(0, 1, 31)[:, None], np.logspace(-30, 0, 31)[:, None]
            )
            along = tape.evaluate(position + fractions * ray, with_gradient=False)[0]
            if (along >= np.maximum.accumulate(along) - SLACK).all():
                raise self._refusal(ray)

    def _refusal(self, ray: Array) -> SamplingError:
        moving = [
            variable for variable in self._variables if ray[self._posterior.blocks[variable.name]].any()
        ]
        names = " and ".join(f"`{variable.name}`" for variable in moving)
        verb, pronoun = ("go", "them") if moving[1:] else ("goes", "it")
        return SamplingError(
            f"{moving[0].place}: The posterior looks improper: the density does not fall as {names} {verb} "
            f"to infinity, so the data does not pin {pronoun} down. Replace `Flat` with a proper prior, "
            "such as a wide `Normal`."
        )
