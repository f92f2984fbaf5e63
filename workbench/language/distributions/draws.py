"""The draws that take more than one call of a generator, to be fast or to be right at extreme parameters.

Each works with any generator. From NumPy's own, ordinary parameters give the draws of NumPy's methods.
"""

import numpy as np
from numpy.random import Generator

from cython_kernels.random.bulk import extremes
from workbench.language.distributions.generator import LARGEST_COUNT, FastGenerator, fast_generator
from workbench.language.folding import Array, Shape

# A gamma variate of this shape underflows once in 1e18 draws.
TINY_SHAPE = 0.06
# Past this, rounding spoils the tests by which NumPy accepts a Poisson or a binomial count.
HUGE_COUNT = 1e11


def branch(rng: Generator) -> Generator:
    """A stream of its own for one stage of a draw.

    How many random numbers a stage takes can depend on its arguments. On a branch that does not shift
    the later stages, so an element's draw never depends on the arguments of later elements. Subclasses,
    such as the fast generator, make no such promise, and drive every stage themselves.
    """
    return np.random.default_rng(rng.integers(2**63)) if type(rng) is Generator else rng


def _fast_if(is_extreme: bool, rng: Generator) -> Generator:
    if is_extreme and not isinstance(rng, FastGenerator):
        return fast_generator(int(rng.integers(2**63)))
    return rng


def is_tiny(shape: Array) -> bool:
    return extremes(shape)[0] < TINY_SHAPE


def as_counts(values: Array) -> Array:
    """Integers, unless one of them would not fit."""
    low, high = extremes(values)
    return np.asarray(values, np.int64 if low > -LARGEST_COUNT and high < LARGEST_COUNT else np.float64)


def normal(rng: Generator, shape: Shape, mu: Array, sigma: Array) -> Array:
    if isinstance(rng, FastGenerator) and extremes(sigma)[0] >= 0:
        return np.asarray(rng.normal(mu, sigma, shape))
    return mu + sigma * rng.standard_normal(shape)


def uniform(rng: Generator, shape: Shape, lower: Array, upper: Array) -> Array:
    least, most = extremes(width := upper - lower)
    if most == np.inf:
        return between(lower, upper, rng.random(shape))
    if isinstance(rng, FastGenerator) and least >= 0:
        return np.asarray(rng.uniform(lower, upper, shape))
    return np.asarray(lower + width * rng.random(shape))


def between(lower: Array, upper: Array, share: Array) -> Array:
    """In halves, since the whole width may overflow."""
    return 2 * (lower / 2 + (upper / 2 - lower / 2) * share)


def exponential(rng: Generator, shape: Shape, rate: Array) -> Array:
    if isinstance(rng, FastGenerator) and extremes(rate)[0] > 1e-300:
        return np.asarray(rng.exponential(1 / rate, shape))
    return rng.standard_exponential(shape) / rate


def log_gamma_variates(rng: Generator, shape: Shape, alpha: Array) -> Array:
    """The logs of standard gamma variates, which do not underflow as the variates do."""
    return np.log(branch(rng).standard_gamma(alpha + 1, shape)) - rng.standard_exponential(shape) / alpha


def gamma(rng: Generator, shape: Shape, alpha: Array, beta: Array) -> Array:
    if isinstance(rng, FastGenerator) and extremes(beta)[0] > 1e-300:
        return np.asarray(rng.gamma(alpha, 1 / beta, shape))
    if is_tiny(alpha):
        return np.exp(log_gamma_variates(rng, shape, alpha) - np.log(beta))
    return rng.standard_gamma(alpha, shape) / beta


def inverse_gamma(rng: Generator, shape: Shape, alpha: Array, beta: Array) -> Array:
    if is_tiny(alpha):
        return np.exp(np.log(beta) - log_gamma_variates(rng, shape, alpha))
    return beta / rng.standard_gamma(alpha, shape)


def chi(rng: Generator, shape: Shape, nu: Array) -> Array:
    if is_tiny(nu / 2):
        return np.asarray(np.exp((log_gamma_variates(rng, shape, nu / 2) + np.log(2)) / 2))
    return np.sqrt(rng.chisquare(nu, shape))


def student(rng: Generator, shape: Shape, nu: Array, sigma: Array) -> Array:
    """About 0."""
    if not is_tiny(nu / 2):
        return sigma * rng.standard_t(nu, shape)
    z = branch(rng).standard_normal(shape)
    spread = (np.log(nu) - np.log(2) - log_gamma_variates(rng, shape, nu / 2)) / 2
    return np.asarray(np.copysign(np.exp(np.log(sigma) + np.log(abs(z)) + spread), z))


def log_normal(rng: Generator, shape: Shape, mu: Array, sigma: Array) -> Array:
    if isinstance(rng, FastGenerator) and extremes(sigma)[0] >= 0:
        return np.asarray(rng.lognormal(mu, sigma, shape))
    logs = np.asarray(normal(rng, shape, mu, sigma))
    return np.exp(logs, out=logs)


def weibull(rng: Generator, shape: Shape, alpha: Array, beta: Array) -> Array:
    draws = rng.standard_exponential(shape)
    if is_tiny(alpha):
        return np.exp(np.log(beta) + np.log(draws) / alpha)
    draws **= 1 / alpha
    draws *= beta
    return draws


def pareto(rng: Generator, shape: Shape, alpha: Array, m: Array) -> Array:
    power = np.asarray(rng.standard_exponential(shape) / alpha)
    if is_tiny(alpha):
        return np.maximum(np.exp(np.log(m) + power), m)
    return np.multiply(np.exp(power, out=power), m, out=power)


def poisson(rng: Generator, shape: Shape, mu: Array) -> Array:
    largest = extremes(mu)[1]
    if largest == np.inf:
        return np.where(mu == np.inf, mu, poisson(rng, shape, np.where(mu == np.inf, 0, mu)))
    return _fast_if(largest > HUGE_COUNT, rng).poisson(mu, shape)


def binomial(rng: Generator, shape: Shape, n: Array, p: Array | float) -> Array:
    return _fast_if(extremes(n)[1] > HUGE_COUNT, rng).binomial(as_counts(n), p, shape)


def negative_binomial(rng: Generator, shape: Shape, mu: Array, alpha: Array) -> Array:
    return poisson(rng, shape, branch(rng).standard_gamma(alpha, shape) / alpha * mu)


def geometric(rng: Generator, shape: Shape, p: Array) -> Array:
    if isinstance(rng, FastGenerator) or extremes(p)[0] < 1 / HUGE_COUNT:
        return as_counts(np.floor(rng.standard_exponential(shape) / -np.log1p(-p)) + 1)
    return rng.geometric(p, shape)


def discrete_uniform(rng: Generator, shape: Shape, lower: Array, upper: Array) -> Array:
    low, high = as_counts(lower), as_counts(upper)
    if low.dtype == high.dtype == np.int64:
        return rng.integers(low, high, shape, endpoint=True)
    return np.floor(uniform(rng, shape, lower, upper))


def passed(edges: Array, levels: Array) -> Array:
    """How many of the increasing edges along the last axis are at or under each level."""
    if edges.size == edges.shape[-1]:
        return np.asarray(np.searchsorted(edges.ravel(), levels, side="right"))
    return np.asarray((edges <= levels[..., None]).sum(axis=-1))


def category(rng: Generator, shape: Shape, p: Array) -> Array:
    cumulative = np.cumsum(p, axis=-1)
    return passed(cumulative[..., :-1], np.asarray(rng.random(shape) * cumulative[..., -1]))


def multinomial(rng: Generator, shape: Shape, n: Array, p: Array) -> Array:
    is_wide = np.prod(shape[:-1]) < 1000 or not isinstance(rng, FastGenerator)
    if is_wide and extremes(n)[1] <= HUGE_COUNT:
        return rng.multinomial(n.astype(np.int64), p / p.sum(-1, keepdims=True), shape[:-1])
    left = as_counts(n)
    counts, onward = np.empty(shape, left.dtype), np.cumsum(p[..., ::-1], axis=-1)[..., ::-1]
    for k in range(shape[-1] - 1):
        # Of this outcome and the later ones it counts the rarer, whose probability is not rounded away.
        own, later = p[..., k], onward[..., k + 1]
        chance = np.nan_to_num(np.minimum(own, later) / onward[..., k])
        rarer = np.minimum(binomial(rng, shape[:-1], left, chance), left)
        counts[..., k] = np.where(own <= later, rarer, left - rarer)
        left = left - counts[..., k]
    counts[..., -1] = left
    return counts
