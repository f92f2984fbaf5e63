from cython_kernels.samplers.history import History
from cython_kernels.samplers.metric import Metric

class LowRankFit:
    def __init__(self, metric: Metric, history: History, direction_cost: float) -> None: ...
