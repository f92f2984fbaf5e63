from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.metric cimport Metric
from cython_kernels.samplers.transition cimport Transition

cpdef enum Noise:
    NORMAL
    UNIFORM
    CAUCHY


cdef class Metropolis(Transition):
    cdef double* proposal
    cdef bint consider(self, double log_hastings_ratio, Stream* stream) noexcept nogil


cdef class RandomWalk(Metropolis):
    cdef readonly Metric metric
    cdef readonly double scale
    cdef Noise noise
    cdef bint is_coordinatewise
    cdef double* jump
    cdef double* coordinate_rates
    cdef bint step_coordinates(self, Stream* stream) noexcept nogil


cdef class Independence(Metropolis):
    cdef object supply
    cdef object block
    cdef object error
    cdef double* unread
    cdef Py_ssize_t unread_count
    cdef double log_proposal
