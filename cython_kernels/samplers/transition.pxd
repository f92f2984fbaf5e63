from libc.math cimport exp

from cython_kernels.density cimport Density
from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.packer cimport Packer
from cython_kernels.workspace cimport Workspace


cdef class Transition(Workspace):
    cdef readonly Density density
    cdef readonly tuple statistic_names
    cdef Py_ssize_t size
    cdef double* position
    cdef double log_density
    cdef double* statistics
    cdef int carry(self, Packer* packer) except -1
    cdef void refresh(self) noexcept nogil
    cdef bint step(self, Stream* stream) noexcept nogil
    cdef void complete(self) noexcept nogil


cdef class Adaptation(Workspace):
    cdef bint is_settled  # ends warm-up early
    cdef int carry(self, Packer* packer) except -1
    cdef void begin(self, Stream* stream) noexcept nogil
    cdef void learn(self, Py_ssize_t iteration, bint moved, Stream* stream) noexcept nogil
    cdef void finish(self) noexcept nogil


cdef inline double acceptance(double log_ratio) noexcept nogil:
    """min(1, ratio), and 0 for NaN."""
    if log_ratio >= 0:
        return 1
    return exp(log_ratio) if log_ratio > -700 else 0
