"""Recognises, from the graph, a model whose posterior has a closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from workbench.language.arrays import positions, source_of
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.distributions.counts import pick
from workbench.language.folding import Array
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.laws import Law
from workbench.language.nodes import Node, constant
from workbench.language.traversal import varies, walk

type Pair = tuple[Array | float, Array | float]


class NotConjugateError(Exception):
    """Says why there is no closed form."""


@dataclass(frozen=True)
class ClosedForm:
    """Each observation adds its column of `increments` to the statistics of the element at its `places`.

    The statistics are the family's own arguments but, for a Normal, its precision and precision times mean.
    """

    variable: Variable
    family: str
    prior: Array
    places: Array
    increments: Array

    def arguments(self, observations: int | None = None) -> list[Array]:
        """The family's arguments after the first `observations`, or after all."""
        size, seen = self.variable.node.size, slice(observations)
        totals = [
            p + np.bincount(self.places[seen], i[seen], size)
            for p, i in zip(self.prior, self.increments, strict=True)
        ]
        if self.family == "Normal":
            with np.errstate(all="ignore"):
                totals = [totals[1] / totals[0], totals[0] ** -0.5]
        return [
            each.reshape(self.variable.node.shape)
            for each in totals[: 1 if self.family == "Dirichlet" else 2]
        ]

    @property
    def law(self) -> Law:
        return Law(DISTRIBUTIONS[self.family], tuple(map(constant, self.arguments())))


# For each prior, its family and its statistics.
_PRIORS: dict[str, tuple[str, Callable[..., Pair]]] = {
    "Beta": ("Beta", lambda alpha, beta: (alpha, beta)),
    "Gamma": ("Gamma", lambda alpha, beta: (alpha, beta)),
    "Exponential": ("Gamma", lambda lam: (1, lam)),
    "ChiSquared": ("Gamma", lambda nu: (nu / 2, 0.5)),
    "Normal": ("Normal", lambda mu, sigma: (sigma**-2, mu * sigma**-2)),
    "Dirichlet": ("Dirichlet", lambda a: (a, 0)),
}
# A constant density, by its bounds.
_LEVEL_PRIORS: dict[tuple[float | None, float | None], tuple[str, Pair]] = {
    (0, 1): ("Beta", (1, 1)),
    (0, None): ("Gamma", (1, 0)),
    (None, None): ("Normal", (0, 0)),
}
# For each likelihood: its conjugate family, the argument that is `slope * parameter + offset`, and the
# increments, from the outcome, the slope, the offset and the other arguments.
_LIKELIHOODS: dict[str, tuple[str, str, Callable[..., Pair]]] = {
    "Bernoulli": ("Beta", "p", lambda y, slope, offset: (y, 1 - y)),
    "Binomial": ("Beta", "p", lambda y, slope, offset, n: (y, n - y)),
    "Geometric": ("Beta", "p", lambda y, slope, offset: (1, y - 1)),
    "Poisson": ("Gamma", "mu", lambda y, slope, offset: (y, slope)),
    "Exponential": ("Gamma", "lam", lambda y, slope, offset: (1, slope * y)),
    "Normal": (
        "Normal",
        "mu",
        lambda y, slope, offset, sigma: ((slope / sigma) ** 2, slope * (y - offset) / sigma**2),
    ),
    "Categorical": ("Dirichlet", "p", lambda y, slope, offset: (1, 0)),
    "Multinomial": ("Dirichlet", "p", lambda y, slope, offset, n: (y, 0)),
}


@np.errstate(all="ignore")
def closed_forms(graph: Graph) -> list[ClosedForm]:
    """One for each parameter, all independent. Raises NotConjugateError."""
    priors = {variable.node: _prior(variable) for variable in graph.parameters}
    updates: dict[Node, list[Array]] = {node: [np.empty((3, 0))] for node in priors}
    for term in graph.terms:
        used = [node for node in walk(term.nodes, varies) if node.op == "variable"]
        if term.role is Role.PRIOR or not used:
            continue
        if term.law is None:
            raise NotConjugateError(f"line {term.place.line} adds to `target`")
        if len(used) > 1:
            raise NotConjugateError(
                f"`{term.name}` depends on both `{used[0].detail}` and `{used[1].detail}`"
            )
        updates[used[0]].append(_update(term, term.law, used[0], priors[used[0]][0]))
    forms = []
    for variable in graph.parameters:
        (family, prior), table = priors[variable.node], np.concatenate(updates[variable.node], axis=1)
        statistics = np.array([np.broadcast_to(each, variable.node.shape).ravel() for each in prior], float)
        forms.append(ClosedForm(variable, family, statistics, table[0].astype(np.intp), table[1:]))
        if (
            not all(np.isfinite(each).all() for each in forms[-1].arguments())
            or forms[-1].arguments()[-1].min() <= 0
        ):
            raise NotConjugateError(
                f"the posterior of `{variable.name}` looks improper: its prior is flat, with no data"
            )
    return forms


def _prior(variable: Variable) -> tuple[str, Pair]:
    law, name = variable.law, variable.name
    if variable.is_imputed:
        raise NotConjugateError(f"the missing values `{name}` must be sampled")
    if not all(node.is_constant for node in law.nodes):
        raise NotConjugateError(f"the prior of `{name}` depends on other parameters")
    if law.distribution.name in ("Uniform", "Flat") and not law.is_ordered:
        for ends, found in _LEVEL_PRIORS.items():
            if all(
                b is None if end is None else b and b.equals(end)
                for b, end in zip(law.bounds, ends, strict=True)
            ):
                return found
    if law.is_truncated or law.is_ordered:
        raise NotConjugateError(f"the prior of `{name}` is truncated or ordered")
    if law.distribution.name not in _PRIORS:
        raise NotConjugateError(
            f"the `{law.distribution.name}` prior of `{name}` is not conjugate to anything"
        )
    family, statistics = _PRIORS[law.distribution.name]
    return family, statistics(*(argument.numbers for argument in law.arguments))


def _update(term: Term, law: Law, parameter: Node, family: str) -> Array:
    """Rows of the places, and of the two increments."""
    likelihood, name = law.distribution.name, parameter.detail
    if _LIKELIHOODS.get(likelihood, ("",))[0] != family or law.is_truncated or law.is_ordered:
        kind = f"{'truncated ' * law.is_truncated}`{likelihood}`"
        raise NotConjugateError(
            f"the {kind} likelihood of `{term.name}` is not conjugate to the {family} prior of `{name}`"
        )
    _, key, increments = _LIKELIHOODS[likelihood]
    arguments = dict(zip(law.distribution.parameters, law.arguments, strict=True))
    argument = arguments.pop(key)
    form = _affine(argument, parameter) if all(other.is_constant for other in arguments.values()) else None
    if form is None or not _ADMITS[family](argument, parameter, *form):
        raise NotConjugateError(f"`{name}` does not enter `{term.name}` directly, as `{key}`")
    places, slope, offset = form
    if likelihood == "Categorical":
        places = pick(constant(places), term.value).numbers
    pair = increments(term.value.numbers, slope, offset, *(other.numbers for other in arguments.values()))
    return np.array([np.broadcast_to(each, term.value.shape).ravel() for each in (places, *pair)], float)


def _is_whole_rows(argument: Node, parameter: Node, places: Array, *_: Array) -> bool:
    length = parameter.shape[-1]
    is_bare = source_of(argument)[0] is parameter and argument.shape[-1] == length
    return is_bare and bool((np.sort(places) - places[..., :1] // length * length == np.arange(length)).all())


def _is_itself(argument: Node, parameter: Node, places: Array, slope: Array, offset: Array) -> bool:
    return bool((slope == 1).all() and not offset.any())


def _is_multiple(argument: Node, parameter: Node, places: Array, slope: Array, offset: Array) -> bool:
    return bool((slope > 0).all() and not offset.any())


_ADMITS: dict[str, Callable[..., bool]] = {
    "Beta": _is_itself,
    "Gamma": _is_multiple,
    "Normal": lambda *_: True,
    "Dirichlet": _is_whole_rows,
}


def _affine(root: Node, parameter: Node) -> tuple[Array, Array, Array] | None:
    """Places, slopes and offsets for which `root` is `slope * parameter.flat[places] + offset`."""
    forms = {parameter: (positions(parameter.shape), np.ones(()), np.zeros(()))}
    for node in walk([root], varies):
        if node.is_constant or node is parameter:
            continue
        varying = [arg for arg in node.args if not arg.is_constant]
        if len(varying) > 1:
            return None
        places, slope, offset = forms[varying[0]]
        is_first = node.args[0] is varying[0]
        if node.op == "take":
            places, slope, offset = (
                np.broadcast_to(a, varying[0].shape).ravel()[node.detail] for a in forms[varying[0]]
            )
        elif node.op == "add":
            offset = offset + node.args[is_first].numbers
        elif node.op == "subtract":
            sign = 1 if is_first else -1
            slope, offset = sign * slope, sign * (offset - node.args[is_first].numbers)
        elif node.op == "multiply" or (node.op == "divide" and is_first):
            with np.errstate(all="ignore"):
                factor = node.args[is_first].numbers ** (1 if node.op == "multiply" else -1)
            slope, offset = slope * factor, offset * factor
        else:
            return None
        forms[node] = places, np.asarray(slope), np.asarray(offset)
    return forms[root]
