"""A hierarchical effect is centred only as far as its data warrants, at whatever value its scale takes.

Let an effect x have location mu and scale sigma, and let its data's log likelihood be about
b x - P x^2 / 2. Given sigma, the standard value z = (x - mu) / sigma then has precision 1 + P sigma^2, and

    z = sigma (b - P mu) / (1 + P sigma^2) + u / sqrt(1 + P sigma^2)

makes u a standard normal at every sigma (Kleppe 2019), so that there is no funnel either way. With P and
b at 0 that is the non-centred form. An infinite P stands for the centred form, u = x. In a correlated
vector, mu and sigma are an element's given those before it.

If the data sees x only as k (x - c), for a multiplier k that depends on other parameters, then all of this
holds of that product, whose location is k (mu - c) and whose scale is k sigma. Where another parameter
is added to x first, no k can pin x down more closely than that parameter is known. A u that went on
following k would run far out whenever k is large, and chains would linger there. So k is then levelled off
below a ceiling K, to k / sqrt(1 + k^2 / K^2).
"""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.rewrites.hierarchies import LONGEST_VECTOR, Hierarchy, free_law
from workbench.compiler.rewrites.products import compact
from workbench.compiler.rewrites.walks import ONE, ConditionalWalk, prior_mean
from workbench.compiler.transforms import Constrained, Transform, transform_for
from workbench.language import arrays
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.distributions.joint import RANDOM_WALK, ZERO_SUM_NORMAL
from workbench.language.distributions.record import Distribution
from workbench.language.folding import Array, Shape
from workbench.language.identities import interval, log
from workbench.language.laws import Law
from workbench.language.nodes import Node, apply, constant, exp


@dataclass(frozen=True)
class Centring:
    """P and b for each element. If one of a vector's slots has an infinite P, it does in all vectors.

    With `origins`, which are c, it follows the effect's multiplier, up to any `ceilings`.
    """

    precisions: Array
    pulls: Array
    origins: Array | None = None
    ceilings: Array | None = None


def levelled(k: Node, ceilings: Array | None) -> Node:
    return k if ceilings is None else k / apply("sqrt", k * k * ceilings.ravel() ** -2 + 1)


def from_standard(law: Law, z: Node) -> Node:
    """From standard values of its shape, a variable of a location-scale law or a joint Normal one."""
    location, scale = law.arguments[-2:]
    if law.distribution is ZERO_SUM_NORMAL:
        return arrays.unsqueeze(scale) * (z - arrays.unsqueeze(arrays.reduce("sum", z)) / z.shape[-1])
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


def _standardisation(mu: Node, sigma: Node, precisions: Array, pulls: Array) -> tuple[Node, Node, Node]:
    """The anchor and width for which z = (anchor + u) * width, and log |width|."""
    if not precisions.any():
        return constant(0.0), constant(1.0), constant(0.0)
    if np.isinf(precisions).any():
        log_sigma = log(sigma if interval(sigma)[0] >= 0 else apply("abs", sigma))
        return constant(0.0) if mu.equals(0) else -mu, constant(1.0) / sigma, log_sigma * -np.ones(len(pulls))
    precision = sigma * sigma * precisions + 1
    width = constant(1.0) / apply("sqrt", precision)
    pull = sigma * pulls if mu.equals(0) else sigma * pulls - sigma * mu * precisions
    return pull * width, width, log(precision) * -0.5


def _as_walk(law: Law, shape: Shape, hierarchy: Hierarchy, centring: Centring) -> Transform:
    """For a walk itself, or for the shocks of a series. P and b are then the data's on the series."""
    data = constant(centring.precisions.reshape(shape)), constant(centring.pulls.reshape(shape))
    gain, spread = hierarchy.gain, law.arguments[-1]
    if gain is None:
        mean = prior_mean(law)
        return ConditionalWalk(mean, spread, ONE, *data).transform(lambda x, _: x + mean, lambda x: x - mean)
    mean, sigma = _column(hierarchy.location, 0), _column(hierarchy.factor, 0, 0)
    walk = ConditionalWalk(mean, sigma, gain, *data)
    return walk.transform(lambda _, z: z * spread, lambda shocks: arrays.scan(gain, shocks / spread * sigma))


def partly_centred(law: Law, shape: Shape, hierarchy: Hierarchy, centring: Centring) -> Transform:
    """In place of a Jacobian it gives the prior density of u, which cannot cancel when sigma is tiny."""
    if law.distribution is RANDOM_WALK or hierarchy.gain:
        return _as_walk(law, shape, hierarchy, centring)
    if law.distribution is ZERO_SUM_NORMAL:
        plane = transform_for(law, shape)
        return partly_centred(free_law(law), plane.shape, hierarchy, centring).then(plane)
    name, cells = law.distribution.name, hierarchy.cells
    family: Distribution = DISTRIBUTIONS["Normal" if name in ("LogNormal", "MvNormal") else name]
    link, inverse_link = (log, exp) if name == "LogNormal" else (lambda x: x, lambda x: x)
    precisions, pulls = centring.precisions.ravel()[cells], centring.pulls.ravel()[cells]
    back = np.argsort(cells.T, axis=None).reshape(shape)

    def prior(z: Node) -> Node:
        return family.log_density(z, *law.arguments[:-2], constant(0.0), constant(1.0))

    def conditional(slot: int, earlier: list[Node]) -> tuple[Node, Node, Node, Node, Node]:
        mu, sigma = _column(hierarchy.location, slot), _column(hierarchy.factor, slot, slot)
        for before, z in enumerate(earlier):
            mu = mu + _column(hierarchy.factor, slot, before) * z
        seen = mu, sigma
        if centring.origins is not None and hierarchy.multiplier:
            k = levelled(hierarchy.multiplier, centring.ceilings)
            seen = k * (mu - centring.origins.ravel()), k * sigma
        return mu, sigma, *_standardisation(*seen, precisions[:, slot], pulls[:, slot])

    def constrain(u: Node) -> Constrained:
        standard: list[Node] = []
        effects, log_widths = [], []
        for slot, places in enumerate(cells.T):
            mu, sigma, anchor, width, log_width = conditional(slot, standard)
            standard.append((anchor + arrays.take(u, places)) * width)
            effects.append(inverse_link(mu + sigma * standard[-1]))
            log_widths.append(log_width)
        z = arrays.take(arrays.join(standard), back)
        priors = [prior(z)] if law.arguments[:-2] else list(map(prior, standard))
        return z if hierarchy.is_standard else arrays.take(arrays.join(effects), back), priors + log_widths

    def unconstrain(x: Node) -> Node:
        standard: list[Node] = []
        pieces = []
        for slot, places in enumerate(cells.T):
            mu, sigma, anchor, width, _ = conditional(slot, standard)
            own = arrays.take(x, places)
            standard.append(own if hierarchy.is_standard else (link(own) - mu) / sigma)
            pieces.append(standard[-1] / width - anchor)
        return arrays.take(arrays.join(pieces), back)

    if hierarchy.length > LONGEST_VECTOR:
        mu, factor = law.arguments
        return Transform(
            shape, lambda u: (from_standard(law, u), [prior(u)]), lambda x: arrays.solve(factor, x - mu)
        )
    return Transform(shape, constrain, unconstrain)
