from cython_kernels.samplers.history cimport History
from cython_kernels.samplers.warp cimport Warp
from cython_kernels.workspace cimport Workspace


cdef class WarpFit(Workspace):
    cdef Warp warp
    cdef History history
    cdef bint is_joint
    # One coordinate of each draw, and its gradient: as the model has them, and under a skew on trial.
    cdef double* values
    cdef double* slopes
    cdef double* bent_values
    cdef double* bent_slopes
    cdef double* products
    cdef double own_excess
    cdef void read(self, Py_ssize_t i) noexcept nogil
    cdef void apply(self, double centre, double skew) noexcept nogil
    cdef double excess(self, Py_ssize_t i, double centre, double skew) noexcept nogil
    cdef double best_skew(self, Py_ssize_t i, double centre) noexcept nogil
    cdef double fit_coordinate(self, Py_ssize_t i) noexcept nogil
    cdef double fit(self) noexcept nogil
