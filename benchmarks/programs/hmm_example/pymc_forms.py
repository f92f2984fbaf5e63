from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions import transforms


def _scan(log_odds: Any, leave: Any, stay: Any, length: int) -> Any:
    """The scaled forward pass. The filter is one number: the chance that the next state is the second."""
    ratio = pt.exp(log_odds)

    def step(ratio: Any, second: Any, leave: Any, stay: Any) -> Any:
        return leave + (stay - leave) * second * ratio / (1 - second + second * ratio)

    start = pt.constant(0.5, dtype="float64")
    later = pytensor.scan(step, ratio[:-1], start, [leave, stay], n_steps=length - 1, return_updates=False)
    second = pt.concatenate([start[None], later])
    return pt.log(1 - second + second * ratio).sum()


def _halving(log_odds: Any, leave: Any, stay: Any, length: int) -> Any:
    """The product of the steps' matrices, by multiplying neighbours: log2(length) vector steps.

    Each step's emissions sum to 1, which is scaling enough for a series this short. Padding at the end with
    steps that observe nothing leaves the likelihood as it is.
    """
    levels = (length - 1).bit_length()
    padding = np.ones(2**levels - length)
    high = pt.sigmoid(log_odds)
    low, high = pt.concatenate([1 - high, padding]), pt.concatenate([high, padding])
    a, b, c, d = low * (1 - leave), low * leave, high * (1 - stay), high * stay
    for _ in range(levels):
        (a, b, c, d), (e, f, g, h) = ([entry[side::2] for entry in (a, b, c, d)] for side in (0, 1))
        a, b, c, d = a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h
    return pt.log(a + b + c + d).sum() + pt.softplus(log_odds).sum()


def _chain(forward: Callable[[Any, Any, Any, int], Any], data: dict[str, Any]) -> None:
    """`forward` gives the log likelihood, less that of a series that is always in the first state."""
    y = data["y"]
    leave, stay = pm.Uniform("leave", 0, 1), pm.Uniform("stay", 0, 1)
    pm.Deterministic("theta1", pt.stack([1 - leave, leave]))
    pm.Deterministic("theta2", pt.stack([1 - stay, stay]))
    increasing = transforms.Ordered(positive=True)
    mu = pm.Normal("mu", [3, 10], 1, transform=increasing)
    log_odds = (mu[1] - mu[0]) * (y - 0.5 * (mu[0] + mu[1]))
    pm.Potential("likelihood", forward(log_odds, leave, stay, len(y)) - 0.5 * ((y - mu[0]) ** 2).sum())


FORMS = {"halving": partial(_chain, _halving), "direct": partial(_chain, _scan)}
