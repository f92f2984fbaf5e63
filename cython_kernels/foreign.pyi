from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cython_kernels.tape.tape import Tape

class Foreign(Tape):
    def __init__(
        self,
        size: int,
        output_size: int,
        function: Callable[[NDArray[np.float64], NDArray[np.float64]], None],
        address: int = 0,
        tail: NDArray[np.float64] = ...,
    ) -> None: ...

class Bounded(Tape):
    def __init__(
        self,
        inner: Foreign,
        values: Tape,
        total: Tape,
        jacobian: Tape,
        lower: NDArray[np.float64],
        upper: NDArray[np.float64],
    ) -> None: ...
