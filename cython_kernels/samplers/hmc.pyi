from cython_kernels.density import Density
from cython_kernels.samplers.hamiltonian import Hamiltonian
from cython_kernels.samplers.metric import Metric

class Hmc(Hamiltonian):
    def __init__(
        self, density: Density, metric: Metric, step_size: float, steps: int, jitter: float
    ) -> None: ...
    @property
    def duration(self) -> float: ...
