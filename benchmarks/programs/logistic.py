"""A Bernoulli likelihood for PyMC, with one softplus a row: cheaper than `Bernoulli(logit_p=...)`."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray


def observe_logits(logits: Any, outcomes: NDArray[Any]) -> None:
    pm.Potential("likelihood", -pt.softplus((1.0 - 2.0 * outcomes) * logits))
