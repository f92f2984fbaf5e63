"""Splits the effects into groups that share no row, and so are independent given the other parameters."""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.integration.system import System, noisy
from workbench.compiler.rewrites.products import Product, merged
from workbench.compiler.rewrites.repeats import Classes, numbered
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, constant

MOST_SLOTS = 6
"""Effects in a group. The code for a gradient grows as its cube."""


@dataclass(frozen=True)
class Grouping:
    """Each effect that reaches a row has a slot in its group.

    `slopes` has for each slot the products that multiply it. `places` has slot * groups + group for each
    effect, or -1. Rows that no effect reaches make a last group of their own.
    """

    groups: Classes
    slopes: list[list[Product]]
    places: Array

    def effects(self, slots: list[Node]) -> Node:
        """From a draw of each slot in each group.

        An effect that reaches no row comes from its prior, and so does the draw of a slot that none fills.
        """
        places, is_free = self.places.copy(), self.places < 0
        spare = self.places.size - len(slots) * self.groups.count
        slots = [*slots, noisy(constant(0.0), spare)] if spare > 0 else slots
        is_vacant = np.bincount(places[~is_free], minlength=sum(slot.size for slot in slots)) == 0
        places[is_free] = np.flatnonzero(is_vacant)[: is_free.sum()]
        return arrays.take(arrays.join(slots), places)


def _links(system: System) -> tuple[Array, Array] | None:
    """The row and the effect of each slope that is not 0."""
    rows, effects = [], []
    for slope in system.slopes:
        shape = system.rows, slope.product.width
        is_active = np.broadcast_to(slope.product.weights != 0, shape)
        if len(slope.elements) == 1 and len(set(slope.elements[0])) > MOST_SLOTS and is_active[0].all():
            return None
        rows.append(np.nonzero(is_active)[0])
        effects.append(np.broadcast_to(slope.elements, shape)[is_active])
    return np.concatenate(rows), np.concatenate(effects)


def find_grouping(system: System) -> Grouping | None:
    """None if some group has too many effects."""
    if (links := _links(system)) is None:
        return None
    rows, effects = links
    # Each effect takes the least number among those that it shares a row with, until none changes.
    leaders = np.arange(system.size)
    for _ in range(MOST_SLOTS):
        of_rows, before = np.full(system.rows, system.size), leaders.copy()
        np.minimum.at(of_rows, rows, leaders[effects])
        np.minimum.at(leaders, effects, of_rows[rows])
        if (leaders == before).all():
            break
    else:
        return None
    groups = numbered(of_rows)
    used = np.flatnonzero(np.bincount(effects))
    homes = np.searchsorted(of_rows[groups.examples], leaders[used])
    order = np.argsort(homes, kind="stable")
    slots = np.full(system.size, -1)
    slots[used[order]] = np.arange(len(used)) - np.searchsorted(homes[order], homes[order])
    if slots.max() >= MOST_SLOTS:
        return None
    places = np.full(system.size, -1)
    places[used] = slots[used] * groups.count + homes
    slopes = [
        merged(
            each
            for slope in system.slopes
            for each in slope.product.times((slots[slope.elements] == slot).astype(float)).split()
        )
        for slot in range(slots.max() + 1)
    ]
    return Grouping(groups, slopes, places)
