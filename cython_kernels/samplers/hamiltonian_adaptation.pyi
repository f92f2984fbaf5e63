from cython_kernels.samplers.fisher import FisherFit
from cython_kernels.samplers.hamiltonian import Hamiltonian
from cython_kernels.samplers.transition import Adaptation

class HamiltonianAdaptation(Adaptation):
    def __init__(
        self,
        transition: Hamiltonian,
        fisher: FisherFit | None,
        target: float,
        highest_target: float,
        warmup: int,
    ) -> None: ...

class DurationAdaptation(HamiltonianAdaptation): ...
