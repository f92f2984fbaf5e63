import numpy as np
from numpy.typing import NDArray

from cython_kernels.samplers.transition import Adaptation, Transition
from cython_kernels.tape.tape import Tape

class Chain:
    position: NDArray[np.float64]
    def __init__(
        self,
        transition: Transition,
        adaptation: Adaptation,
        recorder: Tape,
        bit_generator: np.random.BitGenerator,
        warmup: int,
        thin: int,
        recorder_bits: np.random.BitGenerator | None = None,
    ) -> None: ...
    @property
    def transition(self) -> Transition: ...
    @property
    def adaptation(self) -> Adaptation: ...
    @property
    def warmup(self) -> int: ...
    @property
    def thin(self) -> int: ...
    @property
    def iteration(self) -> int: ...
    @property
    def drawn(self) -> int: ...
    @property
    def is_spoilt(self) -> bool: ...
    def save(self) -> NDArray[np.float64]: ...
    def load(self, saved: NDArray[np.float64]) -> bool: ...
    def advance(
        self,
        draws: NDArray[np.float64],
        statistics: NDArray[np.float64],
        first: int,
        evaluations: int = ...,
        seconds: float = ...,
    ) -> bool: ...
