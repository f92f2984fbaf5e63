from collections.abc import Callable

from cython_kernels.density import Density

class Watched(Density):
    def __init__(self, model: Density, check: Callable[[], None] | None = None) -> None: ...
