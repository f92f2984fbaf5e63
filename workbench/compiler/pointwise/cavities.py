"""log p(row | the other rows) where latents are summed out: the elimination, run back from its last step.

A row's cavity is the weight of its latents' states from everything but that row. It is built from the
other factors, and never by dividing the posterior by the row's own likelihood, which may be 0 or underflow.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import accumulate
from math import inf
from operator import add

import numpy as np

from workbench.compiler.latents.elimination import (
    ZERO,
    Elimination,
    States,
    as_row,
    chain_operation,
    gathered,
)
from workbench.compiler.latents.planning import Leaf, Plan, Step
from workbench.compiler.latents.switches import Switch
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.graph import Role
from workbench.language.nodes import Node, apply

FLOOR = -1e7
"""Stands for any log ratio below it: as good as impossible, and yet it can be taken out of a sum again."""

type Weights = dict[States, Node]
"""Log weights for each combination of states: a vector, or a scalar that all units share."""


def _log_sum(nodes: Sequence[Node]) -> Node:
    if len(nodes) == 1:
        return nodes[0]
    return apply("mixture", *(part for node in nodes for part in as_row(node)))


def _at(node: Node, places: Array) -> Node:
    return arrays.reshape(node, ()) if node.size == 1 else arrays.take(node, places)


def _floored(nodes: Iterable[Node]) -> list[Node]:
    """Each less the greatest of them, which changes no state's probability."""
    nodes = list(nodes)
    best = reduce(lambda a, b: apply("maximum", a, b), nodes)
    return [apply("maximum", node - best, FLOOR) for node in nodes]


def _running_log_sum(x: Node) -> Node:
    """Of the first 0, 1, ... n elements, by doubling, so that no partial sum underflows."""
    x = arrays.concatenate([-inf, x])
    for power in range((x.size - 2).bit_length()):
        earlier = arrays.take(x, np.maximum(np.arange(x.size) - 2**power, 0))
        x = apply("mixture", x, ZERO, earlier, ZERO)
    return x


def _has_data(factor: Leaf | Step) -> bool:
    pending = [factor]
    while pending:
        if isinstance(each := pending.pop(), Step):
            pending += each.members
        elif each.term.role is Role.LIKELIHOOD:
            return True
    return False


class Cavities(Elimination):
    """`densities` has the units of each leaf of the likelihood, flat.

    `sharing` are the leaves in which a row may learn of its latents from other rows.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, splits_tables=False)
        self.densities: dict[Leaf, Node] = {}
        self.sharing: set[Leaf] = set()
        self._outside: dict[Step, Weights] = {}
        self._informed: set[Step] = set()
        for step in filter(_has_data, reversed(plan.steps)):
            self._descend(step)

    def _descend(self, step: Step) -> None:
        latents = [*step.scope, step.variable]
        around: dict[Leaf | Step, dict[States, list[Node]]] = {m: {} for m in step.members if _has_data(m)}
        for combination, weight in self._beyond_members(step).items():
            states = dict(zip(latents, combination, strict=True))
            parts = [add(*self._contribution(member, step.variable, states)) for member in step.members]
            earlier = accumulate(parts, initial=weight)
            later = list(accumulate(parts[:0:-1], initial=ZERO))[::-1]
            for member, before, after in zip(step.members, earlier, later, strict=False):
                if member in around:
                    own = tuple(states[latent] for latent in member.scope)
                    around[member].setdefault(own, []).append(before + after)
        is_informed = step in self._informed or step.sequences is not None or len(around) > 1
        for member, ways in around.items():
            weights = {own: _log_sum(nodes) for own, nodes in ways.items()}
            is_shared = is_informed or np.bincount(member.scope[step.variable]).max() > 1
            if isinstance(member, Step):
                self._outside[member] = self._cavities(step, member, weights)
                self._informed |= {member} if is_shared else set()
                continue
            self.sharing |= {member} if is_shared else set()
            if member.switch is not None:
                self.densities[member] = self._switched(member, member.switch, weights)
                continue
            cavities = self._cavities(step, member, weights)
            joint = [add(*self._entries[member][own]) + cavity for own, cavity in cavities.items()]
            self.densities[member] = _log_sum(joint) - _log_sum(list(cavities.values()))

    def _beyond_members(self, step: Step) -> Weights:
        """For each element, the weight from later steps and from the rest of its chain."""
        weights: Weights = {}
        for others, outside in self._outside.get(step, {(): ZERO}).items():
            rows = [outside] * len(step.variable.states)
            if step.sequences is not None:
                table = self.tables[step][others]
                passes = [
                    chain_operation("predict_states", step, table, is_reversed=r) for r in (False, True)
                ]
                shared = _at(outside, step.sequences)
                rows = [add(*(arrays.index(each, k) for each in passes)) + shared for k in range(len(rows))]
            weights |= {(*others, state): row for state, row in zip(step.variable.states, rows, strict=True)}
        return weights

    def _cavities(self, step: Step, member: Leaf | Step, weights: Mapping[States, Node]) -> Weights:
        """For each of the member's units: its element's weights, and the other units of that element."""
        places, size = member.scope[step.variable], step.variable.node.size
        if np.bincount(places).max() == 1:
            return {own: _at(weight, places) for own, weight in weights.items()}
        units = _floored(add(*self._entries[member][own]) for own in weights)
        return {
            own: _at(weight + add(*gathered((unit, ZERO), places, size)), places) - unit
            for (own, weight), unit in zip(weights.items(), units, strict=True)
        }

    def _switched(self, leaf: Leaf, switch: Switch, weights: Mapping[States, Node]) -> Node:
        """A row has two cavities: of the states in which it is still to switch, and of the rest."""
        sides, count = self._sides(leaf, switch), len(weights)
        floored = _floored(sides)
        totals = arrays.join(list(weights.values())) + switch.totals(floored[0], floored[1], count)
        low = arrays.take(_running_log_sum(totals), switch.moments)
        high = arrays.take(_running_log_sum(arrays.index(totals, np.s_[::-1])), count - switch.moments)
        cavities = [low - floored[0], high - floored[1]]
        return _log_sum([a + b for a, b in zip(cavities, sides, strict=True)]) - _log_sum(cavities)
