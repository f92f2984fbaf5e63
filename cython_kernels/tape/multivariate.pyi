import numpy as np
from numpy.typing import NDArray

BLOCK_ROWS: int
KERNELS: dict[str, int]

def weighted_moments(
    columns: NDArray[np.float64], weights: NDArray[np.float64], centre: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
