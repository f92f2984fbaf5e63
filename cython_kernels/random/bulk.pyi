from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

def extremes(values: ArrayLike) -> tuple[float, float]: ...
def is_within(values: ArrayLike, low: float, high: float) -> bool: ...
def fill(
    generator: np.random.BitGenerator,
    name: str,
    out: NDArray[Any],
    a: ArrayLike,
    b: ArrayLike,
    shift: ArrayLike,
    scale: ArrayLike,
    is_log: bool = False,
) -> None: ...
