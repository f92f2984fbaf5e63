"""A model whose whole posterior has a closed form."""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.conjugacy.updates import Conditional, NotConjugateError, conditional
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.folding import Array
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.laws import Law
from workbench.language.nodes import constant
from workbench.language.traversal import varies, walk

FAMILIES = ("Beta", "Gamma", "Normal", "Dirichlet")


@dataclass(frozen=True)
class ClosedForm:
    """A conditional that depends on data alone."""

    conditional: Conditional

    @property
    def variable(self) -> Variable:
        return self.conditional.variable

    @property
    def family(self) -> str:
        return self.conditional.family

    def _gains(self, statistic: int) -> Array:
        """What each observation adds to a scalar parameter's statistic."""
        increments = [each for each in self.conditional.increments if each.statistic == statistic]
        return np.concatenate(
            [[], *(np.broadcast_to(each.values.numbers, each.shape).ravel() for each in increments)]
        )

    @property
    def observations(self) -> int:
        return len(self._gains(0))

    def arguments(self, observations: int | None = None) -> list[Array]:
        """The family's arguments after all the observations or, for a scalar, after the first few."""
        if observations is None:
            totals = [statistic.numbers for statistic in self.conditional.statistics]
        else:
            totals = [
                p.numbers + self._gains(n)[:observations].sum() for n, p in enumerate(self.conditional.prior)
            ]
        if self.family == "Normal":
            with np.errstate(all="ignore"):
                totals = [totals[1] / totals[0], totals[0] ** -0.5]
        return [np.asarray(each) for each in totals[: 1 if self.family == "Dirichlet" else 2]]

    @property
    def law(self) -> Law:
        return Law(DISTRIBUTIONS[self.family], tuple(map(constant, self.arguments())))


def closed_forms(graph: Graph) -> list[ClosedForm]:
    """One for each parameter, all independent. Raises NotConjugateError."""
    terms: dict[str, list[Term]] = {}
    for term in graph.terms:
        used = [node.detail for node in walk(term.nodes, varies) if node.op == "variable"]
        if len(used) > 1 and term.role is Role.PRIOR:
            raise NotConjugateError(f"the prior of `{term.name}` depends on other parameters")
        if len(used) > 1:
            raise NotConjugateError(f"`{term.name}` depends on both `{used[0]}` and `{used[1]}`")
        for name in used:
            terms.setdefault(name, []).append(term)
    forms = [ClosedForm(conditional(variable, terms[variable.name])) for variable in graph.parameters]
    for form in forms:
        name = form.variable.name
        if form.family not in FAMILIES:
            raise NotConjugateError(
                f"`{name}` has a posterior in the {form.family} family, which `gibbs` draws from"
            )
        arguments = form.arguments()
        if not all(np.isfinite(each).all() for each in arguments) or arguments[-1].min() <= 0:
            raise NotConjugateError(f"the posterior of `{name}` looks improper")
    return forms
