"""What renumbering a latent's states does to the parameters."""

from dataclasses import dataclass

import numpy as np

from workbench.language.folding import Array
from workbench.language.graph import Variable


def swap(count: int, state: int) -> Array:
    """The order that exchanges `state` with state 0."""
    order = np.arange(count)
    order[[0, state]] = state, 0
    return order


@dataclass(frozen=True, eq=False)
class Symmetry:
    """The density is the same however the states of `latents` are renumbered, all in the same way.

    `points` are rows of the continuous parameters' values, flat and in order. `orders` has a row for
    each: `order[k]` is the old state that becomes state k.

    Exchanging state j with state 0 gives element `moved[i]` the value of `moved[sources[j, i]]`. With
    two states, those that have a finite `mirrors[i]` get that less the value instead, as in `1 - p`.
    `own` are the places in `moved` that describe state 0 alone, and `owners` their variables' names.
    """

    latents: tuple[Variable, ...]
    moved: Array
    sources: Array
    mirrors: Array
    own: Array
    owners: tuple[str, ...]

    @property
    def count(self) -> int:
        return len(self.sources)

    def permuted(self, points: Array, orders: Array) -> Array:
        distinct, which = np.unique(orders, axis=0, return_inverse=True)
        values = np.take_along_axis(points[:, self.moved], self._places(distinct)[which.ravel()], axis=1)
        result = points.copy()
        result[:, self.moved] = _mirrored(values, np.where(orders[:, :1] > 0, self.mirrors, np.nan))
        return result

    def _places(self, orders: Array) -> Array:
        """Settles each position, from the last, by two exchanges with position 0."""
        swaps = np.array([swap(self.count, state) for state in range(self.count)])
        reached, places = (np.tile(table[0], (len(orders), 1)) for table in (swaps, self.sources))
        for position in range(self.count - 1, 0, -1):
            for states in ((reached == orders[:, [position]]).argmax(axis=1), [position]):
                reached = np.take_along_axis(reached, swaps[states], axis=1)
                places = np.take_along_axis(places, self.sources[states], axis=1)
        return places

    def renumbered(self, states: Array, orders: Array) -> Array:
        """`states` has a row of one latent's elements for each order."""
        first = self.latents[0].states[0]
        numbers = np.argsort(orders, axis=1) + float(first)
        return np.take_along_axis(numbers, states.astype(np.intp) - first, axis=1)

    def features(self, points: Array) -> Array:
        """(points, states, features): what each state would have in `own`, were it state 0."""
        values = points[:, self.moved[self.sources[:, self.own]]]
        values[:, 1] = _mirrored(values[:, 1], self.mirrors[self.own])
        return np.asarray(values)


def _mirrored(values: Array, mirrors: Array) -> Array:
    return np.where(np.isnan(mirrors), values, mirrors - values)
