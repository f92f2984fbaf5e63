from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from cython_kernels.density import Density
from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.transition import Transition

class Noise(IntEnum):
    NORMAL = 0
    UNIFORM = 1
    CAUCHY = 2

class RandomWalk(Transition):
    def __init__(
        self, density: Density, metric: Metric, scale: float, noise: Noise, is_coordinatewise: bool
    ) -> None: ...
    @property
    def metric(self) -> Metric: ...
    @property
    def scale(self) -> float: ...

class Independence(Transition):
    def __init__(
        self, density: Density, supply: Callable[[], NDArray[np.float64]], log_proposal: float
    ) -> None: ...
