from cython_kernels.density import Density
from cython_kernels.samplers.hamiltonian import Hamiltonian
from cython_kernels.samplers.metric import Metric

class Nuts(Hamiltonian):
    def __init__(self, density: Density, metric: Metric, step_size: float, max_depth: int) -> None: ...
