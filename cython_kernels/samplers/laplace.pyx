"""A warm start: a chain climbs to a mode, takes its metric from the curvature there, and draws near it."""

from libc.math cimport INFINITY, fmax, sqrt

from cython_kernels.density cimport Density
from cython_kernels.maths.linear cimport add_scaled, copy_padded, dot
from cython_kernels.random.stream cimport fill_normals

cdef enum:
    ROUNDS = 8
    ASCENT_STEPS = 20
    DIAGONAL_PROBES = 10
    TRIALS = 8
    NEEDED = 5


cdef class Laplace(Workspace):
    """`is_dense` says whether the whole Hessian is measured, or only a scale for each coordinate."""

    def __init__(self, Density density, FisherFit fisher, bint is_dense):
        self.fisher = fisher
        self.metric = fisher.metric
        self.ascent = Ascent(density, self.metric)
        self.is_dense = is_dense and self.metric.rows != NULL
        self.noise = self.take(density.size)
        self.point = self.take(density.size)
        self.gradient = self.take(density.size)
        self.force = self.take(density.size)

    cdef double draw(self, double scale, Stream* stream) noexcept nogil:
        """Draws `point` around the ascent's position, with `scale` times the metric's spread."""
        cdef Py_ssize_t i
        fill_normals(stream, self.noise, self.metric.size)
        self.metric.stretch(self.point, self.noise)
        for i in range(self.metric.size):
            self.point[i] = self.ascent.position[i] + scale * self.point[i]
        return self.ascent.density.logp_grad(self.point, self.gradient)

    cdef double probe(self, bint is_dense, Stream* stream) noexcept nogil:
        """Fits the metric at the ascent's position, and returns the log of the rough mass around it.

        On points so close that the gradient is linear, Fisher's fit is the inverse of |Hessian|.
        """
        cdef double dense_cost = self.fisher.dense_cost
        cdef Py_ssize_t _probe, size = self.metric.size
        for _probe in range(size + 4 if is_dense else min(size + 2, <Py_ssize_t>DIAGONAL_PROBES)):
            if self.draw(1e-4, stream) > -INFINITY:
                self.fisher.add(self.point, self.gradient)
        self.fisher.dense_cost = 0 if is_dense else 1
        self.fisher.fit()
        self.fisher.dense_cost = dense_cost
        return self.ascent.height + self.fisher.log_determinant()

    cdef bint find_mode(self, const double* position, Stream* stream) noexcept nogil:
        """False if there is none, or if the mass dwindles as the density rises, as in a funnel's neck."""
        cdef Py_ssize_t size = self.metric.size
        cdef double mass, most = -INFINITY
        cdef int turn
        copy_padded(self.ascent.position, position, size)
        for turn in range(ROUNDS):
            self.ascent.climb(ASCENT_STEPS if turn else 0, turn > 1)
            mass = self.probe(self.is_dense and turn > 0, stream)
            most = fmax(most, mass)
            if not mass >= most - 3 - sqrt(<double>size):
                return False
            if turn > 1 and self.ascent.slope() < 0.2:
                return True
        return False

    cdef double misfit(self, Stream* stream) noexcept nogil:
        """At a fresh draw, the squared error of the normal's whitened gradient."""
        if not self.draw(1, stream) > -INFINITY:
            return INFINITY
        self.metric.pull_back(self.force, self.gradient)
        cdef double pull = -dot(self.force, self.noise, self.metric.size)
        if not pull > 0.3 * dot(self.noise, self.noise, self.metric.size):
            # Nothing pulls the draw back: this is a plain or a slope, and no mode.
            return INFINITY
        add_scaled(self.force, 1, self.noise, self.metric.size)
        return dot(self.force, self.force, self.metric.size)

    cdef Likeness start(self, double* position, Stream* stream) noexcept nogil:
        """How like the posterior the normal at its mode is. Unless UNLIKE, `position` is a draw from it."""
        cdef Py_ssize_t size = self.metric.size
        cdef double misfit
        cdef int _trial, rough = 0, close = 0
        if self.find_mode(position, stream):
            for _trial in range(TRIALS):
                misfit = self.misfit(stream)
                close += misfit < 0.5 + 0.1 * size
                if misfit < 1.5 + 0.5 * size:
                    rough += 1
                    if rough == NEEDED:
                        copy_padded(position, self.point, size)
        if rough >= NEEDED:
            return CLOSE if close >= NEEDED else ROUGH
        self.metric.is_dense = False
        self.fisher.clear()
        return UNLIKE
