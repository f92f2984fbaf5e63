"""Finds a model's symmetries: proposed from the graph, and accepted only if the density bears them out."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from math import prod

import numpy as np

from workbench import limits
from workbench.compiler.densities import Posterior
from workbench.compiler.functions import Function
from workbench.compiler.latents.elimination import States, at_states, combinations
from workbench.compiler.latents.states import Latents
from workbench.compiler.lowering import cost_of
from workbench.compiler.symmetry.action import Symmetry, swap
from workbench.compiler.symmetry.matching import AsymmetryError, Exchange, Pair, Side
from workbench.errors import InputError
from workbench.language.arrays import positions
from workbench.language.folding import Array
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.laws import total
from workbench.language.nodes import Node, broadcast_shapes, constant
from workbench.language.traversal import variables_in, varies, walk

MOST_STATES = 64
POINTS = 3
MOST_BATCHES = 10  # of points, among which some must have a finite density
COSTLY_NANOSECONDS = 1e6  # of a density that is compared at one point only
ROUNDING = 1e-11  # relative, in a log density

# For a latent's distribution: by argument, how many of its last axes run over the states.
_STATE_AXES = {"Categorical": {0: 1}, "MarkovChain": {0: 2, 1: 1}}
# With two states, the argument that is the probability of the second.
_SHARE = {"Bernoulli": 0, "Binomial": 1}


def find_symmetries(posterior: Posterior, latents: Latents) -> tuple[Symmetry, ...]:
    """Those of a model with data. Latents that share their components, and so their labels, share one."""
    graph = posterior.graph
    if not graph.continuous or all(term.role is Role.PRIOR for term in graph.terms):
        return ()
    reader, test = _Reader(graph), _Test(posterior, latents)
    found: list[Symmetry] = []
    groups: list[list[Symmetry]] = []
    for latent in reversed(graph.latents):
        is_free = latent.known is None and 2 <= len(latent.states) <= MOST_STATES
        if not is_free or (symmetry := reader.propose((latent,))) is None:
            continue
        if reader.is_read(latent) and test.holds(symmetry):
            found.append(symmetry)
        else:
            linked = [group for group in groups if any(_overlap(symmetry, other) for other in group)]
            groups = [group for group in groups if group not in linked]
            groups.append([symmetry, *(other for group in linked for other in group)])
    for group in groups:
        members = tuple(v for v in graph.latents if any(v in each.latents for each in group))
        is_shared = len(members) > 1 and any(map(reader.is_read, members))
        if is_shared and (symmetry := reader.propose(members)) and test.holds(symmetry):
            found.append(symmetry)
    return tuple(found)


def _overlap(first: Symmetry, second: Symmetry) -> bool:
    is_alike = first.latents[0].states == second.latents[0].states
    return is_alike and bool(np.isin(first.moved, second.moved).any())


class _Reader:
    def __init__(self, graph: Graph) -> None:
        sizes = [variable.node.size for variable in graph.continuous]
        self._starts = dict(zip(graph.continuous, accumulate(sizes, initial=0), strict=False))
        finite = {variable.node: variable for variable in graph.latents if variable.states}
        likelihoods = [term for term in graph.terms if term.role is Role.LIKELIHOOD]
        # Data first, so that what the observations say of a state comes first among its features.
        self._parents = {
            term: [finite[n] for n in walk(term.nodes[term.value in finite :], varies) if n in finite]
            for term in (*likelihoods, *reversed(graph.terms))
        }
        self._read = {latent for parents in self._parents.values() for latent in parents}
        self._terms: dict[Variable, dict[int, Term]] = {latent: {} for latent in finite.values()}
        for rank, (term, parents) in enumerate(self._parents.items()):
            for latent in (*parents, *([finite[term.value]] if term.value in finite else [])):
                self._terms[latent][rank] = term
        self._narrowed: dict[tuple[Term, States], list[Node]] = {}

    def is_read(self, latent: Variable) -> bool:
        """Whether anything depends on it."""
        return latent in self._read

    def propose(self, group: tuple[Variable, ...]) -> Symmetry | None:
        count, exchanges = len(group[0].states), []
        terms = {rank: term for latent in group for rank, term in self._terms[latent].items()}
        try:
            for state in range(1, count):
                exchanges.append(Exchange(self._starts))
                for rank in sorted(terms):
                    for pair in self._pairs(terms[rank], group, swap(count, state)):
                        exchanges[-1].require(pair)
        except (AsymmetryError, InputError):
            return None
        if not exchanges[0].found or (count > 2 and any(np.isfinite(e.mirrors).any() for e in exchanges)):
            return None
        return self._assembled(group, exchanges)

    def _pairs(self, term: Term, group: Sequence[Variable], order: Array) -> Iterator[Pair]:
        parents = self._parents[term]
        is_own = any(term.value is latent.node for latent in group)
        if prod(len(parent.states) for parent in parents) > limits.STATE_COMBINATIONS:
            raise AsymmetryError
        name = term.law.distribution.name if term.law and is_own else ""
        for states in combinations(dict.fromkeys(parents, order)):
            swapped = tuple(
                parent.states[order[state - parent.states[0]]] if parent in group else state
                for parent, state in zip(parents, states, strict=True)
            )
            if swapped < states or (swapped == states and not is_own):
                continue
            nodes = list(zip(self._at(term, states), self._at(term, swapped), strict=True))
            if name == "MarkovChain" and set() < variables_in(nodes[2]) <= variables_in(nodes[1]):
                # A start that follows from the moves, as `stationary(P)` does, is left to the test.
                del nodes[2:]
            for number, (new, old) in enumerate(nodes, -1):
                shape = broadcast_shapes(new.shape, old.shape)
                places = moved = positions(shape)
                for axis in range(-_STATE_AXES.get(name, {}).get(number, 0), 0):
                    if shape[axis] != len(order):
                        raise AsymmetryError
                    moved = moved.take(order, axis)
                sides = Side.spread(new, shape, places.ravel()), Side.spread(old, shape, moved.ravel())
                yield Pair(*sides, -1, 1.0) if _SHARE.get(name) == number else Pair(*sides)

    def _at(self, term: Term, states: States) -> list[Node]:
        """A term's value, and then its arguments. Observations, which no state changes, are left out."""
        if (term, states) not in self._narrowed:
            value, law = at_states(term, dict(zip(self._parents[term], states, strict=True)))
            value = constant(0.0) if term.value.is_constant or term.value.op == "variable" else value
            self._narrowed[term, states] = [value, *(law.nodes if law else ())]
        return self._narrowed[term, states]

    def _assembled(self, group: tuple[Variable, ...], exchanges: list[Exchange]) -> Symmetry | None:
        mirrors, found = exchanges[0].mirrors, np.concatenate(exchanges[0].found)
        sources = np.array([np.arange(len(mirrors)), *(exchange.sources for exchange in exchanges)])
        moved = np.flatnonzero((sources != sources[0]).any(axis=0) | np.isfinite(mirrors))
        own: dict[int, None] = {}
        first = sources[1]
        # An element describes state 0 alone if no exchange of state 1 with a later one moves it.
        is_alone = (first[sources[2:, first[found]]] == found).all(axis=0)
        for element in found[is_alone].tolist():
            if first[element] not in own:
                own[element] = None
        if not own:
            return None
        variables = np.searchsorted(list(self._starts.values()), list(own), side="right") - 1
        names = [variable.name for variable in self._starts]
        return Symmetry(
            group,
            moved,
            np.searchsorted(moved, sources[:, moved]),
            mirrors[moved],
            np.searchsorted(moved, list(own)),
            tuple(names[number] for number in variables),
        )


class _Test:
    """Compares the joint density before and after a transposition and a cycle, which generate all orders.

    Where the latents are summed out, the joint is that sum times their states' probabilities. Priors are
    compared apart from the data, beside which a difference between them could pass for rounding.
    """

    def __init__(self, posterior: Posterior, latents: Latents) -> None:
        self._posterior, self._latents = posterior, latents
        variables = posterior.variables
        self._is_continuous = np.repeat(
            [not v.is_latent for v in variables], [v.node.size for v in variables]
        )
        starts = accumulate((variable.node.size for variable in variables), initial=0)
        self._blocks = {
            v: slice(start, start + v.node.size) for v, start in zip(variables, starts, strict=False)
        }

    @cached_property
    def _others(self) -> Function:
        parts: list[list[Node]] = [[constant(0.0)], [constant(0.0)]]
        for term in map(self._latents.located, self._latents.plan.others):
            parts[term.role is Role.LIKELIHOOD] += term.parts
        return Function([self._latents.position], [total(each) for each in parts])

    def _evaluate(self, point: Array) -> tuple[Array, dict[Variable, Array]]:
        densities, steps = self._others.flat(point[None])[0], self._latents.plan.steps
        if not steps:
            return densities, {}
        found = self._latents.expectation(point)
        marginals = {s.variable: np.zeros((len(s.variable.states), s.variable.node.size)) for s in steps}
        for step in steps:
            found.add_marginal(step, marginals[step.variable])
        return np.append(densities, found.log_density), marginals

    def _points(self) -> Iterator[Array]:
        generator = np.random.default_rng(0)
        for _ in range(MOST_BATCHES):
            yield from self._posterior.constrain.flat(self._posterior.prior_draws(generator, POINTS))

    def _permuted(self, point: Array, symmetry: Symmetry, order: Array) -> Array:
        result = point.copy()
        result[self._is_continuous] = symmetry.permuted(point[None, self._is_continuous], order[None])[0]
        for block in (self._blocks[latent] for latent in symmetry.latents if latent in self._blocks):
            result[block] = symmetry.renumbered(point[None, block], order[None])[0]
        return result

    def holds(self, symmetry: Symmetry) -> bool:
        cost = (
            cost_of(self._latents.expectation.program) if self._latents.plan.steps else self._posterior.cost
        )
        count, left = symmetry.count, POINTS if cost < COSTLY_NANOSECONDS else 1
        orders = [swap(count, 1), np.roll(np.arange(count), 1)][: count - 1]
        for point in self._points():
            densities, marginals = self._evaluate(point)
            if not np.isfinite(densities).all():
                continue
            slack = 1e-8 + ROUNDING * abs(densities)
            for order in orders:
                after, moved = self._evaluate(self._permuted(point, symmetry, order))
                gaps = [
                    abs(row - before[order[state] if latent in symmetry.latents else state]).max()
                    for latent, before in marginals.items()
                    for state, row in enumerate(moved[latent])
                ]
                if not ((abs(after - densities) <= slack).all() and np.max([0, *gaps]) <= 100 * slack[-1]):
                    return False
            if not (left := left - 1):
                return True
        return False
