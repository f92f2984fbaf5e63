from cython_kernels.samplers.metric import Metric

class LowRankFit:
    def __init__(self, metric: Metric, capacity: int, direction_cost: float) -> None: ...
