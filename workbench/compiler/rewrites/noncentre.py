"""A hierarchical effect is centred only as far as its data warrants.

An effect x with location mu and scale sigma is sampled as

    u = c mu + (x - mu) (sigma0 / sigma)^(1 - c).

With c = 1 that is x itself, and with c = 0 it is the non-centred form. The best c is the share of
the effect's precision that comes from the data (Papaspiliopoulos, Roberts and Skold 2003), so each
element has its own. sigma0 is a typical scale, which makes the form free of units.
"""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.compiler.transforms import Constrained, Transform
from workbench.language.arrays import broadcast_to
from workbench.language.folding import Array, Shape
from workbench.language.identities import log
from workbench.language.laws import Law
from workbench.language.nodes import Node, constant, exp

# Each has the location and the scale as its last two parameters, on the scale of this link.
_LINKS: dict[str, tuple[Callable[[Node], Node], Callable[[Node], Constrained]]] = {
    "Normal": (lambda x: x, lambda x: (x, [])),
    "LogNormal": (log, lambda x: (exp(x), [x])),
}


@dataclass(frozen=True)
class Centring:
    """c and log(sigma0) for each element."""

    weights: Array
    log_scale: Array


def is_hierarchical(law: Law) -> bool:
    is_plain = law.distribution.name in _LINKS and not law.is_truncated and not law.is_ordered
    return is_plain and not law.arguments[-1].is_constant


def partly_centred(law: Law, shape: Shape, centring: Centring) -> Transform:
    link, inverse_link = _LINKS[law.distribution.name]
    mu, sigma = law.arguments[-2:]
    weights = centring.weights
    log_stretch = (log(sigma) - constant(centring.log_scale)) * constant(1 - weights)
    anchor = constant(0.0) if mu.equals(0) or not weights.any() else mu * constant(weights)

    def constrain(u: Node) -> Constrained:
        x, jacobian = inverse_link(mu + exp(log_stretch) * (u - anchor))
        return x, [*jacobian, broadcast_to(log_stretch, shape)]

    return Transform(shape, constrain, lambda x: anchor + (link(x) - mu) * exp(-log_stretch))
