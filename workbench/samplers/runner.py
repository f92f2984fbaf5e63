"""What every sampler offers to the code that runs it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.language.folding import Array
from workbench.language.labels import Value
from workbench.language.nodes import Node
from workbench.model import Model
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.pace import Pace
from workbench.samplers.relay import Turn

type Attributes = dict[str, str | int | float]
type State = dict[str, Any]
"""What a run needs to go on: JSON data, among which may be arrays of numbers, and `Growing` ones."""


@dataclass(frozen=True)
class Growing:
    """Rows of doubles. A later state has the same ones in this place, and perhaps more after them."""

    rows: Array


@dataclass(frozen=True)
class Request:
    """`kept` are the values to store, and `seed` is set."""

    model: Model
    sampler: Sampler
    settings: Settings
    seed: int
    kept: dict[str, Value]
    block_size: int | None = None

    @property
    def size(self) -> int:
        """How many dimensions the transition moves in: all, unless it is a block of a Gibbs sampler."""
        return self.block_size or self.model.posterior.size

    @property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(value.node for value in self.kept.values())

    def warmup(self, default: int) -> int:
        return next(n for n in (self.sampler.options.warmup, self.settings.warmup, default) if n is not None)

    def seeds(self, stream: int) -> np.random.SeedSequence:
        """`SeedSequence.spawn`'s children: 0 for set-up, c + 1 for chain c, and later ones for what is drawn
        given the chains' draws.
        """
        return np.random.SeedSequence(self.seed, spawn_key=(stream,))

    def bit_generator(self, stream: int) -> np.random.BitGenerator:
        return np.random.SFC64(self.seeds(stream))


@dataclass(frozen=True)
class Draws:
    """Arrays whose first two axes are the chain and the draw."""

    posterior: dict[str, Array]
    statistics: dict[str, Array] = field(default_factory=dict)


class Runner(ABC):
    """Making one is quick, and finds what is bad input."""

    description: str
    has_chains = True

    def compile(self) -> None:  # noqa: B027
        """Any slow preparation, which is timed apart from sampling."""

    @abstractmethod
    def draw(self, count: int, pace: Pace, judged: int = 0) -> Draws:
        """The first `count` draws of each chain. The first `judged` were seen not to have converged."""

    @abstractmethod
    def so_far(self) -> Draws | None:
        """After `draw` was cut short: as many draws as every chain has, if that is any."""

    @abstractmethod
    def attributes(self) -> Attributes:
        """What the result should record: `method`, `warmup`, `evaluations` if known, and more."""

    def serve(self, turn: Turn) -> Any:
        """Takes a turn of a chain for a runner, made alike, in another process."""
        raise NotImplementedError

    def save(self) -> State:
        """A recent state, even while it draws at a pace with a keeper. It is empty if there is none."""
        return {}

    def load(self, state: State, keeps_rounds: bool = True) -> int:
        """Takes up a saved state, and returns the steps that this spares, over all chains.

        Unless it `keeps_rounds`, the calls of `draw` to come are not those that led to the state.
        """
        return 0
