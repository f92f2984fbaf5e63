"""What HMC and NUTS share: points of phase space, and the leapfrog integrator."""

from libc.math cimport INFINITY

import numpy as np

from cython_kernels.density cimport Density
from cython_kernels.maths.lanes cimport LANES, load, padded, splat, store, total, vec
from cython_kernels.maths.linear cimport copy_padded, dot
from cython_kernels.random.stream cimport normal

STATISTICS = ("acceptance_rate", "step_size", "n_steps", "diverging", "energy", "energy_error")


cdef class Hamiltonian(Transition):
    """`current` is the chain's state, and `points` are `point_count` more to integrate through."""

    def __init__(self, Density density, Metric metric, double step_size, int point_count, tuple statistics):
        super().__init__(density, STATISTICS + statistics)
        self.metric = metric
        self.step_size = step_size
        self.step_limit = 1 << 30
        self.current = <Point*>self.take_bytes((1 + point_count) * sizeof(Point))
        self.points = self.current + 1
        cdef Py_ssize_t i, n = padded(self.size)
        cdef double* cells = self.take(5 * n * (1 + point_count))
        for i in range(1 + point_count):
            self.current[i] = Point(cells, cells + n, cells + 2 * n, cells + 3 * n, cells + 4 * n, 0, 0, 0)
            cells += 5 * n
        self.position = self.current.position

    cdef void refresh(self) noexcept nogil:
        self.log_density = self.density.logp_grad(self.position, self.current.gradient)

    cdef void launch(self, Stream* stream) noexcept nogil:
        """Gives the current point a fresh momentum."""
        cdef Point* point = self.current
        cdef Py_ssize_t i
        for i in range(self.size):
            point.momentum[i] = normal(stream)
        self.metric.pull_back(point.force, point.gradient)
        point.log_density = self.log_density
        point.energy = 0.5 * dot(point.momentum, point.momentum, self.size) - self.log_density
        self.highest_energy = point.energy

    cdef void leapfrog(self, Point* start, Point* end, double step_size) noexcept nogil:
        """One step, backwards if `step_size` is negative. `end` may be `start`."""
        cdef Py_ssize_t i, size = self.size
        cdef double half = 0.5 * step_size
        cdef vec momentum, kinetic = splat(0)
        for i from 0 <= i < size by LANES:
            momentum = load(start.momentum + i) + half * load(start.force + i)
            store(end.momentum + i, momentum)
            store(end.travel + i, load(start.travel + i) + step_size * momentum)
        self.metric.stretch(end.force, end.momentum)
        for i from 0 <= i < size by LANES:
            store(end.position + i, load(start.position + i) + step_size * load(end.force + i))
        end.log_density = self.density.logp_grad(end.position, end.gradient)
        self.metric.pull_back(end.force, end.gradient)
        for i from 0 <= i < size by LANES:
            momentum = load(end.momentum + i) + half * load(end.force + i)
            store(end.momentum + i, momentum)
            kinetic += momentum * momentum
        end.energy = 0.5 * total(kinetic) - end.log_density
        if not end.energy < INFINITY:
            end.energy = INFINITY
            # A NaN may have reached the padding, which must stay zero for the point's next use.
            for i in range(size, padded(size)):
                end.position[i] = end.force[i] = end.momentum[i] = end.travel[i] = 0
        self.highest_energy = max(self.highest_energy, end.energy)

    cdef bint land(self, Point* point, double rate, Py_ssize_t steps, bint diverged) noexcept nogil:
        """Ends a transition at `point`."""
        self.statistics[<int>ACCEPTANCE_RATE] = rate
        self.statistics[<int>STEP_SIZE] = self.step_size
        self.statistics[<int>STEPS] = steps
        self.statistics[<int>DIVERGING] = diverged
        self.statistics[<int>ENERGY] = point.energy
        self.statistics[<int>ENERGY_ERROR] = point.energy - self.current.energy
        if point == self.current:
            return False
        copy_padded(self.position, point.position, self.size)
        copy_padded(self.current.gradient, point.gradient, self.size)
        self.log_density = point.log_density
        return True

    def integrate(self, position, momentum, int steps):
        """The position, momentum and energy after `steps` leapfrog steps. The chain stays where it is."""
        cdef Point* point = self.points
        cdef Py_ssize_t i
        for i in range(self.size):
            point.position[i], point.momentum[i] = position[i], momentum[i]
        self.density.logp_grad(point.position, point.gradient)
        self.metric.pull_back(point.force, point.gradient)
        for _ in range(steps):
            self.leapfrog(point, point, self.step_size)
        phase = np.array([(point.position[i], point.momentum[i]) for i in range(self.size)])
        return phase[:, 0], phase[:, 1], point.energy
