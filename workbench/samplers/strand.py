"""One chain with its generators and its draws: what is advanced, saved and loaded as a whole."""

from collections.abc import Sequence
from math import inf

import numpy as np

from cython_kernels.samplers.chain import Chain
from workbench.language.folding import Array
from workbench.samplers.runner import Growing, State


class Strand:
    """The first `chain.drawn` of `values` (draws, width) and of `statistics` (names, draws) are filled."""

    def __init__(self, chain: Chain, generators: Sequence[np.random.BitGenerator], width: int) -> None:
        self.chain, self._generators = chain, generators
        self.statistic_names = ("lp", *chain.transition.statistic_names)
        self.values, self.statistics = np.empty((0, width)), np.empty((len(self.statistic_names), 0))

    def move_to(self, values: Array, statistics: Array) -> None:
        """Takes longer arrays, which are C-contiguous, to go on in."""
        drawn = self.chain.drawn
        values[:drawn], statistics[:, :drawn] = self.values[:drawn], self.statistics[:, :drawn]
        self.values, self.statistics = values, statistics

    def advance(self, seconds: float = inf) -> bool:
        """True once the arrays are full, or False after about `seconds`."""
        return self.chain.advance(self.values, self.statistics, 0, seconds=seconds)

    def save(self) -> State:
        drawn = self.chain.drawn
        return {
            "kernels": self.chain.save(),
            "generators": [bits.state for bits in self._generators],
            "values": Growing(self.values[:drawn]),
            "statistics": Growing(self.statistics.T[:drawn]),
        }

    def load(self, state: State) -> None:
        """For a strand that has not run. Raises ValueError if the state is not that of one made alike."""
        values, statistics = state["values"].rows, state["statistics"].rows.T
        fits = self.chain.load(state["kernels"])
        shapes = (self.chain.drawn, self.values.shape[1]), (len(self.statistics), self.chain.drawn)
        if not fits or (values.shape, statistics.shape) != shapes:
            raise ValueError("The state does not fit the chain.")
        for bits, saved in zip(self._generators, state["generators"], strict=True):
            bits.state = saved
        self.values, self.statistics = np.ascontiguousarray(values), np.ascontiguousarray(statistics)
