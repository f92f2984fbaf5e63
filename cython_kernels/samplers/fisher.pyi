from cython_kernels.samplers.metric import Metric

class FisherFit:
    def __init__(self, metric: Metric, dense_cost: float, is_split: bool = False) -> None: ...
