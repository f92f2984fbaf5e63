from cython_kernels.samplers.metropolis cimport Metropolis
from cython_kernels.samplers.transition cimport Adaptation


cdef class IntegerWalk(Metropolis):
    cdef double* lows
    cdef double* counts
    cdef double* scales
    cdef double* rates


cdef class IntegerWalkAdaptation(Adaptation):
    cdef IntegerWalk walk
