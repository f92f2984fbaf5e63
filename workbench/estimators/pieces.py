"""The expected complete log likelihood, as terms at fixed states, each with the weights of its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from cython_kernels.tape.code import PADDING
from workbench.compiler.latents.elimination import States, at_states, combinations
from workbench.compiler.latents.narrowing import Narrowing
from workbench.compiler.latents.planning import Leaf, Plan, Step
from workbench.compiler.latents.states import Expectations
from workbench.language import arrays
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.folding import Array, Shape
from workbench.language.graph import Term
from workbench.language.laws import Law
from workbench.language.nodes import Node, constant

type Weights = Callable[[Expectations], Array]


@dataclass(frozen=True, eq=False)
class Piece:
    """`weights` gives one for each element of `batch`, flat. The term's nodes broadcast to the batch."""

    term: Term
    batch: Shape
    weights: Weights


def padded(size: int) -> Array:
    """Zeros that a kernel may read in whole vectors."""
    return np.zeros(size + PADDING)[:size]


def pieces_of(plan: Plan) -> list[Piece]:
    """Only those that depend on a parameter, and none for the `switched_terms`."""
    pieces = [_certain(term) for term in plan.others]
    for step in plan.steps:
        for member in step.members:
            if isinstance(member, Leaf) and member.switch is None:
                pieces += _of_leaf(step, member)
        if step.prior is not None:
            for others in combinations(step.scope):
                pieces += _of_chain(step, others)
    return [piece for piece in pieces if not all(node.is_constant for node in piece.term.nodes)]


def switched_terms(plan: Plan) -> list[Term]:
    """Those of a change point, whose pieces would take time that goes with the square of their length."""
    leaves = [member for step in plan.steps for member in step.members if isinstance(member, Leaf)]
    return [leaf.term for leaf in leaves if leaf.switch is not None]


def _certain(term: Term) -> Piece:
    own = term.law.distribution.event_ndim if term.law else 0
    batch = term.value.shape[: term.value.ndim - own]
    ones = padded(prod(batch))
    ones += 1
    return Piece(term, batch, lambda found: ones)


def _of_leaf(step: Step, leaf: Leaf) -> Iterator[Piece]:
    elements = leaf.scope[step.variable]
    agreeing: dict[States, list[States]] = {}
    for others in combinations(step.scope):
        given = dict(zip(step.scope, others, strict=True))
        for state in step.variable.states:
            own = tuple(given.get(variable, state) for variable in leaf.scope)
            agreeing.setdefault(own, []).append(others)
    for own, group in agreeing.items():
        states = dict(zip(leaf.scope, own, strict=True))
        value, law = at_states(leaf.term, states)
        term = Term(leaf.term.name, leaf.term.role, value, law, leaf.term.place)
        number = step.variable.states.index(states[step.variable])
        yield Piece(term, leaf.batch, _Marginal(step, group, number, elements))


class _Marginal:
    """For these elements of the step's latent, the probability of one state and of any of `group`."""

    def __init__(self, step: Step, group: list[States], number: int, elements: Array) -> None:
        self.event, self.elements = (step, group, number), elements
        self._is_whole = len(elements) == step.variable.node.size and arrays.is_run(elements)

    def __call__(self, found: Expectations) -> Array:
        step, group, number = self.event
        total, *rest = (found.probabilities[step][others][number] for others in group)
        if rest:
            total = np.add(total, sum(rest), out=padded(len(total)))
        if self._is_whole:
            return total
        return total.take(self.elements, out=padded(len(self.elements)), mode="clip")


def scaled(weights: Weights, scales: Array) -> Weights:
    def product(found: Expectations) -> Array:
        own = weights(found)
        return np.asarray(np.multiply(own, scales, out=padded(len(own))))

    return product


def sliced(weights: Weights, part: slice) -> Weights:
    if isinstance(weights, _Marginal):
        return _Marginal(*weights.event, weights.elements[part])
    return scaled(lambda found: weights(found)[part], np.ones(()))


def chain_tables(step: Step, others: States) -> tuple[Node, Node]:
    """The transition matrix and the initial probabilities."""
    assert step.prior is not None
    assert step.prior.law is not None
    narrow = Narrowing({other.node: state for other, state in zip(step.scope, others, strict=True)})
    return narrow(step.prior.law.arguments[0], 2), narrow(step.prior.law.arguments[1], 1)


def predecessors(step: Step) -> Array:
    """For each element of a chain, the one before it, or a negative number."""
    assert step.prior is not None
    assert step.prior.law is not None
    previous = step.prior.law.arguments[2].numbers.astype(np.intp)
    if len(previous) == step.variable.node.size:
        return previous
    starts = np.arange(0, step.variable.node.size, len(previous))[:, None]
    return np.where(previous < 0, -1, previous + starts).ravel()


def _of_chain(step: Step, others: States) -> Iterator[Piece]:
    """A chain's prior is one categorical table for its moves, and one for its starts."""
    prior = step.prior
    assert prior is not None

    def piece(table: Node, outcomes: Array, weights: Weights) -> Piece:
        law = Law(DISTRIBUTIONS["Categorical"], (table,))
        return Piece(
            Term(prior.name, prior.role, constant(outcomes), law, prior.place), outcomes.shape, weights
        )

    transitions, initial = chain_tables(step, others)
    states = np.arange(float(initial.shape[-1]))
    yield piece(
        arrays.reshape(transitions, (*transitions.shape[:-1], 1, len(states))),
        np.broadcast_to(states, transitions.shape).copy(),
        lambda found: found.moves[step][others].ravel(),
    )
    firsts = np.flatnonzero(predecessors(step) < 0)
    yield piece(
        initial if initial.ndim == 1 else arrays.index(initial, firsts % initial.shape[0]),
        np.repeat(states[:, None], len(firsts), axis=1),
        lambda found: np.concatenate([row[firsts] for row in found.probabilities[step][others]]),
    )
