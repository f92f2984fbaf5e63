from cython_kernels.density import Density
from cython_kernels.samplers.transition import Adaptation, Transition

class Slice(Transition):
    def __init__(self, density: Density, width: float) -> None: ...

class WidthAdaptation(Adaptation):
    def __init__(self, transition: Slice) -> None: ...
