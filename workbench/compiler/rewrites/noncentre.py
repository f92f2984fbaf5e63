"""A hierarchical effect is centred only as far as its data warrants.

An effect x with location mu and scale sigma is sampled as

    u = c mu + (x - mu) (sigma0 / sigma)^(1 - c),  or  u = (x - mu) / sigma if every c is 0.

With c = 1 that is x itself, and with c = 0 it is the non-centred form. The best c is the share of
the effect's precision that comes from the data (Papaspiliopoulos, Roberts and Skold 2003), so each
element has its own. sigma0 is a typical scale, which makes the form free of units. In a correlated
vector, mu and sigma are an element's given those before it.
"""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.rewrites.hierarchies import LONGEST_VECTOR, Hierarchy
from workbench.compiler.rewrites.products import compact
from workbench.compiler.transforms import Constrained, Transform
from workbench.language import arrays
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.distributions.record import Distribution
from workbench.language.folding import Array, Shape
from workbench.language.identities import interval, log
from workbench.language.laws import Law
from workbench.language.nodes import Node, apply, constant, exp


@dataclass(frozen=True)
class Centring:
    """c and log(sigma0) for each element."""

    weights: Array
    log_scale: Array


def from_standard(law: Law, z: Node) -> Node:
    """A variable of a location-scale or multivariate Normal law, from standard values of its shape."""
    location, scale = law.arguments[-2:]
    if not law.distribution.event_ndim:
        return location + scale * z
    if scale.ndim > 2:
        return location + arrays.reshape(arrays.matmul(scale, arrays.unsqueeze(z)), z.shape)
    return location + (arrays.matmul(scale, z) if z.ndim == 1 else arrays.matmul(z, arrays.transpose(scale)))


def _column(x: Node, *slots: int) -> Node:
    """A cell of each vector, or a scalar if they all have the same."""
    source, places = arrays.source_of(x)
    places = compact(np.moveaxis(places, 0, -1)[slots])
    return arrays.take(source, places[0] if len(places) == 1 else places)


def _anchor_and_log_precision(mu: Node, sigma: Node, weights: Array, log_scale: Array) -> tuple[Node, Node]:
    """For which z = (anchor + u) * exp(log_precision)."""
    if not weights.any():
        return constant(0.0), constant(0.0)
    log_sigma = log(sigma if interval(sigma)[0] >= 0 else apply("abs", sigma))
    return constant(0.0) if mu.equals(0) else mu * -weights, log_sigma * -weights + (weights - 1) * log_scale


def partly_centred(law: Law, shape: Shape, hierarchy: Hierarchy, centring: Centring) -> Transform:
    """In place of a Jacobian it gives the prior density of u, which cannot cancel when sigma is tiny."""
    name, cells = law.distribution.name, hierarchy.cells
    family: Distribution = DISTRIBUTIONS["Normal" if name in ("LogNormal", "MvNormal") else name]
    link, inverse_link = (log, exp) if name == "LogNormal" else (lambda x: x, lambda x: x)
    weights, log_scale = centring.weights.ravel()[cells], centring.log_scale.ravel()[cells]
    back = np.argsort(cells.T, axis=None).reshape(shape)

    def prior(z: Node) -> Node:
        return family.log_density(z, *law.arguments[:-2], constant(0.0), constant(1.0))

    def conditional(slot: int, earlier: list[Node]) -> tuple[Node, Node, Node, Node]:
        mu, sigma = _column(hierarchy.location, slot), _column(hierarchy.factor, slot, slot)
        for before, z in enumerate(earlier):
            mu = mu + _column(hierarchy.factor, slot, before) * z
        return mu, sigma, *_anchor_and_log_precision(mu, sigma, weights[:, slot], log_scale[:, slot])

    def constrain(u: Node) -> Constrained:
        standard: list[Node] = []
        effects, log_precisions = [], []
        for slot, places in enumerate(cells.T):
            mu, sigma, anchor, log_precision = conditional(slot, standard)
            standard.append((anchor + arrays.take(u, places)) * exp(log_precision))
            effects.append(inverse_link(mu + sigma * standard[-1]))
            log_precisions.append(log_precision)
        z = arrays.take(arrays.join(standard), back)
        priors = [prior(z)] if law.arguments[:-2] else list(map(prior, standard))
        return z if hierarchy.is_standard else arrays.take(
            arrays.join(effects), back
        ), priors + log_precisions

    def unconstrain(x: Node) -> Node:
        standard: list[Node] = []
        pieces = []
        for slot, places in enumerate(cells.T):
            mu, sigma, anchor, log_precision = conditional(slot, standard)
            own = arrays.take(x, places)
            standard.append(own if hierarchy.is_standard else (link(own) - mu) / sigma)
            pieces.append(standard[-1] / exp(log_precision) - anchor)
        return arrays.take(arrays.join(pieces), back)

    if hierarchy.length > LONGEST_VECTOR:
        mu, factor = law.arguments
        return Transform(
            shape, lambda u: (from_standard(law, u), [prior(u)]), lambda x: arrays.solve(factor, x - mu)
        )
    return Transform(shape, constrain, unconstrain)
