"""Finds Normal effects that only Normal likelihoods use, and integrates them a set at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.compiler.integration.dense import by_covariance, by_precision, by_rotation
from workbench.compiler.integration.grouped import by_projection, by_totals
from workbench.compiler.integration.grouping import Grouping, find_grouping
from workbench.compiler.integration.system import Integral, Rows, System, linear_system
from workbench.compiler.integration.walks import by_filtering
from workbench.compiler.rewrites.noncentre import from_standard
from workbench.compiler.rewrites.recursions import Recursion, find_recursions
from workbench.compiler.rewrites.walks import ONE, prior_mean, standard_steps
from workbench.language import arrays
from workbench.language.distributions.joint import RANDOM_WALK
from workbench.language.distributions.real import LOG_ROOT_TWO_PI
from workbench.language.graph import Role, Term, Variable
from workbench.language.identities import log
from workbench.language.laws import Law
from workbench.language.nodes import Node, apply
from workbench.language.traversal import Substitution, descendants, variables_in, varies

FEWEST_FIXED = 16
"""Effects whose scale is known make no funnel, and fewer than this are as quick to sample."""
MOST_ROWS_FOR_FIXED = 500
"""For each of them. Another pass over more rows takes longer than the sampling that it saves."""
FEW_GROUPS = 10
"""So few leave their scale vague, and then their mean has a funnel of its own."""


@dataclass(frozen=True)
class Marginal:
    """A model after some steps. `rows` and `normalisers` stand for the `absorbed` terms.

    `draws` has for each step a draw of its effects, in terms of the parameters that the step left.
    `worth` is that of the last step.
    """

    absorbed: tuple[Term, ...] = ()
    rows: tuple[Rows, ...] = ()
    normalisers: tuple[Node, ...] = ()
    draws: tuple[dict[Variable, Node], ...] = ()
    worth: float = 1.0

    @property
    def effects(self) -> list[Variable]:
        return [variable for step in self.draws for variable in step]


def _is_plain(law: Law | None, *names: str) -> bool:
    return law is not None and law.distribution.name in names and not (law.is_truncated or law.is_ordered)


def _is_walk(variable: Variable) -> bool:
    return variable.law.distribution is RANDOM_WALK


def _is_scaled(effect: Variable, nodes: Sequence[Node]) -> bool:
    """Whether a parameter scales it, in its prior or where it is used."""
    reached = descendants(nodes, effect.node)
    products = (node.args for node in reached if node.op in ("multiply", "divide", "matmul"))
    return varies(effect.law.arguments[-1]) or any(varies(a) and varies(b) for a, b in products)


def _has_wide_prior(system: System) -> bool:
    """Whether a mean's prior is wider than the spread of the groups. If not, it caps the funnel."""
    prior, data = (
        sum((product.weights.sum(axis=1) for product in products), np.zeros(system.rows))
        for products in ([s.product for s in system.slopes], [p for p in system.offset if not p.factors])
    )
    return bool((prior @ prior) ** 2 >= (data @ data) * (prior @ prior) - (data @ prior) ** 2)


def _as_rows(term: Term) -> tuple[Rows, Node]:
    """A likelihood, and its normaliser."""
    assert term.law is not None
    mu, sigma = term.law.arguments
    outcome, normaliser = term.value, -log(sigma) - LOG_ROOT_TWO_PI
    if term.law.distribution.name == "LogNormal":
        outcome = log(outcome)
        normaliser = normaliser - outcome
    return Rows(mu - outcome, apply("square", sigma)), arrays.broadcast_to(normaliser, outcome.shape)


def _from_standard(effects: Sequence[Variable], standard: Node) -> dict[Variable, Node]:
    """Each effect as a function of its part of a standard Normal vector. That of a walk is its distance
    from its prior mean.
    """
    parts = zip(effects, arrays.side_by_side(standard, (v.node.shape for v in effects)), strict=True)
    return {v: z + prior_mean(v.law) if _is_walk(v) else from_standard(v.law, z) for v, z in parts}


class Step:
    """The next step from a marginal. `terms` are the model's, of which only `open_terms` may be absorbed."""

    def __init__(
        self,
        marginal: Marginal,
        variables: Sequence[Variable],
        terms: Sequence[Term],
        open_terms: Sequence[Term],
    ) -> None:
        self._marginal = marginal
        self._recursions = find_recursions(terms)
        written = [node for term in terms for node in term.nodes]
        terms = [term for term in terms if term not in marginal.absorbed]
        self._priors = {term.value: term for term in terms if term.role is Role.PRIOR and term in open_terms}
        self._likelihoods = {
            term: variables_in(term.nodes)
            for term in terms
            if term.role is Role.LIKELIHOOD
            and term in open_terms
            and _is_plain(term.law, "Normal", "LogNormal")
        }
        self._rows = {rows: variables_in([rows.residual, rows.variance]) for rows in marginal.rows}
        elsewhere = [*marginal.normalisers, *(node for variable in variables for node in variable.law.nodes)]
        for term in terms:
            if term not in self._likelihoods:
                elsewhere += term.nodes[term.value in self._priors :]
        # The checks of an absorbed term's scale remain, so nothing that they read may be integrated.
        elsewhere += [term.law.arguments[-1] for term in marginal.absorbed if term.law]
        used = set().union(*self._likelihoods.values(), *self._rows.values()) - variables_in(elsewhere)
        candidates = [
            variable
            for variable in variables
            if variable.node in used and variable.node in self._priors
            if _is_plain(variable.law, "Normal", "MvNormal", "RandomWalk", "ZeroSumNormal")
        ]
        candidates.sort(key=lambda variable: -variable.node.size)
        self._candidates = [variable for variable in candidates if not _is_walk(variable)]
        self._leaders = [
            variable
            for variable in candidates
            if variable.node.size > 1 and (_is_scaled(variable, written) or self._repays_set_up(variable))
        ]

    def _repays_set_up(self, fixed: Variable) -> bool:
        rows = sum(term.value.size for term in self._reached([fixed])[0])
        return fixed.node.size >= FEWEST_FIXED and rows <= MOST_ROWS_FOR_FIXED * fixed.node.size

    def _reached(self, effects: Sequence[Variable]) -> tuple[list[Term], list[Rows]]:
        nodes = {effect.node for effect in effects}
        terms = [term for term, used in self._likelihoods.items() if used & nodes]
        return terms, [rows for rows, used in self._rows.items() if used & nodes]

    def _system(
        self, effects: Sequence[Variable], shrinks: bool = False, recursion: Recursion | None = None
    ) -> System | None:
        """With the `recursion` of some shocks, it is in the distances of their series from its prior mean."""
        standard = Node("variable", (), (sum(effect.node.size for effect in effects),))
        substitute = Substitution(
            {recursion.series: recursion.series_at(standard)}
            if recursion
            else {v.node: value for v, value in _from_standard(effects, standard).items()}
        )
        terms, earlier = self._reached(effects)
        all_rows = [*(_as_rows(term)[0] for term in terms), *earlier]
        if shrinks:
            all_rows = [few for rows in all_rows for few in rows.shrunk()]
        return linear_system(
            [Rows(substitute(r.residual), substitute(r.variance)) for r in all_rows], standard
        )

    def _with_companions(
        self, first: Variable, system: System, grouping: Grouping
    ) -> tuple[list[Variable], System, Grouping]:
        """Adds the effects that vary by the same groups."""
        effects, fewest = [first], grouping.groups.count - 1
        others = [other for other in self._candidates if other is not first and other.node.size >= fewest]
        # Usually they all fit. If not, each is tried in turn.
        for added in [others] * (len(others) > 1) + [[other] for other in others]:
            wider = None if added[0] in effects else self._system(effects + added)
            if wider and (found := find_grouping(wider)) and found.groups.count >= fewest:
                effects, system, grouping = effects + added, wider, found
        return effects, system, grouping

    def _by_totals(self, effects: Sequence[Variable], system: System, grouping: Grouping) -> Integral:
        """Each gradient will pass over the rows, so they are first made few."""
        small = self._system(effects, shrinks=True)
        if small and small.rows < system.rows and (found := find_grouping(small)):
            return by_totals(small, found)
        return by_totals(system, grouping)

    def _by_filtering(self, effect: Variable, recursion: Recursion | None = None) -> Integral | None:
        """For a walk, or for the shocks of a recursion. Fewer rows are tried first."""
        sigma, gain = (recursion.sigma, recursion.gain) if recursion else (effect.law.arguments[-1], ONE)
        small, system = (self._system([effect], shrinks, recursion) for shrinks in (True, False))
        systems = [small, system] if small and system and small.rows < system.rows else [system]
        integrals = (by_filtering(each, sigma, gain, effect.node.shape) for each in systems if each)
        if (integral := next(filter(None, integrals), None)) is None or recursion is None:
            return integral
        return replace(integral, draw=standard_steps(integral.draw, sigma, gain))

    def _with_processes(self, first: Variable, integral: Integral) -> tuple[list[Variable], Integral]:
        effects = [first]
        for other in self._candidates:
            system = None if other is first else self._system([*effects, other])
            if system and (found := by_covariance(system)):
                effects, integral = [*effects, other], found
        return effects, integral

    def _is_vague_mean(self, variable: Variable) -> bool:
        """Whether only the means of a few integrated groups tell of it."""
        terms, earlier = self._reached([variable])
        is_between = all(rows.variance.op != "square" and varies(rows.variance) for rows in earlier)
        is_few = any(
            effect.node.shape[:1] <= (FEW_GROUPS,) for effect in self._marginal.effects if effect.node.shape
        )
        return not terms and is_between and is_few

    def _after(self, effects: Sequence[Variable], integral: Integral) -> Marginal:
        before, (terms, earlier) = self._marginal, self._reached(effects)
        return replace(
            before,
            absorbed=(*before.absorbed, *(self._priors[effect.node] for effect in effects), *terms),
            rows=(*(rows for rows in before.rows if rows not in earlier), *integral.rows),
            normalisers=(*before.normalisers, *(_as_rows(term)[1] for term in terms), *integral.normalisers),
            draws=(*before.draws, _from_standard(effects, integral.draw)),
            worth=integral.worth,
        )

    def _options_for(self, first: Variable) -> Iterator[Marginal]:
        """For an effect that is not a walk."""
        if (system := self._system([first])) is None:
            return
        if (grouping := find_grouping(system)) is not None and grouping.groups.count > 1:
            effects, system, grouping = self._with_companions(first, system, grouping)
            yield self._after(
                effects, by_projection(system, grouping) or self._by_totals(effects, system, grouping)
            )
        elif (integral := by_covariance(system)) is not None:
            yield self._after(*self._with_processes(first, integral))
        elif (integral := by_rotation(system) or by_precision(system)) is not None:
            yield self._after([first], integral)

    def options(self) -> Iterator[Marginal]:
        """The marginals that one more step can give, those that integrate the largest effect first."""
        for first in self._leaders:
            if not _is_walk(first):
                yield from self._options_for(first)
            # Rows that an earlier step made need not hold the series as it was written.
            recursion = None if self._reached([first])[1] else self._recursions.get(first.node)
            if (recursion or _is_walk(first)) and (integral := self._by_filtering(first, recursion)):
                yield self._after([first], integral)
        for mean in filter(self._is_vague_mean, self._candidates):
            system = self._system([mean])
            if system and _has_wide_prior(system) and (grouping := find_grouping(system)):
                yield self._after([mean], by_totals(system, grouping))
