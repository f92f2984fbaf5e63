from cython_kernels.samplers.history import History
from cython_kernels.samplers.warp import Warp

class WarpFit:
    def __init__(self, warp: Warp, history: History, may_be_joint: bool) -> None: ...
