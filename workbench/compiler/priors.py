"""Draws from the prior, as positions from which chains can start."""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.densities import Posterior
from workbench.compiler.forward.laws import stacked
from workbench.compiler.functions import Function
from workbench.compiler.transforms import transform_for
from workbench.language.drawing import can_draw, draw_unordered
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.traversal import varies, walk

RADIUS = 2
VAGUE_RANGE = 20
KEPT_RESULTS = 64


@dataclass(frozen=True)
class _Step:
    variable: Variable
    block: slice
    arguments: Function | None
    unconstrain: Function | None


class PriorDraws:
    """Where a prior is flat or vague, its draws are useless, and Uniform(-2, 2) takes its place."""

    anchor: Array | None = None
    """A position at which the density is known to be finite."""

    def __init__(self, posterior: Posterior) -> None:
        self.size = posterior.size
        self._steps = []
        self._integers = np.zeros(posterior.size, bool)
        for variable in posterior.variables:
            self._integers[posterior.blocks[variable.name]] = variable.is_latent
            inputs = walk([posterior.at_position(node) for node in variable.law.nodes], varies)
            # What depends on a latent that is summed out has no prior to draw from.
            if not can_draw(variable.law) or any(node.span for node in inputs):
                continue
            varying = [node for node in variable.law.nodes if not node.is_constant]
            law = variable.law.map(posterior.at_position)
            free = (
                variable.node
                if variable.is_latent
                else transform_for(law, variable.node.shape).unconstrain(variable.node)
            )
            self._steps.append(
                _Step(
                    variable,
                    posterior.blocks[variable.name],
                    posterior.function(varying) if varying else None,
                    None if free is variable.node else Function([posterior.position, variable.node], [free]),
                )
            )

    def __call__(self, generator: np.random.Generator, count: int, keeps_vague: bool = False) -> Array:
        """(count, size)."""
        positions = generator.uniform(-RADIUS, RADIUS, (count, self.size))
        positions = self.rounded(positions)
        for step in self._steps:
            law = step.variable.law
            try:
                values = _draws(step, positions, generator)
            except ValueError:
                # The parents' draws put an argument outside its domain.
                continue
            draws = (np.sort(values) if law.is_ordered else values).reshape(count, -1)
            if step.unconstrain is not None:
                draws = step.unconstrain.flat(np.concatenate([positions, draws], axis=1))
            with np.errstate(all="ignore"):
                low, high = draws.min(axis=0), draws.max(axis=0)
                is_useful = (high - low < VAGUE_RANGE) | (abs(low + high) > 2 * (high - low))
            np.copyto(
                positions[:, step.block], draws, where=is_useful | step.variable.is_latent | keeps_vague
            )
        return self.rounded(positions)

    def rounded(self, positions: Array) -> Array:
        """With whole numbers for the latents, and their data where they have any."""
        positions = np.where(self._integers, np.rint(positions), positions)
        for step in self._steps:
            if (known := step.variable.known) is not None:
                np.copyto(
                    positions[:, step.block], known.numbers.ravel(), where=~np.isnan(known.numbers.ravel())
                )
        return positions


class KeptPriorDraws(PriorDraws):
    """For many fits under one prior. Each call picks one of a few results, which are drawn once."""

    def __init__(self, posterior: Posterior) -> None:
        super().__init__(posterior)
        self._kept: dict[tuple[int, int, bool], Array] = {}

    def __call__(self, generator: np.random.Generator, count: int, keeps_vague: bool = False) -> Array:
        if (key := (int(KEPT_RESULTS * generator.random()), count, keeps_vague)) not in self._kept:
            self._kept[key] = super().__call__(np.random.default_rng(key[0]), count, keeps_vague)
        return self._kept[key].copy()


def _draws(step: _Step, positions: Array, generator: np.random.Generator) -> Array:
    shape = step.variable.node.shape
    law = stacked(step.variable.law, step.arguments(positions) if step.arguments else [], shape)
    return draw_unordered(law, generator, (len(positions), *shape))
