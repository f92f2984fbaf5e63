from libc.math cimport fabs

from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.metric cimport Metric
from cython_kernels.samplers.transition cimport Transition

cdef enum:
    # An energy error above this is a divergence, as in Stan and PyMC.
    DIVERGENCE = 1000

cdef enum Statistic:
    ACCEPTANCE_RATE
    STEP_SIZE
    STEPS
    DIVERGING
    ENERGY
    ENERGY_ERROR
    SHARED_STATISTICS

cdef struct Point:
    double* position
    double* gradient
    # These three are whitened by the metric, so the kinetic energy is |momentum|^2 / 2.
    double* force
    double* momentum
    double* travel  # the displacement from the trajectory's start
    double log_density
    double energy
    int references


cdef class Hamiltonian(Transition):
    cdef readonly Metric metric
    cdef readonly double step_size
    cdef readonly bint is_split
    cdef readonly double tolerance  # the energy error above which a step is subdivided
    cdef Py_ssize_t step_limit
    cdef Point* current
    cdef Point* spare
    cdef Point* points
    # Of the last trajectory:
    cdef double highest_energy
    cdef Py_ssize_t leapfrogs
    cdef Py_ssize_t subdivided
    cdef bint met_edge  # a jump or a wall
    cdef void launch(self, Stream* stream) noexcept nogil
    cdef void leapfrog(self, Point* start, Point* end, double step_size) noexcept nogil
    cdef int subdivide(self, Point* start, Point* end, double step_size, int most) noexcept nogil
    cdef bint mend(self, Point* start, Point* end, double step_size) noexcept nogil
    cdef Point* travel(self, double step_size, Py_ssize_t steps, bint* diverged) noexcept nogil
    cdef bint land(self, Point* point, double step_size, double rate, bint diverged) noexcept nogil

    cdef inline bint advance(self, Point* start, Point* end, double step_size) noexcept nogil:
        """One step to another point, subdivided if need be. False if it could not be retraced."""
        self.leapfrog(start, end, step_size)
        cdef bint is_reversible = (
            not fabs(end.energy - start.energy) > self.tolerance or self.mend(start, end, step_size)
        )
        self.highest_energy = max(self.highest_energy, end.energy)
        return is_reversible
