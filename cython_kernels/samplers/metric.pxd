cimport cython

from cython_kernels.maths.lanes cimport LANES, load, store
from cython_kernels.maths.linear cimport combine_rows
from cython_kernels.workspace cimport Workspace


@cython.final
cdef class Metric(Workspace):
    cdef Py_ssize_t size
    cdef Py_ssize_t stride
    cdef readonly bint is_dense
    cdef double* scales  # the diagonal factor
    cdef double* rows  # the dense factor, or NULL if there is no room for one
    cdef double* columns  # its transpose
    cdef void adopt_columns(self) noexcept nogil

    cdef inline void multiply(self, double* out, const double* x, const double* transposed) noexcept nogil:
        cdef Py_ssize_t i
        if self.is_dense:
            combine_rows(out, x, transposed, self.size, self.stride, self.stride)
        else:
            for i from 0 <= i < self.size by LANES:
                store(out + i, load(self.scales + i) * load(x + i))

    cdef inline void stretch(self, double* out, const double* step) noexcept nogil:
        """A whitened step, in the model's coordinates."""
        self.multiply(out, step, self.columns)

    cdef inline void pull_back(self, double* out, const double* gradient) noexcept nogil:
        """A gradient, in whitened coordinates."""
        self.multiply(out, gradient, self.rows)
