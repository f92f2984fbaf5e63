from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def _log_sum_exp(y: Any, weights: Any, mu: Any, sigma: Any) -> Any:
    return pt.logaddexp(
        *(pt.log(weights[k] / sigma[k]) - 0.5 * ((y - mu[k]) / sigma[k]) ** 2 for k in (0, 1))
    )


def _log_odds(y: Any, weights: Any, mu: Any, sigma: Any) -> Any:
    """The first component is summed from the data's moments, which leaves one softplus for each row."""
    precision = sigma**-2
    quadratics = [pt.log(weights / sigma) - 0.5 * mu**2 * precision, mu * precision, -0.5 * precision]
    first = sum(term[0] * np.sum(y**power) for power, term in enumerate(quadratics))
    level, slope, curve = (term[1] - term[0] for term in quadratics)
    return first + pt.softplus(level + y * (slope + y * curve)).sum()


def _mixture(likelihood: Callable[[Any, Any, Any, Any], Any], data: dict[str, Any]) -> None:
    mu = pm.Normal("mu", 0, 2, shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1])
    sigma = pm.HalfNormal("sigma", 2, shape=2)
    theta = pm.Beta("theta", 5, 5)
    pm.Potential("likelihood", likelihood(data["y"], pt.stack([theta, 1 - theta]), mu, sigma))


FORMS = {"log_odds": partial(_mixture, _log_odds), "direct": partial(_mixture, _log_sum_exp)}
