"""Chooses each coordinate's shape, to bring the gradient g closest to a linear function of the position x.

The measure is the excess, trace(cov(x) cov(g)) - trace(cov(x, g)^2). No linear map changes it, and it is 0
for any draws whatever from a normal, so a few draws are enough to show a skew.
"""

from libc.math cimport copysign, fabs, fmax, fmin, pow, sqrt

from cython_kernels.maths.linear cimport add_up, combine_rows, dot
from cython_kernels.samplers.warp cimport Bent, bend_from_model, bend_to_model, is_bent

cdef enum:
    FEWEST_DRAWS = 30
    SKEW_STEPS = 13
    TAIL_STEPS = 6

cdef double SKEW_STEP = 0.07  # over the standard deviation; the log of a half-normal needs 0.4
cdef double LEAST_TAILS = 0.35  # over the width of the core; a Cauchy needs 1.8
cdef double HEAVY_KURTOSIS = 3.3
cdef double LEAST_SHARE = 0.5
cdef double MOST_LEFT = 0.7


cdef inline void centre_on_mean(double* values, Py_ssize_t count) noexcept nogil:
    cdef double mean = add_up(values, count) / count
    cdef Py_ssize_t j
    for j in range(count):
        values[j] -= mean


cdef class WarpFit(Workspace):
    """Each coordinate is tried by itself and then, if it `may_be_joint`, with its covariances."""

    def __init__(self, Warp warp, History history, bint may_be_joint):
        self.warp = warp
        self.history = history
        self.may_be_joint = may_be_joint
        self.values, self.slopes = self.take(history.capacity), self.take(history.capacity)
        self.bent_values, self.bent_slopes = self.take(history.capacity), self.take(history.capacity)
        self.products = self.take(4 * history.stride)

    cdef void read(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t j, cell
        cdef Bent bent
        for j in range(self.history.count):
            cell = j * self.history.stride + i
            bent = bend_to_model(&self.warp.shapes[i], self.history.positions[cell])
            self.values[j] = bent.value
            self.slopes[j] = (self.history.gradients[cell] - bent.curl) / bent.slope

    cdef void apply(self, Shape shape) noexcept nogil:
        cdef Py_ssize_t j
        cdef Bent bent
        for j in range(self.history.count):
            bent = bend_from_model(&shape, self.values[j])
            self.bent_values[j] = bent.value
            self.bent_slopes[j] = (self.slopes[j] - bent.curl) / bent.slope

    cdef double excess(self, Py_ssize_t i, Shape shape) noexcept nogil:
        """The terms that involve coordinate i, under this shape. `own_excess` is its share of the trace."""
        cdef Py_ssize_t k, count = self.history.count, n = self.history.stride
        cdef double* x = self.bent_values
        cdef double* g = self.bent_slopes
        cdef double* sums = self.products
        cdef double others = 0
        self.apply(shape)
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

    cdef bint improves(self, Py_ssize_t i, Shape shape) noexcept nogil:
        cdef double excess = self.excess(i, shape)
        if not excess < self.least:
            return False
        self.best, self.least, self.left = shape, excess, self.own_excess
        return True

    cdef void try_skews(self, Py_ssize_t i, double mean, double sd) noexcept nogil:
        cdef double sign = 1
        cdef int step, _direction
        for _direction in range(2):
            for step in range(1, SKEW_STEPS):
                if not self.improves(i, Shape(mean, sign * step * SKEW_STEP / sd, 0)):
                    break
            if is_bent(&self.best):
                return
            sign = -1

    cdef void try_tails(self, Py_ssize_t i) noexcept nogil:
        """Weighting by the squared gradient finds the core, however long the chain was out in a tail."""
        cdef Py_ssize_t j, count = self.history.count
        cdef double centre = 0, width = 0, total = dot(self.slopes, self.slopes, count)
        cdef int step
        for j in range(count):
            centre += self.slopes[j] * self.slopes[j] / total * self.values[j]
        for j in range(count):
            width += self.slopes[j] * self.slopes[j] / total * fabs(self.values[j] - centre)
        for step in range(TAIL_STEPS):
            self.improves(i, Shape(centre, 0, LEAST_TAILS * pow(1.5, step) / width))

    cdef bint is_light(self, Py_ssize_t i, double centre, double sd) noexcept nogil:
        """Whether the density falls fast that way. A skew would worsen a heavy tail that no draw saw."""
        cdef double own = self.point[i]
        self.point[i] = centre
        cdef double fall = self.warp.model.logp(self.point)
        self.point[i] = centre + 8 * sd
        fall -= self.warp.model.logp(self.point)
        self.point[i] = own
        return fall > 11

    cdef Shape best_shape(self, Py_ssize_t i) noexcept nogil:
        """Straight, unless a bend removes most of the excess and leaves little.

        One that does less is seldom right beyond the draws, as when they all lie on one arm of a banana.
        """
        cdef Py_ssize_t j, count = self.history.count
        cdef Shape straight = Shape(0, 0, 0)
        self.best, self.least = straight, self.excess(i, straight)
        cdef double own = fabs(self.own_excess), needed = self.least - 0.01 - LEAST_SHARE * own
        self.left = own
        if not own > (0.02 if self.is_joint else 0.1):
            return straight
        cdef double variance = dot(self.bent_values, self.bent_values, count) / count, fourth = 0
        for j in range(count):
            fourth += (self.bent_values[j] * self.bent_values[j] / variance) ** 2 / count
        cdef double mean = add_up(self.values, count) / count, unbent = self.least
        self.try_skews(i, mean, sqrt(variance))
        cdef bint is_heavy = fourth > HEAVY_KURTOSIS or own > 1
        if self.least < needed and not self.is_light(i, mean, -copysign(sqrt(variance), self.best.skew)):
            self.best, self.least, self.left, is_heavy = straight, unbent, own, True
        # What a skew all but cures needs no search for heavy tails.
        if is_heavy and own > 0.05 and not (self.left < 0.15 * fmin(own, 1)):
            self.try_tails(i)
        return self.best if self.least < needed and self.left < MOST_LEFT + 0.01 * own else straight

    cdef double fit_coordinate(self, Py_ssize_t i, bint may_bend) noexcept nogil:
        """Returns the size of the change in the excess, which is 0 only if the coordinate is as it was."""
        cdef Py_ssize_t j
        self.read(i)
        self.is_joint = False
        cdef Shape shape = self.best_shape(i) if may_bend else Shape(0, 0, 0)
        if may_bend and self.may_be_joint and not is_bent(&shape):
            self.is_joint = True
            shape = self.best_shape(i)
        if not (is_bent(&shape) or is_bent(&self.warp.shapes[i])):
            return 0
        cdef double change = self.excess(i, self.warp.shapes[i]) - self.excess(i, shape)
        self.apply(shape)
        for j in range(self.history.count):
            self.history.positions[j * self.history.stride + i] = self.bent_values[j]
            self.history.gradients[j * self.history.stride + i] = self.bent_slopes[j]
        self.warp.shapes[i] = shape
        return fmax(fabs(change), 1e-9)

    cdef double fit(self, double* point, bint may_bend) noexcept nogil:
        """Refits the warp, and rewrites the history under it. Returns the greatest change in the excess.

        `point` is a typical one, in the model's coordinates.
        """
        cdef Py_ssize_t i
        cdef double gain = 0
        self.point = point
        if self.history.count >= FEWEST_DRAWS:
            for i in range(self.history.size):
                gain = fmax(gain, self.fit_coordinate(i, may_bend))
            self.warp.list_bent()
        return gain
