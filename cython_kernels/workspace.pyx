"""Memory that is taken at set-up and lives as long as its owner."""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree

from cython_kernels.maths.lanes cimport PADDING, padded
from cython_kernels.sanitizer cimport GUARD, forbid

GUARD_SIZE = GUARD


cdef class Workspace:
    """Each block starts with the address of the one before."""

    def __dealloc__(self):
        cdef void* block
        while self.last_block != NULL:
            block, self.last_block = self.last_block, (<void**>self.last_block)[0]
            PyMem_RawFree(block)

    cdef double* take(self, Py_ssize_t size) except NULL:
        """Zeroed doubles on cache lines of their own, with a spare vector at the end."""
        cdef void** block = <void**>PyMem_RawCalloc(padded(size) + 2 * PADDING, sizeof(double))
        if block == NULL:
            raise MemoryError
        block[0], self.last_block = self.last_block, block
        cdef double* cells = <double*>((<size_t>block + 64) & ~<size_t>63)
        cdef Py_ssize_t slack = <char*>cells - <char*>block
        forbid(block + 1, slack - sizeof(void*))
        forbid(cells + padded(size) + PADDING, 64 - slack)
        return cells

    cdef void* take_bytes(self, Py_ssize_t size) except NULL:
        return self.take(size // sizeof(double) + 1)
