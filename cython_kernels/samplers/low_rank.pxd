from cython_kernels.samplers.fisher cimport FisherFit
from cython_kernels.samplers.metric cimport Metric
from cython_kernels.workspace cimport Workspace


cdef class LowRankFit(Workspace):
    cdef Metric metric
    cdef FisherFit inner
    cdef double direction_cost
    cdef Py_ssize_t capacity
    cdef Py_ssize_t count
    cdef double* positions
    cdef double* gradients
    cdef double* residuals
    cdef double* basis
    cdef double* row
    cdef double* shares
    cdef double* slopes
    cdef void add(self, const double* position, const double* gradient) noexcept nogil
    cdef void find_basis(self, Py_ssize_t count) noexcept nogil
    cdef void fit(self) noexcept nogil
