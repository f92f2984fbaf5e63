"""The one interface through which samplers see a model."""

from time import perf_counter

from cpython.exc cimport PyErr_CheckSignals

cimport numpy as cnp
from libc.math cimport INFINITY

import numpy as np

from cython_kernels.maths.lanes cimport padded

cnp.import_array()

# Rows are evaluated in batches that grow until they take this long. Ctrl-C is heard between them.
cdef double BATCH_SECONDS = 0.02
cdef Py_ssize_t FIRST_BATCH = 4


cdef class Density(Workspace):
    """A log density on `size` unconstrained doubles.

    Positions and gradients are padded with zeros to whole vectors. The result is finite, or minus
    infinity to reject the point. One thread at a time may use an instance.
    """

    cdef double logp(self, const double* position) noexcept nogil:
        return -INFINITY

    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil:
        return -INFINITY

    def evaluate(self, positions, bint with_gradient=True):
        """Log densities (rows,) and gradients (rows, size) at positions (rows, size)."""
        cdef Py_ssize_t row, rows = len(positions), stride = padded(self.size)
        cdef cnp.ndarray points = np.zeros((rows, stride)), slopes = np.zeros((rows, stride))
        cdef cnp.ndarray values = np.empty(rows)
        points[:, :self.size] = positions
        cdef double* point = <double*>cnp.PyArray_DATA(points)
        cdef double* slope = <double*>cnp.PyArray_DATA(slopes)
        cdef double* value = <double*>cnp.PyArray_DATA(values)
        cdef Py_ssize_t start = 0, stop, batch = FIRST_BATCH
        while start < rows:
            stop, began = min(start + batch, rows), perf_counter()
            with nogil:
                for row in range(start, stop):
                    if with_gradient:
                        value[row] = self.logp_grad(point + row * stride, slope + row * stride)
                    else:
                        value[row] = self.logp(point + row * stride)
            PyErr_CheckSignals()
            start = stop
            if perf_counter() - began < BATCH_SECONDS:
                batch *= 4
        self.raise_error()
        return values, slopes[:, :self.size]

    def raise_error(self):
        """Kernels cannot raise. So a density that must abort the run rejects points until this is called."""
