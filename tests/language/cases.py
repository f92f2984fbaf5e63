"""For each distribution: some arguments, its twin in SciPy, and points at which to compare them."""

from dataclasses import dataclass
from math import log, pi

import numpy as np
from scipy import special, stats

from tests.language.oracles import spelled
from workbench.language.distributions import DISTRIBUTIONS


class Folded:
    """The absolute value of a symmetric SciPy distribution."""

    def __init__(self, whole):
        self.logpdf = lambda x: whole.logpdf(x) + log(2)
        self.sf = lambda x: 2 * whole.sf(x)
        self.cdf = lambda x: 1 - self.sf(x)


def table(p):
    return stats.rv_discrete(values=(np.arange(len(p)), p))


@dataclass
class Case:
    """`xs` increase, and are typical. `far` are in the tails. `deep` is an interval in the upper tail."""

    arguments: dict
    oracle: object
    xs: list
    far: tuple = ()
    deep: tuple = ()

    def density(self, x, **changed):
        frozen = self.oracle(**(self.arguments | changed))
        return (frozen.logpmf if hasattr(frozen, "logpmf") else frozen.logpdf)(x)


REALS, POSITIVES = [-1.2, 0.4, 1.1, 2.9], [0.3, 0.9, 1.6, 3.1]
SCALAR = {
    "Normal": Case(
        {"mu": 0.7, "sigma": 1.9}, lambda mu, sigma: stats.norm(mu, sigma), REALS, (-1e8, 900), (40, 41)
    ),
    "StudentT": Case(
        {"nu": 3.5, "mu": 0.7, "sigma": 1.9},
        lambda nu, mu, sigma: stats.t(nu, mu, sigma),
        REALS,
        (-1e30, 1e9),
        (1e4, 2e4),
    ),
    "Cauchy": Case(
        {"alpha": 0.7, "beta": 1.9},
        lambda alpha, beta: stats.cauchy(alpha, beta),
        REALS,
        (-1e100, 1e9),
        (1e9, 2e9),
    ),
    "Laplace": Case(
        {"mu": 0.7, "b": 1.9}, lambda mu, b: stats.laplace(mu, b), REALS, (-900, 900), (300, 302)
    ),
    "Logistic": Case(
        {"mu": 0.7, "s": 1.9}, lambda mu, s: stats.logistic(mu, s), REALS, (-1e4, 1e4), (300, 302)
    ),
    "HalfNormal": Case({"sigma": 1.9}, lambda sigma: stats.halfnorm(0, sigma), POSITIVES, (0, 1e5), (40, 41)),
    "HalfCauchy": Case(
        {"beta": 1.9}, lambda beta: stats.halfcauchy(0, beta), POSITIVES, (0, 1e50), (1e6, 2e6)
    ),
    "HalfStudentT": Case(
        {"nu": 3.5, "sigma": 1.9},
        lambda nu, sigma: Folded(stats.t(nu, 0, sigma)),
        POSITIVES,
        (0, 1e30),
        (1e4, 2e4),
    ),
    "LogNormal": Case(
        {"mu": 0.2, "sigma": 0.8},
        lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(mu)),
        POSITIVES,
        (1e-100, 1e100),
        (1e6, 2e6),
    ),
    "Exponential": Case({"lam": 0.6}, lambda lam: stats.expon(0, 1 / lam), POSITIVES, (0, 1e6), (500, 502)),
    "Gamma": Case(
        {"alpha": 2.5, "beta": 1.4},
        lambda alpha, beta: stats.gamma(alpha, 0, 1 / beta),
        POSITIVES,
        (1e-200, 1e6),
        (200, 201),
    ),
    "InverseGamma": Case(
        {"alpha": 2.5, "beta": 1.4},
        lambda alpha, beta: stats.invgamma(alpha, 0, beta),
        POSITIVES,
        (1e-6, 1e100),
        (1e6, 2e6),
    ),
    "Weibull": Case(
        {"alpha": 1.7, "beta": 1.4},
        lambda alpha, beta: stats.weibull_min(alpha, 0, beta),
        POSITIVES,
        (1e-100, 1e4),
        (30, 30.2),
    ),
    "Pareto": Case(
        {"alpha": 1.2, "m": 0.25},
        lambda alpha, m: stats.pareto(alpha, 0, m),
        POSITIVES,
        (0.25, 1e50),
        (1e9, 2e9),
    ),
    "Rayleigh": Case(
        {"sigma": 1.4}, lambda sigma: stats.rayleigh(0, sigma), POSITIVES, (1e-100, 1e4), (30, 30.2)
    ),
    "ChiSquared": Case({"nu": 2.7}, lambda nu: stats.chi2(nu), POSITIVES, (1e-100, 1e5), (400, 402)),
    "Uniform": Case(
        {"lower": -2.0, "upper": 3.5},
        lambda lower, upper: stats.uniform(lower, upper - lower),
        REALS,
        (-2, 3.5),
    ),
    "Beta": Case(
        {"alpha": 2.5, "beta": 0.8},
        lambda alpha, beta: stats.beta(alpha, beta),
        [0.1, 0.4, 0.6, 0.9],
        (1e-200, 1 - 1e-15),
        (1 - 2e-6, 1 - 1e-6),
    ),
    "Bernoulli": Case({"p": 0.3}, lambda p: stats.bernoulli(p), [0, 0, 1, 1]),
    "Binomial": Case({"n": 40, "p": 0.15}, lambda n, p: stats.binom(n, p), [3, 5, 6, 9], (0, 40), (33, 35)),
    "Categorical": Case({"p": [0.1, 0.2, 0.3, 0.15, 0.25]}, table, [1, 2, 2, 3], (0, 4)),
    "BetaBinomial": Case(
        {"n": 12, "alpha": 1.5, "beta": 2.5},
        lambda n, alpha, beta: stats.betabinom(n, alpha, beta),
        [2, 4, 5, 8],
        (0, 12),
        (10, 11),
    ),
    "Poisson": Case({"mu": 3.7}, lambda mu: stats.poisson(mu), [1, 3, 4, 7], (0, 10**6), (70, 72)),
    "NegativeBinomial": Case(
        {"mu": 3.7, "alpha": 2.2},
        lambda mu, alpha: stats.nbinom(alpha, alpha / (mu + alpha)),
        [1, 3, 4, 7],
        (0, 10**6),
        (300, 303),
    ),
    "Geometric": Case({"p": 0.3}, lambda p: stats.geom(p), [2, 3, 4, 7], (1, 10**6), (300, 303)),
    "DiscreteUniform": Case(
        {"lower": -2, "upper": 6},
        lambda lower, upper: stats.randint(lower, upper + 1),
        [-1, 0, 3, 5],
        (-2, 6),
    ),
    "OrderedLogistic": Case(
        {"eta": 0.4, "cutpoints": [-1.5, -0.2, 0.6, 2.0]},
        lambda eta, cutpoints: table(np.diff([0, *special.expit(np.array(cutpoints) - eta), 1])),
        [1, 2, 2, 3],
        (0, 4),
    ),
}

COV = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.7]])
SIGMA = np.sqrt(np.diag(COV))
FACTOR = np.linalg.cholesky(COV / np.outer(SIGMA, SIGMA))
P = np.array([[0.7, 0.2, 0.1], [0.3, 0.3, 0.4], [0.05, 0.15, 0.8]])


class Lkj:
    """Row i, from 0, of the factor is independent of the others, with a spherical density."""

    def __init__(self, n, eta):
        self.rows = [(i, eta + (n - 1 - i) / 2) for i in range(1, n)]

    def logpdf(self, factor):
        total = 0
        for i, shape in self.rows:
            square = np.sum(np.asarray(factor)[i, :i] ** 2)
            area = pi ** (i / 2) / special.gamma(i / 2) * square ** (i / 2 - 1)
            total += stats.beta(i / 2, shape).logpdf(square) - log(area)
        return total


class Chain:
    def __init__(self, P, init):
        self.logpmf = lambda z: log(init[z[0]]) + np.log(np.asarray(P)[z[:-1], z[1:]]).sum()


JOINT = {
    "Dirichlet": Case(
        {"a": [0.8, 2.0, 3.5]}, lambda a: stats.dirichlet(a), [[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]]
    ),
    "Multinomial": Case({"n": 9, "p": [0.2, 0.3, 0.5]}, stats.multinomial, [[2, 3, 4], [0, 9, 0]]),
    "MvNormal": Case(
        {"mu": [0.5, -1.0, 2.0], "cov": COV},
        lambda mu, cov: stats.multivariate_normal(mu, cov),
        [[0.1, 0.2, 0.3], [-2, 1, 4]],
    ),
    "InverseWishart": Case(
        {"nu": 9.5, "scale": COV}, lambda nu, scale: stats.invwishart(nu, scale), [P @ P.T, COV / 3]
    ),
    "LKJCholesky": Case(
        {"n": 3, "eta": 1.7},
        Lkj,
        [FACTOR, np.linalg.cholesky(np.corrcoef(P @ P.T + np.eye(3), COV)[:3, :3] / 2 + np.eye(3) / 2)],
    ),
    "MarkovChain": Case({"P": P, "init": [0.5, 0.2, 0.3]}, Chain, [[0, 0, 1, 2, 2, 0], [2, 1, 1, 0, 2, 2]]),
}
CASES = SCALAR | JOINT
CONTINUOUS = [name for name in CASES if not DISTRIBUTIONS[name].is_discrete]
TRUNCATED = [name for name in SCALAR if "lower" not in SCALAR[name].arguments and name != "Bernoulli"]
# Arguments that need a prior on their own space, and not `Flat`.
SPACES = {
    ("Categorical", "p"): "Dirichlet(ones(5))",
    ("Multinomial", "p"): "Dirichlet(ones(3))",
    ("MvNormal", "cov"): "InverseWishart(4, eye(3))",
    ("InverseWishart", "scale"): "InverseWishart(4, eye(3))",
    ("MarkovChain", "P"): "Dirichlet(ones((3, 3)))",
    ("MarkovChain", "init"): "Dirichlet(ones(3))",
}


def call(name, options=""):
    return f"{name}({', '.join(f'{k}={spelled(v)}' for k, v in CASES[name].arguments.items())}{options})"


def with_variables(name, options="", head="y"):
    """Priors for every argument that may be a parameter, the statement that uses them, and their values."""
    arguments = CASES[name].arguments
    free = {k: v for k, v in arguments.items() if not isinstance(v, int)}
    priors = [
        f"{k}_ ~ {SPACES[name, k]}" if (name, k) in SPACES else f"{k}_ ~ Flat(lower=-9 * ones({np.shape(v)}))"
        for k, v in free.items()
    ]
    given = ", ".join(f"{k}={k}_" if k in free else f"{k}={v}" for k, v in arguments.items())
    return "\n".join(priors), f"\n{head} ~ {name}({given}{options})", {f"{k}_": v for k, v in free.items()}


def log_mass(name, lower, upper):
    frozen = SCALAR[name].oracle(**SCALAR[name].arguments)
    if DISTRIBUTIONS[name].is_discrete:
        return special.logsumexp(frozen.logpmf(np.arange(max(lower, -9), min(upper, 2000) + 1)))
    is_high = frozen.cdf(max(lower, 0) if isinstance(frozen, Folded) else lower) > 0.5
    if isinstance(frozen, Folded) or is_high:
        return log(min(frozen.sf(lower), 1) - frozen.sf(upper))
    return log(frozen.cdf(upper) - frozen.cdf(lower))


def bounds_of(name, side):
    first, *_, last = SCALAR[name].xs
    pad = 0 if DISTRIBUTIONS[name].is_discrete else 0.02
    return {key: at for key, at in (("lower", first - pad), ("upper", last + pad)) if side in (key, "both")}
