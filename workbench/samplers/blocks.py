"""The blocks of a Gibbs sampler: each updates some variables of the joint posterior, given the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np

from cython_kernels.samplers.gibbs import Conditional, Redraw
from cython_kernels.samplers.integer_walk import IntegerWalk, IntegerWalkAdaptation
from cython_kernels.samplers.transition import Adaptation, Transition
from cython_kernels.tape.code import Program
from workbench import limits
from workbench.compiler.conjugacy.draws import draw_of
from workbench.compiler.conjugacy.updates import conditional
from workbench.compiler.densities import Posterior
from workbench.compiler.functions import Function
from workbench.compiler.latents.elimination import Elimination, Table, chain_operation
from workbench.compiler.latents.planning import NotSummableError, Plan, plan
from workbench.compiler.latents.states import chosen_states
from workbench.compiler.rewrites.share import share
from workbench.compiler.transforms import transform_for
from workbench.language import arrays
from workbench.language.cells import listing
from workbench.language.folding import Array
from workbench.language.graph import Term, Variable
from workbench.language.nodes import Node, constant
from workbench.language.traversal import Substitution, variables_in, varies, walk
from workbench.samplers.centring import hierarchical_effects
from workbench.samplers.recipe import Make

MOST_IN_PART = 12
"""Of a net that is too wide to draw whole, at most this many nodes are drawn together."""
PART_COMBINATIONS = 64
MOST_IN_TERM = 50
"""With more variables in a term, an update for each would cost the square of their number."""


@dataclass(frozen=True)
class Update:
    """`program` is a density, or a draw, on the joint position."""

    variables: Sequence[Variable]
    method: str
    program: Program
    make: Make[Conditional] = lambda density, *_: (Redraw(density), Adaptation())
    repeat: int = 1
    recentres: bool = False
    """Whether warm-up may choose how far its hierarchical effects are centred."""

    def __str__(self) -> str:
        return f"{listing([variable.name for variable in self.variables], 6)} by {self.method}"


class Blocks:
    def __init__(self, joint: Posterior) -> None:
        self.joint = joint
        self.effects = set(hierarchical_effects(joint))
        by_node = {variable.node: variable for variable in joint.variables}
        self._used = {
            term: [by_node[node] for node in walk(term.nodes, varies) if node in by_node]
            for term in joint.graph.terms
        }

    def places(self, variables: Sequence[Variable]) -> Array:
        everywhere = np.arange(self.joint.size)
        return np.concatenate([everywhere[self.joint.blocks[variable.name]] for variable in variables])

    def _terms(self, variables: Sequence[Variable]) -> list[Term]:
        return [term for term, used in self._used.items() if not set(used).isdisjoint(variables)]

    def density(self, variables: Sequence[Variable]) -> Program:
        """Of the terms that a move of these variables can change, also through the bounds of others."""
        joint, moved = self.joint, list(variables)
        for other in joint.variables:
            bounds = [bound for bound in other.law.bounds if bound is not None and not other.is_latent]
            if not {variable.node for variable in moved}.isdisjoint(walk(bounds, varies)):
                moved.append(other)
        return joint.lower([*joint.parts(self._terms(moved)), *joint.jacobian])

    def is_crowded(self, variable: Variable) -> bool:
        return any(len(self._used[term]) > MOST_IN_TERM for term in self._terms([variable]))

    def with_inputs(self, variables: Sequence[Variable]) -> list[Variable]:
        """Also those that would move any of these, if hierarchical effects were not centred."""
        joint, found = self.joint, list(variables)
        for variable in found:
            read = [bound for bound in variable.law.bounds if bound is not None]
            if variable in self.effects:
                hierarchy = joint.hierarchies[variable.name]
                read += [*variable.law.nodes, hierarchy.location, *hierarchy.spreads]
            inputs = variables_in(read)
            found += [other for other in joint.variables if other.node in inputs and other not in found]
        return found

    def _drawing(self, outputs: Sequence[Node]) -> Program:
        return Function([self.joint.position], share(outputs, self.joint.rewrites)).program

    def conjugate(self, variable: Variable) -> Update:
        """Raises NotConjugateError."""
        found = conditional(variable, self._terms([variable]))
        draw = transform_for(variable.law, variable.node.shape).unconstrain(draw_of(found))
        return Update(
            [variable], f"its {found.family} conditional", self._drawing([self.joint.at_position(draw)])
        )

    def _plan(self, latents: Sequence[Variable], most: int = limits.STATE_COMBINATIONS) -> Plan:
        return plan(self._terms(latents), latents, most)

    def _elimination(self, latents: Sequence[Variable]) -> Elimination:
        given = [variable.node for variable in self.joint.variables if variable not in latents]
        others = Substitution({node: self.joint.at_position(node) for node in given})
        return Elimination(self._plan(latents), lambda term: term.map(others), is_in_support=True)

    def enumerated(self, latents: Sequence[Variable]) -> Update:
        """An exact joint draw. Raises NotSummableError."""
        elimination = self._elimination(latents)
        chosen = chosen_states(elimination, "draw")
        has_chain = any(step.prior for step in elimination.tables)
        method = "forward filtering and backward sampling" if has_chain else "enumeration"
        return Update(latents, method, self._drawing([chosen[variable] for variable in latents]))

    def particles(self, latent: Variable, count: int) -> Update:
        """Raises NotSummableError."""
        ((step, tables),) = self._elimination([latent]).tables.items()
        table, states = tables[()], latent.states
        if table.moves is None:
            # Each label is a sequence of one step, whose particles are proposed uniformly.
            uniform = np.full((len(states),) * 2, 1 / len(states))
            step = replace(step, sequences=np.arange(latent.node.size))
            table = Table(table.rows, (constant(uniform), constant(uniform[0])))
        reference = arrays.reshape(self.joint.at_position(latent.node), (latent.node.size,)) - states[0]
        path = chain_operation("particle_path", step, table, reference, particles=count)
        return Update([latent], f"conditional SMC with {count} particles", self._drawing([path + states[0]]))

    def integer_walk(self, latents: Sequence[Variable]) -> Update:
        spans = np.array([variable.node.span for variable in latents for _ in range(variable.node.size)])

        def make(density: Conditional, *_: object) -> tuple[Transition, Adaptation]:
            walk = IntegerWalk(density, spans[:, 0], spans[:, 1] - spans[:, 0] + 1)
            return walk, IntegerWalkAdaptation(walk)

        return Update(latents, "Metropolis steps on whole numbers", self.density(latents), make)

    def _can_enumerate(self, latents: Sequence[Variable], most: int = limits.STATE_COMBINATIONS) -> bool:
        try:
            self._plan(latents, most)
        except NotSummableError:
            return False
        return True

    def for_latents(self, latents: Sequence[Variable]) -> Iterator[Update]:
        """All at once if that is possible. Otherwise in overlapping parts, of which one holds each table
        whole, so that a deterministic table cannot freeze its nodes.
        """
        if not latents:
            return
        if self._can_enumerate(latents):
            yield self.enumerated(latents)
            return
        possible = [variable for variable in latents if self._can_enumerate([variable])]
        scopes = [[variable for variable in used if variable in possible] for used in self._used.values()]
        seeds = [
            seed
            for scope in sorted(filter(None, scopes), key=len, reverse=True)
            for seed in ([scope] if self._can_enumerate(scope) else [[variable] for variable in scope])
        ]
        while seeds:
            part = self._grown(seeds, scopes)
            seeds = list(filterfalse(set(part).issuperset, seeds))
            yield self.enumerated(part)
        if rest := [variable for variable in latents if variable not in possible]:
            near = {variable for term in self._terms(rest) for variable in self._used[term]}
            tied = [
                variable for variable in possible if variable in near and variable.node.size <= MOST_IN_PART
            ]
            yield self.integer_walk([*rest, *tied])

    def _grown(self, seeds: list[list[Variable]], scopes: list[list[Variable]]) -> list[Variable]:
        """The first seed and some neighbours. Those that complete other seeds go first, to save parts."""
        part = list(seeds[0])
        near = dict.fromkeys(v for scope in scopes if not set(scope).isdisjoint(part) for v in scope)
        within = [set(seed) for seed in seeds if near.keys() >= set(seed)]
        neighbours = [variable for variable in near if variable not in part]
        while neighbours and len(part) < MOST_IN_PART:
            lacking = (seed.difference(part) for seed in within)
            completes = Counter(variable for rest in lacking if len(rest) == 1 for variable in rest)
            variable = max(neighbours, key=completes.__getitem__)
            neighbours.remove(variable)
            if self._can_enumerate([*part, variable], PART_COMBINATIONS):
                part.append(variable)
        return part
