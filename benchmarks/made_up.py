"""Made-up data from regressions, Gaussian mixtures and hidden Markov models, the same in every run."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

SEED = 0
REDRAWING = 0.2  # the chance that a step of a chain draws its state afresh
CORRELATION = 0.3  # of any two predictors


def predictors(random: Generator, rows: int, columns: int) -> NDArray[np.float64]:
    """Each column is standard Normal."""
    shared = np.sqrt(CORRELATION) * random.normal(size=(rows, 1))
    return random.normal(shared, np.sqrt(1 - CORRELATION), (rows, columns))


def linear_rows(random: Generator, rows: int, columns: int) -> dict[str, Any]:
    x = predictors(random, rows, columns)
    return {"N": rows, "K": columns, "X": x, "y": random.normal(1 + x @ np.linspace(-1, 1, columns))}


def logistic_rows(random: Generator, rows: int, columns: int) -> dict[str, Any]:
    x = predictors(random, rows, columns)
    y = random.binomial(1, expit(-0.5 + x @ np.linspace(-0.5, 0.8, columns)))
    return {"N": rows, "K": columns, "X": x, "y": y}


def mixture_rows(count: int, centres: NDArray[np.float64]) -> NDArray[np.float64]:
    """`centres` is (component, dimension). Weights are equal, and each covariance is random, with mean I."""
    random = np.random.default_rng(SEED)
    components, dimensions = centres.shape
    labels = random.integers(components, size=count)
    rows = np.empty((count, dimensions))
    for label, centre in enumerate(centres):
        root = random.normal(size=(dimensions, 4 * dimensions)) / np.sqrt(4 * dimensions)
        members = labels == label
        rows[members] = random.multivariate_normal(centre, root @ root.T, members.sum(), method="cholesky")
    return rows


def chain_series(length: int, means: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each state emits its mean, with standard Normal noise."""
    random = np.random.default_rng(SEED)
    spells = np.cumsum(random.random(length) < REDRAWING)
    states = random.integers(len(means), size=length + 1)[spells]
    return random.normal(means[states])
