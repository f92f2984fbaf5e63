import numpy as np
from numpy.typing import NDArray

from cython_kernels.density import Density
from cython_kernels.samplers.transition import Adaptation, Transition

class IntegerWalk(Transition):
    def __init__(self, density: Density, lows: NDArray[np.float64], counts: NDArray[np.float64]) -> None: ...

class IntegerWalkAdaptation(Adaptation):
    def __init__(self, walk: IntegerWalk) -> None: ...
