from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt


def _scan(decay: Any, terms: Any, length: int) -> Any:
    later = pytensor.scan(
        lambda term, previous, decay: term + decay * previous,
        sequences=terms[1:],
        outputs_info=terms[0],
        non_sequences=decay,
        n_steps=length - 1,
        return_updates=False,
    )
    return pt.concatenate([terms[:1], later])


def _doubling(decay: Any, terms: Any, length: int) -> Any:
    """A prefix scan: log2(length) vector steps, each doubling the lags that are summed."""
    for step in range((length - 1).bit_length()):
        lag = 2**step
        terms = terms[lag:].inc(decay * terms[:-lag])
        decay = decay**2
    return terms


def _garch(recurrence: Callable[[Any, Any, int], Any], data: dict[str, Any]) -> None:
    y = data["y"]
    mu = pm.Flat("mu")
    alpha0 = pm.HalfFlat("alpha0")
    alpha1 = pm.Uniform("alpha1", 0, 1)
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    pm.Potential("flat_beta1", pt.log1p(-alpha1))  # cancels the Uniform's normalising constant
    terms = pt.concatenate([np.array([data["sigma1"] ** 2]), alpha0 + alpha1 * (y[:-1] - mu) ** 2])
    variance = recurrence(beta1, terms, len(y))
    pm.Potential("likelihood", -0.5 * (pt.log(variance) + (y - mu) ** 2 / variance))


FORMS = {"direct": partial(_garch, _scan), "doubling": partial(_garch, _doubling)}
