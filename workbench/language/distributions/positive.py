"""Distributions on the positive numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.language.distributions.real import (
    LOG_TWO,
    Tails,
    cauchy,
    cauchy_tails,
    normal,
    normal_tails,
    student,
    student_beyond,
)
from workbench.language.distributions.record import Distribution
from workbench.language.domains import POSITIVE, REAL
from workbench.language.identities import log, log_gamma, log_one_minus_exp, times
from workbench.language.nodes import Node, Operand, apply, exp

_positive = partial(Distribution, bounds=lambda *_: (0.0, None))


def from_survival(log_survival: Callable[..., Node]) -> Callable[..., Tails]:
    def tails(*arguments: Node) -> Tails:
        above = log_survival(*arguments)
        return log_one_minus_exp(above), above

    return tails


def _gamma(x: Node, alpha: Node, beta: Operand) -> Node:
    return times(alpha - 1, log(x)) - beta * x + (alpha * log(beta) - log_gamma(alpha))


def gamma_tails(x: Node, alpha: Operand, beta: Operand) -> Tails:
    return apply("log_gamma_below", alpha, beta * x), apply("log_gamma_above", alpha, beta * x)


def _inverse_gamma(x: Node, alpha: Node, beta: Node) -> Node:
    return -(alpha + 1) * log(x) - beta / x + (alpha * log(beta) - log_gamma(alpha))


def _weibull_hazard(x: Node, alpha: Node, beta: Node) -> Node:
    """The cumulative hazard."""
    return exp(alpha * (log(x) - log(beta)))


def _weibull(x: Node, alpha: Node, beta: Node) -> Node:
    return times(alpha - 1, log(x)) - _weibull_hazard(x, alpha, beta) + (log(alpha) - alpha * log(beta))


DISTRIBUTIONS = [
    _positive(
        "HalfNormal",
        {"sigma": POSITIVE},
        lambda x, sigma: normal(x, 0.0, sigma) + LOG_TWO,
        lambda rng, shape, sigma: sigma * abs(rng.standard_normal(shape)),
        tails=from_survival(lambda x, sigma: normal_tails(x, 0.0, sigma)[1] + LOG_TWO),
    ),
    _positive(
        "HalfCauchy",
        {"beta": POSITIVE},
        lambda x, beta: cauchy(x, 0.0, beta) + LOG_TWO,
        lambda rng, shape, beta: beta * abs(rng.standard_cauchy(shape)),
        tails=from_survival(lambda x, beta: cauchy_tails(x, 0.0, beta)[1] + LOG_TWO),
    ),
    _positive(
        "HalfStudentT",
        {"nu": POSITIVE, "sigma": POSITIVE},
        lambda x, nu, sigma: student(x, nu, 0.0, sigma) + LOG_TWO,
        lambda rng, shape, nu, sigma: sigma * abs(rng.standard_t(nu, shape)),
        tails=from_survival(lambda x, nu, sigma: student_beyond(x / sigma, nu)),
    ),
    _positive(
        "LogNormal",
        {"mu": REAL, "sigma": POSITIVE},
        lambda x, mu, sigma: normal(log(x), mu, sigma) - log(x),
        lambda rng, shape, mu, sigma: np.exp(mu + sigma * rng.standard_normal(shape)),
        tails=lambda x, mu, sigma: normal_tails(log(x), mu, sigma),
        is_open=True,
    ),
    _positive(
        "Exponential",
        {"lam": POSITIVE},
        lambda x, lam: log(lam) - lam * x,
        lambda rng, shape, lam: rng.standard_exponential(shape) / lam,
        tails=from_survival(lambda x, lam: -lam * x),
    ),
    _positive(
        "Gamma",
        {"alpha": POSITIVE, "beta": POSITIVE},
        _gamma,
        lambda rng, shape, alpha, beta: rng.standard_gamma(alpha, shape) / beta,
        tails=gamma_tails,
        is_open=True,
    ),
    _positive(
        "InverseGamma",
        {"alpha": POSITIVE, "beta": POSITIVE},
        _inverse_gamma,
        lambda rng, shape, alpha, beta: beta / rng.standard_gamma(alpha, shape),
        tails=lambda x, alpha, beta: gamma_tails(1 / x, alpha, beta)[::-1],
        is_open=True,
    ),
    _positive(
        "Weibull",
        {"alpha": POSITIVE, "beta": POSITIVE},
        _weibull,
        lambda rng, shape, alpha, beta: beta * rng.standard_exponential(shape) ** (1 / alpha),
        tails=from_survival(lambda x, alpha, beta: -_weibull_hazard(x, alpha, beta)),
        is_open=True,
    ),
    Distribution(
        "Pareto",
        {"alpha": POSITIVE, "m": POSITIVE},
        lambda x, alpha, m: log(alpha) + alpha * log(m) - (alpha + 1) * log(x),
        lambda rng, shape, alpha, m: m * np.exp(rng.standard_exponential(shape) / alpha),
        bounds=lambda alpha, m: (m, None),
        tails=from_survival(lambda x, alpha, m: alpha * (log(m) - log(x))),
    ),
    _positive(
        "Rayleigh",
        {"sigma": POSITIVE},
        lambda x, sigma: apply("normal", x, 0.0, 1 / sigma) + log(x) - 2 * log(sigma),
        lambda rng, shape, sigma: sigma * np.sqrt(2 * rng.standard_exponential(shape)),
        tails=from_survival(lambda x, sigma: apply("normal", x, 0.0, 1 / sigma)),
        is_open=True,
    ),
    _positive(
        "ChiSquared",
        {"nu": POSITIVE},
        lambda x, nu: _gamma(x, 0.5 * nu, 0.5),
        lambda rng, shape, nu: rng.chisquare(nu, shape),
        tails=lambda x, nu: gamma_tails(x, 0.5 * nu, 0.5),
        is_open=True,
    ),
]
