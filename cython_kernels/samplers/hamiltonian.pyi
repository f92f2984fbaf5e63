import numpy as np
from numpy.typing import NDArray

from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.transition import Transition

class Hamiltonian(Transition):
    @property
    def metric(self) -> Metric: ...
    @property
    def step_size(self) -> float: ...
    def integrate(
        self, position: NDArray[np.float64], momentum: NDArray[np.float64], steps: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], float]: ...
