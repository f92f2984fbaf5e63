from cython_kernels.density import Density
from cython_kernels.samplers.fisher import FisherFit

class Laplace:
    def __init__(self, density: Density, fisher: FisherFit, is_dense: bool) -> None: ...
