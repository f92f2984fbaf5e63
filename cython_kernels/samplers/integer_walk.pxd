from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.metropolis cimport Metropolis
from cython_kernels.samplers.transition cimport Adaptation


cdef class IntegerWalk(Metropolis):
    cdef double* lows
    cdef double* counts
    cdef double* scales
    cdef double* rates
    cdef void propose(self, Py_ssize_t i, Stream* stream) noexcept nogil


cdef class IntegerWalkAdaptation(Adaptation):
    cdef IntegerWalk walk
