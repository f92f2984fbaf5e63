"""A hierarchical effect is centred only as far as its data warrants.

An effect x with location mu and scale sigma is sampled as

    u = c mu + (x - mu) (sigma0 / sigma)^(1 - c),  or  u = (x - mu) / sigma if every c is 0.

With c = 1 that is x itself, and with c = 0 it is the non-centred form. The best c is the share of
the effect's precision that comes from the data (Papaspiliopoulos, Roberts and Skold 2003), so each
element has its own. sigma0 is a typical scale, which makes the form free of units.
"""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.compiler.transforms import Constrained, Transform
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.folding import Array, Shape
from workbench.language.identities import log
from workbench.language.laws import Law
from workbench.language.nodes import Node, constant, exp
from workbench.language.traversal import varies, walk

# Each has the location and the scale as its last two parameters, on the scale of this link.
_LINKS: dict[str, tuple[Callable[[Node], Node], Callable[[Node], Node]]] = {
    **dict.fromkeys(("Normal", "StudentT", "Cauchy", "Laplace", "Logistic"), (lambda x: x, lambda x: x)),
    "LogNormal": (log, exp),
}


@dataclass(frozen=True)
class Centring:
    """c and log(sigma0) for each element."""

    weights: Array
    log_scale: Array


def is_hierarchical(law: Law) -> bool:
    is_plain = law.distribution.name in _LINKS and not law.is_truncated and not law.is_ordered
    has_latents = any(node.span for node in walk(law.nodes, varies))
    return is_plain and not has_latents and not law.arguments[-1].is_constant


def partly_centred(law: Law, shape: Shape, centring: Centring) -> Transform:
    """In place of a Jacobian it gives the prior density of u, which cannot cancel when sigma is tiny."""
    link, inverse_link = _LINKS[law.distribution.name]
    *others, mu, sigma = law.arguments
    family = DISTRIBUTIONS[law.distribution.name.replace("LogNormal", "Normal")]
    weights = centring.weights
    log_precision, anchor = constant(0.0), constant(0.0)
    if weights.any():
        log_precision = log(sigma) * -weights + (weights - 1) * centring.log_scale
        anchor = anchor if mu.equals(0) else mu * -weights

    def constrain(u: Node) -> Constrained:
        z = (anchor + u) * exp(log_precision)
        prior = family.log_density(z, *others, constant(0.0), constant(1.0))
        return inverse_link(mu + sigma * z), [prior + log_precision]

    return Transform(shape, constrain, lambda x: (link(x) - mu) / sigma / exp(log_precision) - anchor)
