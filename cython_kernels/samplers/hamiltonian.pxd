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
    cdef Py_ssize_t step_limit
    cdef double highest_energy  # on the last trajectory
    cdef Point* current
    cdef Point* points
    cdef void launch(self, Stream* stream) noexcept nogil
    cdef void leapfrog(self, Point* start, Point* end, double step_size) noexcept nogil
    cdef bint land(self, Point* point, double rate, Py_ssize_t steps, bint diverged) noexcept nogil
