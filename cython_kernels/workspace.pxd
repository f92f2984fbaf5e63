cdef class Workspace:
    # Two chains' objects are often neighbours, and must not write to one cache line.
    cdef char[128] margin
    cdef void* last_block
    cdef double* take(self, Py_ssize_t size) except NULL
    cdef void* take_bytes(self, Py_ssize_t size) except NULL
