from cython_kernels.samplers.metric cimport Metric
from cython_kernels.samplers.metropolis cimport RandomWalk
from cython_kernels.samplers.moments cimport Moments, Windows
from cython_kernels.samplers.transition cimport Adaptation


cdef class WalkAdaptation(Adaptation):
    cdef RandomWalk walk
    cdef Metric metric
    cdef Moments moments
    cdef Windows windows
    cdef Py_ssize_t sweeps
    cdef Py_ssize_t moves
    cdef Py_ssize_t steps
    cdef double target
    cdef double best_scale
    cdef double* covariance
    cdef void fit(self) noexcept nogil
