import numpy as np
from numpy.typing import NDArray

class Density:
    @property
    def size(self) -> int: ...
    @property
    def evaluations(self) -> int: ...
    def evaluate(
        self, positions: NDArray[np.float64], with_gradient: bool = True
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
