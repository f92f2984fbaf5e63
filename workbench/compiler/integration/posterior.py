"""The posterior of the parameters that remain, and the choice of how much to integrate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from workbench.compiler.densities import Posterior
from workbench.compiler.functions import Function
from workbench.compiler.integration.steps import Marginal, Step
from workbench.compiler.rewrites.noncentre import Centring
from workbench.language.graph import Term
from workbench.language.nodes import Node
from workbench.language.traversal import Substitution

STEP_COST = 400
"""Nanoseconds that a sampler spends for each gradient on all else, besides one for each dimension."""


class IntegratedPosterior(Posterior):
    """`whole` without the effects of `marginal`. Its `function` draws them, and then needs a generator."""

    def __init__(
        self, whole: Posterior, marginal: Marginal, centrings: Mapping[str, Centring] | None = None
    ) -> None:
        self._whole, self._marginal = whole, marginal
        effects = marginal.effects
        graph = replace(whole.graph, parameters=tuple(v for v in whole.graph.parameters if v not in effects))
        super().__init__(graph, whole.rewrites, centrings, plan=whole.plan)
        self.integrated = tuple(variable for variable in whole.variables if variable in effects)
        self._drawn = Substitution()
        for step in reversed(marginal.draws):
            self._drawn.done |= {effect.node: self._drawn(draw) for effect, draw in step.items()}

    def _taken_over(self, term: Term) -> list[Node] | None:
        """An absorbed term keeps the check of its scale, and the last carries the marginal density."""
        marginal = self._marginal
        if term not in marginal.absorbed:
            return super()._taken_over(term)
        parts = self.checks(term)
        if term is marginal.absorbed[-1]:
            parts += map(self.at_position, [*marginal.normalisers, *(r.log_density for r in marginal.rows)])
        return parts

    def function(self, nodes: Sequence[Node]) -> Function:
        return super().function([self._drawn(node) for node in nodes])

    def recentred(self, centrings: Mapping[str, Centring]) -> Posterior:
        return IntegratedPosterior(self._whole, self._marginal, centrings)


def _effort(posterior: Posterior) -> float:
    return posterior.cost + STEP_COST + posterior.size


def integrate_out(posterior: Posterior) -> Posterior | None:
    """None if no effect can be integrated, or none at a bearable cost. Any centrings are dropped."""
    is_plain = posterior.rewrites and posterior.is_unconstrained and not posterior.integrated
    if not is_plain or any(variable.is_latent for variable in posterior.variables):
        return None
    if all(variable.node.size == 1 for variable in posterior.variables):  # every step needs an array
        return None
    best, marginal = posterior, Marginal()
    while True:
        step = Step(marginal, best.variables, posterior.graph.terms, posterior.plan.others)
        for option in step.options():
            found = IntegratedPosterior(posterior, option)
            if _effort(found) <= option.worth * _effort(best):
                best, marginal = found, option
                break
        else:
            return best if best.integrated else None
