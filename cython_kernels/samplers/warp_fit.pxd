from cython_kernels.samplers.history cimport History
from cython_kernels.samplers.warp cimport Shape, Warp
from cython_kernels.workspace cimport Workspace


cdef class WarpFit(Workspace):
    cdef Warp warp
    cdef History history
    cdef bint may_be_joint
    cdef bint is_joint
    # One coordinate of each draw, and its gradient: as the model has them, and under a shape on trial.
    cdef double* values
    cdef double* slopes
    cdef double* bent_values
    cdef double* bent_slopes
    cdef double* products
    cdef double own_excess
    cdef double* point
    cdef Shape best
    cdef double least
    cdef double left
    cdef void read(self, Py_ssize_t i) noexcept nogil
    cdef void apply(self, Shape shape) noexcept nogil
    cdef double excess(self, Py_ssize_t i, Shape shape) noexcept nogil
    cdef bint improves(self, Py_ssize_t i, Shape shape) noexcept nogil
    cdef void try_skews(self, Py_ssize_t i, double mean, double sd) noexcept nogil
    cdef void try_tails(self, Py_ssize_t i) noexcept nogil
    cdef bint is_light(self, Py_ssize_t i, double centre, double sd) noexcept nogil
    cdef Shape best_shape(self, Py_ssize_t i) noexcept nogil
    cdef double fit_coordinate(self, Py_ssize_t i, bint may_bend) noexcept nogil
    cdef double fit(self, double* point, bint may_bend) noexcept nogil
