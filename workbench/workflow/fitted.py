"""A model with draws from its posterior."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from workbench.errors import InputError
from workbench.language.cells import listing
from workbench.language.distributions.generator import fast_generator
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.labels import find_labels
from workbench.model import Model
from workbench.results.elements import UNKEPT
from workbench.results.groups import Groups
from workbench.samplers.pace import Progress

if TYPE_CHECKING:
    from xarray import DataTree


def needed_parameters(model: Model) -> list[Variable]:
    """All but the latents that can be summed out, and so drawn again."""
    return model.posterior.variables


@dataclass(frozen=True)
class Fitted:
    """`values` has (chains * draws, *shape) doubles for each needed parameter and any stored latent.

    Its rows run through one chain after another. A latent with `levels` is there as their positions.
    """

    model: Model
    values: Mapping[str, Array]
    groups: Groups
    seed: int
    cores: int
    progress: Progress

    @property
    def tree(self) -> "DataTree":
        return self.groups.tree

    @property
    def chains(self) -> int:
        return self.tree.children["posterior"].sizes["chain"]

    @property
    def draws(self) -> int:
        """Of each chain."""
        return self.tree.children["posterior"].sizes["draw"]

    @property
    def count(self) -> int:
        """Of the draws of all chains."""
        return self.chains * self.draws

    @property
    def samples(self) -> dict[str, Array]:
        """The axes of what has a value at every draw."""
        return {"chain": np.arange(self.chains), "draw": np.arange(self.draws)}

    def generator(self, purpose: str, *numbers: int) -> np.random.Generator:
        """A stream that depends on the run's seed and on these arguments alone."""
        key = (zlib.crc32(purpose.encode()), *numbers)
        return fast_generator(np.random.SeedSequence(self.seed, spawn_key=key))

    def points(self, rows: slice | Array = slice(None)) -> Array:
        """The needed parameters' values, flat and in order, as `Posterior.unconstrain` takes them."""
        count = len(np.arange(self.count)[rows])
        flat = [self.values[v.name][rows].reshape(count, v.node.size) for v in needed_parameters(self.model)]
        return np.hstack([np.empty((count, 0)), *flat])

    def with_states(self, rows: slice | Array, generator: np.random.Generator) -> dict[str, Array]:
        """These draws of every parameter. Unless all the latents are stored, they are drawn exactly."""
        values = {name: draws[rows] for name, draws in self.values.items()}
        if all(latent.name in values for latent in self.model.graph.latents):
            return values
        latents = self.model.latents
        states = latents.draw(self.points(rows), generator.bit_generator)
        return values | {latent.name: z for latent, z in zip(latents.variables, states, strict=True)}


def parameter_values(model: Model, tree: "DataTree", others: Mapping[str, Array]) -> dict[str, Array]:
    """`Fitted.values`, from a tree and from `others` (chain, draw, ...) that it does not hold."""
    groups = [tree.children[group] for group in ("posterior", UNKEPT) if group in tree.children]
    stored = {str(name): group.variables[name] for group in groups for name in group.data_vars}
    draws = {**stored, **others}
    if absent := [v.name for v in needed_parameters(model) if v.name not in draws]:
        raise InputError(f"The draws lack {listing(absent)}. Sample again, and list that in `keep`.")
    values = {}
    for variable in (each for each in model.graph.parameters if each.name in draws):
        own, shape, levels = np.asarray(draws[variable.name]), variable.node.shape, variable.law.levels
        if own.shape[2:] != shape:
            raise InputError(
                f"These draws are of another model: `{variable.name}` has shape {own.shape[2:]}, not {shape}."
            )
        own = own if levels is None else find_labels(levels, own)
        values[variable.name] = np.asarray(own, np.float64).reshape(own.shape[0] * own.shape[1], *shape)
    return values
