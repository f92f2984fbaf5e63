cdef class Workspace:
    cdef list blocks
    cdef double* take(self, Py_ssize_t size) except NULL
    cdef void* take_bytes(self, Py_ssize_t size) except NULL
