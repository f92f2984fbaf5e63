"""The table of conjugate pairs: what each child of a parameter adds to its statistics.

| family | statistics |
| --- | --- |
| Beta, Gamma, InverseGamma | their two arguments |
| Dirichlet | its concentrations |
| Normal, MvNormal | the precision, and the precision times the mean |
| InverseWishart | the degrees of freedom, and the scale |
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.compiler.conjugacy.forms import Form, depends_on, form_of
from workbench.language import arrays
from workbench.language.arrays import index, matmul, transpose, unsqueeze
from workbench.language.distributions.counts import pick
from workbench.language.distributions.joint import chain_places
from workbench.language.graph import Role, Term, Variable
from workbench.language.identities import times
from workbench.language.laws import Law
from workbench.language.nodes import Node, Operand, apply, as_node, constant
from workbench.language.traversal import varies, walk

type Statistics = tuple[Operand, Operand]


class NotConjugateError(Exception):
    """Says why there is no closed form."""


@dataclass(frozen=True)
class Increment:
    """`values` are added to one statistic, at its flat `places`. The two broadcast to `shape`."""

    statistic: int
    values: Node
    places: Node
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Conditional:
    """A parameter's distribution given all the other variables. `prior` has the statistics' shapes."""

    variable: Variable
    family: str
    prior: tuple[Node, Node]
    increments: list[Increment]

    @cached_property
    def statistics(self) -> list[Node]:
        totals = list(self.prior)
        for each in self.increments:
            prior = self.prior[each.statistic]
            added = arrays.scatter(each.values, arrays.broadcast_to(each.places, each.shape), prior.size)
            totals[each.statistic] = totals[each.statistic] + arrays.reshape(added, prior.shape)
        return totals


def inverse_factor(factor: Node) -> Node:
    """Of a batch of lower triangles."""
    size = factor.shape[-1]
    return transpose(
        arrays.solve(arrays.reshape(factor, (*factor.shape[:-2], 1, size, size)), constant(np.eye(size)))
    )


def _precision(factor: Node) -> Node:
    whitening = inverse_factor(factor)
    return matmul(transpose(whitening), whitening)


def times_vectors(matrices: Node, vectors: Node) -> Node:
    return arrays.reduce("sum", matrices * index(vectors, (..., None, slice(None))))


# For each prior, its family and its statistics.
_PRIORS: dict[str, tuple[str, Callable[..., Statistics]]] = {
    "Beta": ("Beta", lambda alpha, beta: (alpha, beta)),
    "Gamma": ("Gamma", lambda alpha, beta: (alpha, beta)),
    "Exponential": ("Gamma", lambda lam: (1.0, lam)),
    "ChiSquared": ("Gamma", lambda nu: (nu / 2, 0.5)),
    "InverseGamma": ("InverseGamma", lambda alpha, beta: (alpha, beta)),
    "Normal": ("Normal", lambda mu, sigma: (1 / (sigma * sigma), mu / (sigma * sigma))),
    "Dirichlet": ("Dirichlet", lambda a: (a, 0.0)),
    "MvNormal": ("MvNormal", lambda mu, chol: (_precision(chol), times_vectors(_precision(chol), mu))),
    "InverseWishart": ("InverseWishart", lambda nu, scale: (nu, scale)),
}
# A constant density, by its bounds.
_LEVEL_PRIORS: dict[tuple[float | None, float | None], tuple[str, Statistics]] = {
    (0, 1): ("Beta", (1.0, 1.0)),
    (0, None): ("Gamma", (1.0, 0.0)),
    (None, None): ("Normal", (0.0, 0.0)),
}

# From the outcome and the arguments: each probability, with its successes and its failures.
_TRIALS: dict[str, Callable[..., list[tuple[Node, Operand, Operand]]]] = {
    "Bernoulli": lambda y, p: [(p, y, 1 - y)],
    "Binomial": lambda y, n, p: [(p, y, n - y)],
    "Geometric": lambda y, p: [(p, 1.0, y - 1)],
    "Categorical": lambda y, p: [(pick(p, y), 1.0, 0.0)],
    "Multinomial": lambda y, n, p: [(p, y, 0.0)],
    "MarkovChain": lambda y, transitions, init, previous: [
        (arrays.lookup(table, places), 1.0, 0.0)
        for table, places in zip((init, transitions), chain_places(y, transitions, previous), strict=True)
    ],
}
# The argument that is `slope * rate ** power`, its power, and what the rate's shape and rate gain.
_RATES: dict[str, tuple[int, float, Callable[..., Statistics]]] = {
    "Poisson": (0, 1, lambda y, slope: (y, slope)),
    "Exponential": (0, 1, lambda y, slope: (1.0, slope * y)),
    "Gamma": (1, 1, lambda y, slope, alpha: (alpha, slope * y)),
    "InverseGamma": (1, 1, lambda y, slope, alpha: (alpha, slope / y)),
    "Normal": (1, -0.5, lambda y, slope, mu: (0.5, 0.5 * apply("square", (y - mu) / slope))),
}


def conditional(variable: Variable, terms: Sequence[Term]) -> Conditional:
    """Raises NotConjugateError."""
    family, prior = _prior(variable)
    shape, parameter = variable.node.shape, variable.node
    children = [
        term
        for term in terms
        if not (term.role is Role.PRIOR and term.value is parameter)
        and any(depends_on(n, parameter) for n in term.nodes)
    ]
    if (
        family == "Normal"
        and shape
        and any(term.law and term.law.distribution.name == "MvNormal" for term in children)
    ):
        diagonal = unsqueeze(arrays.broadcast_to(as_node(prior[0]), shape)) * np.eye(shape[-1])
        family, prior = "MvNormal", (diagonal, prior[1])
    shapes = {"MvNormal": (shape + shape[-1:], shape), "InverseWishart": (shape[:-2], shape)}.get(
        family, (shape, shape)
    )
    first, second = (arrays.broadcast_to(as_node(each), own) for each, own in zip(prior, shapes, strict=True))
    increments = [each for term in children for each in _increments(term, variable, family)]
    return Conditional(variable, family, (first, second), increments)


def _prior(variable: Variable) -> tuple[str, Statistics]:
    law, name = variable.law, variable.name
    if variable.is_imputed:
        raise NotConjugateError(f"the missing values `{name}` must be sampled")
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
    return family, statistics(*law.arguments)


def _increments(term: Term, variable: Variable, family: str) -> list[Increment]:
    law, name = term.law, variable.name
    if law is None:
        raise NotConjugateError(f"line {term.place.line} adds to `target`")
    likelihoods, rule = _FAMILIES[family]
    if law.distribution.name not in likelihoods or law.is_truncated or law.is_ordered:
        kind = f"{'truncated ' * law.is_truncated}`{law.distribution.name}`"
        raise NotConjugateError(
            f"the {kind} likelihood of `{term.name}` is not conjugate to the {family} prior of `{name}`"
        )
    found = (
        [] if depends_on(term.value, variable.node) else list(rule(term.value, law, variable.node, family))
    )
    if not found or None in found:
        raise NotConjugateError(f"`{name}` does not enter `{term.name}` in a conjugate form")
    return [each for each in found if each is not None]


def _only_through(law: Law, number: int, parameter: Node) -> tuple[Form | None, list[Node]]:
    """The form of one argument, if the parameter is in no other, and the other arguments."""
    others = [argument for place, argument in enumerate(law.arguments) if place != number]
    is_alone = not any(depends_on(other, parameter) for other in others)
    return form_of(law.arguments[number], parameter) if is_alone else None, others


def _pair(form: Form, statistics: Statistics, shape: tuple[int, ...]) -> Iterator[Increment]:
    for number, values in enumerate(statistics):
        yield Increment(number, as_node(values), form.places, shape)


def _of_trials(y: Node, law: Law, parameter: Node, family: str) -> Iterator[Increment | None]:
    for probability, successes, failures in _TRIALS[law.distribution.name](y, *law.arguments):
        form = form_of(probability, parameter)
        shape = np.broadcast_shapes(probability.shape, as_node(successes).shape, as_node(failures).shape)
        shape = y.shape if law.distribution.name != "MarkovChain" else shape
        if form is None or form.power != 1 or not (form.is_share if family == "Beta" else form.is_pure):
            yield None
        elif family == "Dirichlet":
            yield Increment(0, form.is_active * successes, form.places, shape)
        else:
            same, flipped = form.slope > 0, form.slope < 0
            yield from _pair(
                form, (same * successes + flipped * failures, same * failures + flipped * successes), shape
            )


def _of_rates(y: Node, law: Law, parameter: Node, family: str) -> Iterator[Increment | None]:
    number, power, statistics = _RATES[law.distribution.name]
    form, others = _only_through(law, number, parameter)
    # The reciprocal of an inverse gamma variable is a rate.
    if (
        form is None
        or not form.is_pure
        or form.power != (power if family == "Gamma" else -power)
        or (form.slope.is_constant and (form.slope.numbers < 0).any())
    ):
        yield None
    else:
        shape, rate = (form.where_active(each) for each in statistics(y, form.slope, *others))
        yield from _pair(form, (shape, rate), y.shape)


def _of_means(y: Node, law: Law, parameter: Node, family: str) -> Iterator[Increment | None]:
    form, (sigma,) = _only_through(law, 0, parameter)
    if form is None or form.power != 1 or _has_powers(law.arguments[0], parameter):
        yield None
    else:
        weight = form.slope / (sigma * sigma)
        yield from _pair(form, (weight * form.slope, times(weight, y - form.offset)), y.shape)


def _has_powers(node: Node, parameter: Node) -> bool:
    """`sqrt(x ** 2)` has the power 1, but is not `x`."""
    return any(part.op in ("sqrt", "square") and depends_on(part, parameter) for part in walk([node], varies))


def _of_mean_vectors(y: Node, law: Law, parameter: Node, family: str) -> Iterator[Increment | None]:
    form, (factor,) = _only_through(law, 0, parameter)
    if form is None or form.whole < 1 or form.power != 1 or y.shape[-1] != parameter.shape[-1]:
        yield None
    else:
        size, precision = y.shape[-1], _precision(factor)
        yield Increment(0, precision, unsqueeze(form.places) * size + np.arange(size), (*y.shape, size))
        yield Increment(1, times_vectors(precision, y), form.places, y.shape)


def _of_covariances(y: Node, law: Law, parameter: Node, family: str) -> Iterator[Increment | None]:
    form, (mu,) = _only_through(law, 1, parameter)
    if form is None or form.whole < 2 or form.power != 0.5:
        yield None
    else:
        size, residuals = y.shape[-1], y - mu
        matrices = index(form.places, (..., 0, 0)) / (size * size) if form.places.shape else form.places
        yield Increment(0, constant(1.0), matrices, y.shape[:-1])
        products = unsqueeze(residuals) * index(residuals, (..., None, slice(None)))
        yield Increment(1, products, form.places, (*y.shape, size))


_FAMILIES: dict[str, tuple[Sequence[str], Callable[[Node, Law, Node, str], Iterator[Increment | None]]]] = {
    "Beta": (tuple(_TRIALS), _of_trials),
    "Dirichlet": (("Categorical", "Multinomial", "MarkovChain"), _of_trials),
    "Gamma": (tuple(_RATES), _of_rates),
    "InverseGamma": (tuple(_RATES), _of_rates),
    "Normal": (("Normal",), _of_means),
    "MvNormal": (("MvNormal",), _of_mean_vectors),
    "InverseWishart": (("MvNormal",), _of_covariances),
}
