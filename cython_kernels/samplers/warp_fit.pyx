"""Chooses each coordinate's skew, to bring the gradient g closest to a linear function of the position x.

The measure is the excess, trace(cov(x) cov(g)) - trace(cov(x, g)^2). No linear map changes it, and it is 0
for any draws whatever from a normal, so a few draws are enough to show a skew.
"""

from libc.math cimport fabs, fmax, sqrt

from cython_kernels.maths.linear cimport add_up, combine_rows, dot
from cython_kernels.samplers.warp cimport Bent, bend

cdef enum:
    FEWEST_DRAWS = 30

# In units of one over the standard deviation. The log of a half-normal needs 0.4.
cdef double SKEW_STEP = 0.07
cdef double MOST_SKEW = 0.9
cdef double LEAST_SHARE = 0.5


cdef inline void centre_on_mean(double* values, Py_ssize_t count) noexcept nogil:
    cdef double mean = add_up(values, count) / count
    cdef Py_ssize_t j
    for j in range(count):
        values[j] -= mean


cdef class WarpFit(Workspace):
    """Unless it `is_joint`, it leaves out the covariances between coordinates, as a diagonal metric does."""

    def __init__(self, Warp warp, History history, bint is_joint):
        self.warp = warp
        self.history = history
        self.is_joint = is_joint
        self.values, self.slopes = self.take(history.capacity), self.take(history.capacity)
        self.bent_values, self.bent_slopes = self.take(history.capacity), self.take(history.capacity)
        self.products = self.take(4 * history.stride)

    cdef void read(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t j, cell
        cdef Bent bent
        for j in range(self.history.count):
            cell = j * self.history.stride + i
            bent = bend(self.history.positions[cell] - self.warp.centres[i], self.warp.skews[i])
            self.values[j] = self.warp.centres[i] + bent.value
            self.slopes[j] = (self.history.gradients[cell] - bent.curl) / bent.slope

    cdef void apply(self, double centre, double skew) noexcept nogil:
        cdef Py_ssize_t j
        cdef Bent bent
        for j in range(self.history.count):
            bent = bend(self.values[j] - centre, -skew)
            self.bent_values[j] = centre + bent.value
            self.bent_slopes[j] = (self.slopes[j] - bent.curl) / bent.slope

    cdef double excess(self, Py_ssize_t i, double centre, double skew) noexcept nogil:
        """The terms that involve coordinate i, under this skew. `own_excess` is its share of the trace."""
        cdef Py_ssize_t k, count = self.history.count, n = self.history.stride
        cdef double* x = self.bent_values
        cdef double* g = self.bent_slopes
        cdef double* sums = self.products
        cdef double others = 0
        self.apply(centre, skew)
        centre_on_mean(x, count)
        centre_on_mean(g, count)
        if self.is_joint:
            for k in range(4):
                combine_rows(
                    sums + k * n, g if k % 2 else x,
                    self.history.positions if k == 0 or k == 3 else self.history.gradients, count, n, n,
                )
                sums[k * n + i] = 0
            others = (dot(sums, sums + n, n) - dot(sums + 2 * n, sums + 3 * n, n)) / (count * count)
        cdef double own = dot(x, x, count) * dot(g, g, count) - dot(x, g, count) * dot(x, g, count)
        self.own_excess = own / (count * count) + others
        return self.own_excess + others

    cdef double best_skew(self, Py_ssize_t i, double centre) noexcept nogil:
        """0 unless one removes much of the coordinate's excess: a lesser gain seldom holds in the tails."""
        cdef double straight = self.excess(i, centre, 0), needed = 0.01 + LEAST_SHARE * fabs(self.own_excess)
        if not fabs(self.own_excess) > (0.02 if self.is_joint else 0.1):
            return 0
        cdef Py_ssize_t count = self.history.count
        cdef double unit = sqrt(count / dot(self.bent_values, self.bent_values, count))
        cdef double skew = 0, step = SKEW_STEP * unit, least = straight, trial
        cdef int _direction
        for _direction in range(2):
            while fabs(skew + step) < MOST_SKEW * unit:
                trial = self.excess(i, centre, skew + step)
                if not trial < least:
                    break
                skew, least = skew + step, trial
            if skew:
                break
            step = -step
        return skew if straight - least > needed else 0

    cdef double fit_coordinate(self, Py_ssize_t i) noexcept nogil:
        """Returns the size of the change in the excess, which is 0 only if the coordinate is as it was."""
        cdef Py_ssize_t j, count = self.history.count
        self.read(i)
        cdef double centre = add_up(self.values, count) / count, skew = self.best_skew(i, centre)
        if not (skew or self.warp.skews[i]):
            return 0
        cdef double change = self.excess(i, self.warp.centres[i], self.warp.skews[i])
        change -= self.excess(i, centre, skew)
        self.apply(centre, skew)
        for j in range(count):
            self.history.positions[j * self.history.stride + i] = self.bent_values[j]
            self.history.gradients[j * self.history.stride + i] = self.bent_slopes[j]
        self.warp.centres[i], self.warp.skews[i] = centre, skew
        return fmax(fabs(change), 1e-9)

    cdef double fit(self) noexcept nogil:
        """Refits the warp, and rewrites the history under it. Returns the greatest change in the excess."""
        cdef Py_ssize_t i
        cdef double gain = 0
        if self.history.count >= FEWEST_DRAWS:
            for i in range(self.history.size):
                gain = fmax(gain, self.fit_coordinate(i))
            self.warp.list_bent()
        return gain
