"""Two ways to compute h[0] = terms[0] and h[t] = terms[t] + decay * h[t - 1], for PyMC."""

from collections.abc import Callable
from typing import Any

import pytensor
import pytensor.tensor as pt

type Recurrence = Callable[[Any, Any, int], Any]


def scan(decay: Any, terms: Any, length: int) -> Any:
    later = pytensor.scan(
        lambda term, previous, decay: term + decay * previous,
        sequences=terms[1:],
        outputs_info=terms[0],
        non_sequences=decay,
        n_steps=length - 1,
        return_updates=False,
    )
    return pt.concatenate([terms[:1], later])


def doubling(decay: Any, terms: Any, length: int) -> Any:
    """A prefix scan: log2(length) vector steps, each doubling the lags that are summed."""
    for step in range((length - 1).bit_length()):
        lag = 2**step
        terms = terms[lag:].inc(decay * terms[:-lag])
        decay = decay**2
    return terms
