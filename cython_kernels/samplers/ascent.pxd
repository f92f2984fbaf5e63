from cython_kernels.density cimport Density
from cython_kernels.samplers.metric cimport Metric
from cython_kernels.workspace cimport Workspace


cdef class Ascent(Workspace):
    cdef Density density
    cdef Metric metric
    cdef double* position
    cdef double* gradient
    cdef double height
    cdef double slope(self) noexcept nogil
    cdef double try_step(self, const double* direction, double length) noexcept nogil
    cdef void climb(self, int iterations, bint trusts_metric) noexcept nogil
