from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Form(IntEnum):
    GAUSSIAN = 0
    TRICUBE = 1
    EPANECHNIKOV = 2

def heights(form: Form, u: NDArray[np.float64]) -> NDArray[np.float64]: ...
def sum_heights(
    form: Form,
    bandwidth: NDArray[np.float64],
    rows: NDArray[np.float64],
    weights: NDArray[np.float64],
    points: NDArray[np.float64],
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
) -> NDArray[np.float64]: ...
def convolve_cells(
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    weights: NDArray[np.float64],
    down: NDArray[np.float64],
    across: NDArray[np.float64],
) -> NDArray[np.float64]: ...
