from cython_kernels.samplers.metropolis import RandomWalk
from cython_kernels.samplers.transition import Adaptation

class WalkAdaptation(Adaptation):
    def __init__(self, walk: RandomWalk, warmup: int) -> None: ...
