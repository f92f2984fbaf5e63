"""Functions that were not made here, in the place of a tape: machine code, or Python."""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, isfinite
from libc.string cimport memcpy

import numpy as np

from cython_kernels.tape.tape cimport Tape

cnp.import_array()

ctypedef int (*Pointer)(const double* inputs, double* outputs) noexcept nogil


cdef class Foreign(Tape):
    """A function from `size` doubles to `output_size`. For a density: its log, and then any gradient.

    `address` is that of a `Pointer`, which needs no GIL, or 0. Without one, or where it returns other than 0,
    `function(inputs, outputs)` fills the outputs; its inputs are a copy that it may keep. Once that
    has raised, it is called no more, every point is rejected, and `raise_error` passes the exception on.
    Either gets the fixed `tail` after its inputs.
    """

    cdef Pointer pointer
    cdef object function
    cdef object error
    cdef bint has_failed
    cdef cnp.ndarray array
    cdef double* results
    cdef double[::1] inputs

    def __init__(self, Py_ssize_t size, Py_ssize_t output_size, function, size_t address=0, tail=()):
        self.size, self.output_size = size, output_size
        self.function, self.pointer = function, <Pointer>address
        self.array, self.inputs = np.empty(output_size), np.concatenate([np.empty(size), tail])
        self.results = <double*>cnp.PyArray_DATA(self.array)

    cdef void call_python(self, const double* position) noexcept with gil:
        cdef cnp.npy_intp size = self.inputs.shape[0]
        cdef cnp.ndarray inputs
        try:
            inputs = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
            memcpy(cnp.PyArray_DATA(inputs), position, size * sizeof(double))
            self.function(inputs, self.array)
        except BaseException as error:
            self.error, self.has_failed = error, True

    cdef void call(self, const double* position) noexcept nogil:
        cdef Py_ssize_t i
        if self.inputs.shape[0] > self.size:
            position = <double*>memcpy(&self.inputs[0], position, self.size * sizeof(double))
        if not self.has_failed and (self.pointer == NULL or self.pointer(position, self.results)):
            self.call_python(position)
        if self.has_failed:
            for i in range(self.output_size):
                self.results[i] = NAN

    cdef double logp(self, const double* position) noexcept nogil:
        self.call(position)
        self.evaluations += 1
        return self.results[0] if isfinite(self.results[0]) else -INFINITY

    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil:
        """Without a gradient among the outputs, it is 0."""
        cdef double value = Foreign.logp(self, position)
        cdef bint has_gradient = self.output_size > 1 and value > -INFINITY
        cdef Py_ssize_t i
        for i in range(self.size):
            gradient[i] = self.results[1 + i] if has_gradient else 0
        return value

    cdef void record(self, const double* position, double* out) noexcept nogil:
        self.call(position)
        memcpy(out, self.results, self.output_size * sizeof(double))

    def apply(self, inputs, bit_generator=None):
        results = Tape.apply(self, inputs)
        self.raise_error()
        return results

    def raise_error(self):
        if self.has_failed:
            raise self.error


cdef class Bounded(Tape):
    """A density on values between `lower` and `upper`, as one on the unconstrained position.

    Each value depends on its own coordinate alone. `values` records them, the gradient of `total`, their
    sum, is their slopes, and `jacobian` is the log Jacobian. A value that rounds to its bound is rejected.
    """

    cdef Foreign inner
    cdef Tape values, total, jacobian
    cdef double* lower
    cdef double* upper
    cdef double* point
    cdef double* slopes
    cdef double* inner_gradient

    def __init__(self, Foreign inner, Tape values, Tape total, Tape jacobian, lower, upper):
        cdef Py_ssize_t i, size = inner.size
        self.size, self.inner, self.values, self.total, self.jacobian = size, inner, values, total, jacobian
        self.lower, self.upper, self.point = self.take(size), self.take(size), self.take(size)
        self.slopes, self.inner_gradient = self.take(size), self.take(size)
        for i in range(size):
            self.lower[i], self.upper[i] = lower[i], upper[i]

    cdef bint enter(self, const double* position) noexcept nogil:
        cdef Py_ssize_t i
        self.evaluations += 1
        self.values.record(position, self.point)
        for i in range(self.size):
            if not self.lower[i] < self.point[i] < self.upper[i]:
                return False
        return True

    cdef double logp(self, const double* position) noexcept nogil:
        if not self.enter(position):
            return -INFINITY
        return self.inner.logp(self.point) + self.jacobian.logp(position)

    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil:
        cdef Py_ssize_t i
        cdef double value = self.jacobian.logp_grad(position, gradient)
        if not self.enter(position):
            return -INFINITY
        value += self.inner.logp_grad(self.point, self.inner_gradient)
        self.total.logp_grad(position, self.slopes)
        for i in range(self.size):
            gradient[i] += self.slopes[i] * self.inner_gradient[i]
        return value

    def raise_error(self):
        self.inner.raise_error()
