from cython_kernels.density import Density
from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.nuts import Nuts

class Split(Nuts):
    angle: float
    jitter: float
    nuts_share: float
    def __init__(
        self, density: Density, metric: Metric, step_size: float, max_depth: int, tolerance: float
    ) -> None: ...
    @property
    def subdivisions(self) -> int: ...
