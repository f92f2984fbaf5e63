"""Memory that is taken at set-up and lives as long as its owner."""

cimport numpy as cnp

import numpy as np

from cython_kernels.maths.lanes cimport PADDING, padded

cnp.import_array()


cdef class Workspace:
    def __cinit__(self):
        self.blocks = []

    cdef double* take(self, Py_ssize_t size) except NULL:
        """Zeroed doubles on cache lines of their own, with a spare vector at the end."""
        cdef cnp.ndarray block = np.zeros(padded(size) + 2 * PADDING)
        self.blocks.append(block)
        return <double*>((<size_t>cnp.PyArray_DATA(block) + 63) & ~<size_t>63)

    cdef void* take_bytes(self, Py_ssize_t size) except NULL:
        return self.take(size // sizeof(double) + 1)
