"""What an estimate maximises, and over which parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, prod

import numpy as np

from workbench.compiler.functions import Function
from workbench.compiler.latents.planning import NotSummableError, Plan, plan
from workbench.compiler.latents.states import Latents
from workbench.compiler.rewrites.share import share
from workbench.errors import InputError, Place
from workbench.language.arrays import source_of
from workbench.language.folding import Array
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.identities import interval
from workbench.language.nodes import Node, constant
from workbench.language.traversal import varies, walk
from workbench.model import Model


@dataclass(frozen=True, eq=False)
class Problem:
    """The sum of `graph.terms`, with the latents summed out, as a function of `variables`.

    Their values are passed around as one flat vector. Their laws give only their supports.
    `left_out` are the unobserved variables on which no data depends.
    """

    graph: Graph
    plan: Plan
    has_priors: bool = False
    left_out: tuple[Variable, ...] = ()
    latents: Latents | None = None
    """The model's own, if they have these steps and variables."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.graph.continuous

    @property
    def objective_name(self) -> str:
        return "posterior density" if self.has_priors else "likelihood"

    @cached_property
    def places(self) -> dict[Variable, Array]:
        """Where each variable's elements are in the vector, in its own shape."""
        places, start = {}, 0
        for variable in self.variables:
            places[variable] = np.arange(start, start + variable.node.size).reshape(variable.node.shape)
            start += variable.node.size
        return places

    @cached_property
    def rows(self) -> int:
        """The most observations of any one variable. A vector outcome is one, and so is a chain's step."""
        counts: dict[str, int] = {}
        for term in self.graph.terms:
            if term.role is Role.LIKELIHOOD and term.law is not None:
                is_vector = term.law.distribution.event_ndim and term.law.distribution.name != "MarkovChain"
                shape = term.value.shape[:-1] if is_vector else term.value.shape
                count = shape[0] if len(shape) > 1 and self._shares_rows(shape[0]) else prod(shape)
                counts[term.name] = counts.get(term.name, 0) + count
        known = [int(np.isfinite(v.known.numbers).sum()) for v in self.graph.latents if v.known is not None]
        return max([*counts.values(), *known, 1])

    def _shares_rows(self, count: int) -> bool:
        return any(latent.node.size == count for latent in self.graph.latents)

    def function(self, nodes: Sequence[Node]) -> Function:
        """Nodes of the graph, as a function of the vector."""
        return Function([variable.node for variable in self.variables], share(nodes))

    def parents(self, nodes: Sequence[Node]) -> list[Variable]:
        used = set(walk(nodes, varies))
        return [variable for variable in self.variables if variable.node in used]


def pose(model: Model, method: str) -> Problem:
    """Raises InputError if the method does not apply."""
    graph, has_priors = model.graph, method == "map"
    left_out = _barren(graph, keeps_continuous=has_priors)
    kept = [variable for variable in graph.parameters if variable not in left_out]
    dropped = {v.node for v in graph.parameters if v in left_out or not (has_priors or v.is_latent)}
    terms = [term for term in graph.terms if not (term.role is Role.PRIOR and term.value in dropped)]
    if all(variable.is_latent for variable in kept):
        place = Place(model.source.file, model.source.first_line)
        reason = "it has no continuous parameters" if has_priors else "no data depends on a parameter"
        raise InputError(f"`{method}` has nothing to estimate in this model, since {reason}.", place)
    if not has_priors:
        _refuse_random_effects(kept, terms, method)
    latents = None
    if model.obstacle is None and not left_out:
        own, latents = model.posterior.plan, model.latents
        summing = Plan(
            own.steps, [t for t in own.others if not (t.role is Role.PRIOR and t.value in dropped)]
        )
    else:
        try:
            summing = plan(terms, [variable for variable in kept if variable.is_latent])
        except NotSummableError as obstacle:
            raise InputError(
                f"`{method}` needs the discrete latents summed out, but {obstacle.reason}. "
                "The sampler `gibbs` does not.",
                obstacle.place,
            ) from None
    parameters = tuple(_within_data(variable, summing.others) for variable in kept)
    graph = replace(graph, parameters=parameters, terms=tuple(terms))
    return Problem(graph, summing, has_priors, left_out, latents)


def _barren(graph: Graph, keeps_continuous: bool) -> tuple[Variable, ...]:
    """With no descendant in the data, a variable integrates to 1."""
    needed = set(walk([n for term in graph.terms if term.role is not Role.PRIOR for n in term.nodes], varies))
    barren = []
    for variable in reversed(graph.parameters):
        if variable.node in needed or (keeps_continuous and not variable.is_latent):
            needed.update(walk(variable.law.nodes, varies))
        else:
            barren.append(variable)
    return tuple(barren[::-1])


def _refuse_random_effects(variables: Sequence[Variable], terms: Sequence[Term], method: str) -> None:
    for variable, reason in _random_effects(variables, terms):
        raise InputError(
            f"`{method}` would have to integrate `{variable.name}` out, and cannot: {reason}. "
            "Use a sampler, such as `auto`.",
            variable.place,
        )


def _random_effects(variables: Sequence[Variable], terms: Sequence[Term]) -> Iterator[tuple[Variable, str]]:
    by_node = {variable.node: variable for variable in variables}
    for variable in variables:
        law = variable.law
        parents = [by_node[node] for node in walk(law.arguments, varies) if node in by_node]
        is_constraint = law.distribution.name == "Uniform" and variable.node.size == 1
        if variable.is_imputed:
            yield variable, "these are missing values that other statements need"
        elif not variable.is_latent and parents and (not is_constraint or parents[0].is_latent):
            yield variable, f"it is a random effect, whose distribution depends on `{parents[0].name}`"
    for node in walk([node for term in terms for node in term.nodes], varies):
        factors = [by_node.get(source_of(arg)[0]) for arg in node.args] if node.op == "multiply" else []
        for effect, scale in (factors, factors[::-1]) if factors else ():
            if effect and scale and _is_standard_effect(effect) and _is_scale(scale):
                yield effect, f"it is a random effect, whose scale is `{scale.name}`"


def _is_standard_effect(variable: Variable) -> bool:
    law = variable.law
    is_standard = law.distribution.name in ("Normal", "StudentT") and law.arguments[-1].equals(1)
    return is_standard and law.arguments[-2].equals(0) and not law.is_truncated and variable.node.size > 1


def _is_scale(variable: Variable) -> bool:
    lower = variable.law.bounds[0]
    return (
        variable.node.size == 1 and not variable.is_latent and lower is not None and interval(lower)[0] >= 0
    )


def _within_data(variable: Variable, terms: Sequence[Term]) -> Variable:
    """A parameter that bounds the data is bounded by it: the top of a Uniform is at least the largest row."""
    law = variable.law
    if variable.is_latent or law.is_ordered or law.distribution.event_ndim:
        return variable
    ends = [np.full(variable.node.size, -inf), np.full(variable.node.size, inf)]
    for term in terms:
        if term.law is None or not term.value.is_constant:
            continue
        sides = zip(
            term.law.bounds[::-1], term.law.ends(term.value), ends, (np.maximum, np.minimum), strict=True
        )
        for bound, data, end, tighter in sides:
            if bound is not None and source_of(bound)[0] is variable.node:
                tighter.at(end, *np.broadcast_arrays(source_of(bound)[1], data.numbers))
    for name, own, end, tighter in zip(
        ("lower", "upper"), law.bounds, ends, (np.maximum, np.minimum), strict=True
    ):
        if np.isfinite(end).any() and (own is None or own.is_constant):
            end = end.reshape(variable.node.shape)
            node = constant(end if own is None else tighter(end, own.numbers))
            law = replace(law, lower=node) if name == "lower" else replace(law, upper=node)
    return variable if law is variable.law else replace(variable, law=law)
