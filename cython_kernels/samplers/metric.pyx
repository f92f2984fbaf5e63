"""The linear map that makes a posterior look like a standard normal."""

cimport cython

from cython_kernels.maths.lanes cimport padded


@cython.final
cdef class Metric(Workspace):
    """A factor A, diagonal or dense, for which A @ A.T is about the posterior's covariance."""

    def __init__(self, Py_ssize_t size, bint may_be_dense=False):
        cdef Py_ssize_t i
        self.size = size
        self.stride = padded(size)
        self.scales = self.take(size)
        for i in range(size):
            self.scales[i] = 1
        if may_be_dense:
            self.rows = self.take(size * self.stride)
            self.columns = self.take(size * self.stride)

    cdef void adopt_columns(self) noexcept nogil:
        """Makes the factor that was written to `columns` the one in use."""
        cdef Py_ssize_t i, j
        for i in range(self.size):
            for j in range(self.size):
                self.rows[i * self.stride + j] = self.columns[j * self.stride + i]
        self.is_dense = True
