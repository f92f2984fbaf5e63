import numpy as np
from numpy.typing import NDArray

from cython_kernels.density import Density
from cython_kernels.samplers.transition import Adaptation, Transition
from cython_kernels.tape.tape import Tape

class Conditional(Density):
    def __init__(self, tape: Tape, places: NDArray[np.intp]) -> None: ...

class Redraw(Transition):
    def __init__(self, conditional: Conditional) -> None: ...

class Block:
    def __init__(self, transition: Transition, adaptation: Adaptation, repeat: int) -> None: ...
    @property
    def transition(self) -> Transition: ...

class Gibbs(Transition):
    def __init__(self, density: Density, blocks: tuple[Block, ...]) -> None: ...
    @property
    def blocks(self) -> tuple[Block, ...]: ...

class GibbsAdaptation(Adaptation):
    def __init__(self, gibbs: Gibbs) -> None: ...
