from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cython_kernels.density import Density

def ascend(
    density: Density, positions: NDArray[np.float64], iterations: int, held: Iterable[int] = ()
) -> NDArray[np.float64]: ...
