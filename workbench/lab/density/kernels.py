"""The kernels, and their exact sums over the data."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from cython_kernels.lab.smoothing import Form, heights, sum_heights
from workbench.language.folding import Array

BLOCK = 2**15  # pairs of a point and a row that are weighed at a time


@dataclass(frozen=True)
class Kernel:
    """A density on the line, at a bandwidth of 1. In two dimensions there is one for each axis.

    Beyond `reach` it is 0, or under 1e-15 of its peak. `finest` is the least bandwidth, in steps of
    rounding, at which a flat density that was rounded comes back flat to within 4%.
    """

    form: Form
    sd: float
    reach: float
    finest: float

    @property
    def is_compact(self) -> bool:
        return self.reach == 1

    def shape(self, u: Array) -> Array:
        return heights(self.form, np.ravel(u)).reshape(np.shape(u))


KERNELS = {
    "gaussian": Kernel(Form.GAUSSIAN, 1.0, 8.5, 0.5),
    "tricube": Kernel(Form.TRICUBE, sqrt(35 / 243), 1, 1.6),
    "epanechnikov": Kernel(Form.EPANECHNIKOV, sqrt(1 / 5), 1, 2.25),
}


def sums_at(kernel: Kernel, bandwidth: Array, rows: Array, weights: Array, points: Array) -> Array:
    """Sums of weight times kernel. `rows` is (axes, n), sorted by its first axis, and `points` (axes, m).

    `weights` is (k, n), and the result (k, m).
    """
    reach = kernel.reach * bandwidth[0]
    starts, ends = rows[0].searchsorted(points[0] - reach), rows[0].searchsorted(points[0] + reach, "right")
    return sum_heights(kernel.form, np.ascontiguousarray(bandwidth), rows, weights, points, starts, ends)


def sums_on(kernel: Kernel, bandwidth: Array, rows: Array, weights: Array, grid: tuple[Array, ...]) -> Array:
    """As `sums_at`, at every combination of the values that `grid` has for each axis."""
    if len(grid) == 1:
        return sums_at(kernel, bandwidth, rows, weights, grid[0][None])
    sums = np.zeros((len(weights), *map(len, grid)))
    step = BLOCK // len(grid[1])
    for start in range(0, rows.shape[1], step):
        block = slice(start, start + step)
        reach = kernel.reach * bandwidth[0]
        near = slice(*np.searchsorted(grid[0], (rows[0, block][0] - reach, rows[0, block][-1] + reach)))
        down = kernel.shape((grid[0][near, None] - rows[0, block]) / bandwidth[0])
        across = kernel.shape((grid[1] - rows[1, block, None]) / bandwidth[1])
        sums[:, near] += (weights[:, None, block] * down) @ across
    return sums
