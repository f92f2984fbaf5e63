"""A change point: a scalar latent that rows see only by comparing it with data, as in `t < tau`.

Each row then has one density before it switches and one after, so running sums of the two give the
likelihood of every state, in time that is linear in the rows.
"""

from dataclasses import dataclass

import numpy as np

from workbench.language import arrays
from workbench.language.cells import NOTHING, spread_all
from workbench.language.folding import Array
from workbench.language.graph import Term, Variable
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk


@dataclass(frozen=True)
class Switch:
    """`before` is each comparison's value at low states. Row i switches at state number `moments[i]`."""

    before: dict[Node, int]
    moments: Array

    def totals(self, before: Node, after: Node, states: int) -> Node:
        """The sum over rows in each state. Nothing is subtracted, so impossible rows do no harm."""
        order = np.argsort(self.moments, kind="stable")
        switched = np.searchsorted(self.moments[order], np.arange(states), side="right")
        early = arrays.cumsum(arrays.concatenate([0.0, arrays.take(after, order)]))
        late = arrays.cumsum(arrays.concatenate([0.0, arrays.take(before, order[::-1])]))
        return arrays.take(early, switched) + arrays.take(late, len(order) - switched)


def find_switch(term: Term, variable: Variable) -> Switch | None:
    latent, law = variable.node, term.law
    if (
        latent.shape
        or law is None
        or law.distribution.event_ndim
        or term.value.ndim != 1
        or latent in term.nodes
    ):
        return None
    before, moments, rows = {}, [], np.arange(term.value.size)
    for node in walk(term.nodes, varies):
        if node.is_constant or latent not in node.args:
            continue
        is_left = node.args[0] is latent
        data = node.args[-1 if is_left else 0]
        if node.op not in ("less", "less_equal") or not data.is_constant or data.shape != term.value.shape:
            return None
        before[node] = int(is_left)
        is_inclusive = is_left == (node.op == "less")
        moments.append(
            np.searchsorted(variable.states, data.numbers, side="left" if is_inclusive else "right")
        )
    if any((each != moments[0]).any() for each in moments):
        return None
    for marks in (rows, rows[::-1]):
        reached = spread_all(term.nodes, dict.fromkeys(before, marks), varies)
        for found, node, ndim in zip(reached, term.nodes, [0, *law.own_ndims], strict=True):
            own = found.max(axis=tuple(range(-min(ndim, node.ndim), 0)), initial=NOTHING)
            if ((own != NOTHING) & (own != marks)).any():
                return None
    return Switch(before, moments[0])
