from cython_kernels.density import Density
from cython_kernels.samplers.metric import Metric

class FisherFit:
    def __init__(
        self, metric: Metric, dense_cost: float, is_split: bool = False, density: Density | None = None
    ) -> None: ...
