"""Ranks on the scale of a standard normal."""

import numpy as np

from workbench.results.blocks import Array


def normal_scores(ranks: Array, count: int) -> Array:
    """Blom's, of ranks from 1 to `count`. Ties share their mean rank."""
    from scipy.special import ndtri

    return np.asarray(ndtri((ranks - 3 / 8) / (count + 1 / 4)))
