from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.transition cimport Adaptation, Transition


cdef class Slice(Transition):
    cdef double* widths
    cdef double* jumps
    cdef double density_at(self, Py_ssize_t i, double x) noexcept nogil
    cdef void step_coordinate(self, Py_ssize_t i, Stream* stream) noexcept nogil


cdef class WidthAdaptation(Adaptation):
    cdef Slice transition
