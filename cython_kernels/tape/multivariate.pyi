from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

BLOCK_ROWS: int
KERNELS: dict[str, int]

def weighted_moments(
    tables: list[NDArray[np.float64]], weightings: Iterable[NDArray[np.float64]]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
