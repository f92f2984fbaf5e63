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


@cython.final
cdef class Nuts(Hamiltonian):
    cdef int max_depth
    cdef Point** released
    cdef int released_count
    cdef int used_count
    cdef double signed_step
    cdef double acceptance_sum
    cdef Py_ssize_t steps
    cdef void release(self, Point* point) noexcept nogil
    cdef bint turns(self, Point* near, Point* far) noexcept nogil
    cdef Outcome merge(self, Span* span, Span* beyond, bint takes_beyond) noexcept nogil
    cdef Outcome grow(self, Span* span, Point* start, int depth, Stream* stream) noexcept nogil
