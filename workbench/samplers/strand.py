"""One chain with its generators and its draws: what is advanced, saved and loaded as a whole."""

from collections.abc import Sequence
from math import inf

import numpy as np

from cython_kernels.samplers.chain import Chain
from workbench.language.folding import Array
from workbench.samplers.runner import Growing, State

LEG_ELEMENTS = 2**22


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

    def place(self) -> State:
        """All that the draws to come depend on."""
        return {"kernels": self.chain.save(), "generators": [bits.state for bits in self._generators]}

    def go_to(self, place: State) -> None:
        """For a strand that has not run. Raises ValueError if the place is not that of one made alike."""
        if not self.chain.load(place["kernels"]):
            raise ValueError("The state does not fit the chain.")
        for bits, saved in zip(self._generators, place["generators"], strict=True):
            bits.state = saved

    def save(self) -> State:
        drawn = self.chain.drawn
        return self.place() | {
            "values": Growing(self.values[:drawn]),
            "statistics": Growing(self.statistics.T[:drawn]),
        }

    def load(self, state: State) -> None:
        self.go_to(state)
        values, statistics = state["values"].rows, state["statistics"].rows.T
        shapes = (self.chain.drawn, self.values.shape[1]), (len(self.statistics), self.chain.drawn)
        if (values.shape, statistics.shape) != shapes:
            raise ValueError("The draws do not fit the chain.")
        self.values, self.statistics = np.ascontiguousarray(values), np.ascontiguousarray(statistics)

    def leg(self, count: int, seconds: float) -> State:
        """Advances towards `count` draws, and gives its place with only the new draws."""
        first, width, names = self.chain.drawn, self.values.shape[1], len(self.statistics)
        room = min(count - first, 1 + LEG_ELEMENTS // (width + names))
        values, statistics = np.empty((room, width)), np.empty((names, room))
        self.chain.advance(values, statistics, first, seconds=seconds)
        new = self.chain.drawn - first
        return self.place() | {"values": values[:new], "statistics": statistics[:, :new]}

    def take_over(self, earlier: "Strand", leg: State) -> None:
        """For a strand that has not run: goes on in the arrays of `earlier`, from the end of its `leg`."""
        self.go_to(leg)
        self.values, self.statistics = earlier.values, earlier.statistics
        new = slice(earlier.chain.drawn, self.chain.drawn)
        self.values[new], self.statistics[:, new] = leg["values"], leg["statistics"]
