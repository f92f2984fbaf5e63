"""Draws from the prior, as positions from which chains can start."""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.densities import Posterior
from workbench.compiler.functions import Function
from workbench.compiler.transforms import transform_for
from workbench.language.distributions.joint import MARKOV_CHAIN
from workbench.language.drawing import can_draw, draw_unordered
from workbench.language.folding import Array, Shape
from workbench.language.graph import Variable
from workbench.language.laws import Law
from workbench.language.nodes import constant
from workbench.language.traversal import varies, walk

RADIUS = 2
VAGUE_RANGE = 20


def batched(law: Law, arguments: list[Array], shape: Shape) -> Law:
    """A law for a stack of variables of `shape`, given a stack of values for each node that varies."""
    values = iter(arguments)
    batch_ndim = len(shape) - law.distribution.event_ndim
    nodes = []
    for node, ndim in zip(law.nodes, law.own_ndims, strict=True):
        spare = [1] * (batch_ndim + ndim - node.ndim)
        nodes.append(node if node.is_constant else constant(next(values).reshape(-1, *spare, *node.shape)))
    return law.with_nodes(nodes)


@dataclass(frozen=True)
class _Step:
    variable: Variable
    block: slice
    arguments: Function | None
    unconstrain: Function | None


class PriorDraws:
    """Where a prior is flat or vague, its draws are useless, and Uniform(-2, 2) takes its place."""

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


def _draws(step: _Step, positions: Array, generator: np.random.Generator) -> Array:
    law, shape = step.variable.law, step.variable.node.shape
    if step.arguments is None:
        return draw_unordered(law, generator, (len(positions), *shape))
    arguments = step.arguments(positions)
    if law.distribution is not MARKOV_CHAIN:
        return draw_unordered(batched(law, arguments, shape), generator, (len(positions), *shape))
    # A chain's arguments do not batch.
    varying = [node for node in law.nodes if not node.is_constant]
    rows = (dict(zip(varying, map(constant, row), strict=True)) for row in zip(*arguments, strict=True))
    laws = (law.with_nodes([row.get(node, node) for node in law.nodes]) for row in rows)
    return np.array([draw_unordered(each, generator, shape) for each in laws])
