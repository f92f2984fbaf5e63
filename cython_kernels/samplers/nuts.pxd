cimport cython

from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.hamiltonian cimport Hamiltonian, Point

cdef enum Outcome:
    GROWING
    TURNING
    DIVERGED

cdef struct Span:
    # A stretch of trajectory. It holds one reference to each of its three points.
    Point* near
    Point* far  # the end from which it grows
    Point* chosen
    double weight  # the sum of exp(-energy error)


cdef class Nuts(Hamiltonian):
    cdef int max_depth
    cdef Point** released
    cdef int released_count
    cdef int used_count
    cdef double signed_step
    cdef double acceptance_sum
    cdef Py_ssize_t steps

    @cython.final
    cdef void release(self, Point* point) noexcept nogil

    @cython.final
    cdef bint turns(self, Point* near, Point* far) noexcept nogil

    @cython.final
    cdef Outcome merge(self, Span* span, Span* beyond, bint takes_beyond) noexcept nogil

    @cython.final
    cdef Outcome grow(self, Span* span, Point* start, int depth, Stream* stream) noexcept nogil

    cdef bint explore(self, double step_size, Stream* stream) noexcept nogil
