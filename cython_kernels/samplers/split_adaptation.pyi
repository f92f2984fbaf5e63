from cython_kernels.samplers.fisher import FisherFit
from cython_kernels.samplers.hamiltonian_adaptation import HamiltonianAdaptation
from cython_kernels.samplers.laplace import Laplace
from cython_kernels.samplers.low_rank import LowRankFit
from cython_kernels.samplers.split import Split
from cython_kernels.samplers.warp_fit import WarpFit

class SplitAdaptation(HamiltonianAdaptation):
    def __init__(
        self,
        transition: Split,
        fisher: FisherFit,
        laplace: Laplace | None,
        warp_fit: WarpFit | None,
        low_rank: LowRankFit | None,
        draw_cost: float,
        rejection: float,
        least_rejection: float,
        warmup: int,
        may_end_early: bool,
    ) -> None: ...
    @property
    def started_warm(self) -> bool: ...
