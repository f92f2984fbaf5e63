from cython_kernels.workspace cimport Workspace


cdef class Moments(Workspace):
    cdef Py_ssize_t size
    cdef Py_ssize_t stride
    cdef Py_ssize_t count
    cdef double* mean
    cdef double* squares  # centred sums of squares
    cdef double* products  # centred sums of products in the lower triangle, or NULL
    cdef double* deviation
    cdef void add(self, const double* x) noexcept nogil
    cdef void clear(self) noexcept nogil


cdef class Windows:
    cdef Py_ssize_t[64] ends
    cdef Py_ssize_t count
    cdef Py_ssize_t current

    cdef inline bint is_open(self) noexcept nogil:
        return self.current < self.count

    cdef inline bint closes(self, Py_ssize_t iteration) noexcept nogil:
        if iteration < self.ends[self.current]:
            return False
        self.current += 1
        return True
