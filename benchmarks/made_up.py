"""Made-up data from Gaussian mixtures and hidden Markov models, the same in every run."""

import numpy as np
from numpy.typing import NDArray

SEED = 0
REDRAWING = 0.2  # the chance that a step of a chain draws its state afresh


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
