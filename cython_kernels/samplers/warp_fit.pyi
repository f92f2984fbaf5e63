from cython_kernels.samplers.history import History
from cython_kernels.samplers.warp import Warp

class WarpFit:
    def __init__(self, warp: Warp, history: History, is_joint: bool) -> None: ...
