from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.split cimport Split
from cython_kernels.workspace cimport Workspace

cdef enum:
    RUNGS = 10

cdef struct Tally:
    # For each coordinate, and then for its distance from the centre: sums over moves.
    double* values
    double* squares
    double* jumps
    double count
    double steps


cdef class AngleTrial(Workspace):
    cdef Split transition
    cdef double draw_cost
    cdef Py_ssize_t stride
    cdef double* centre
    cdef double* previous
    cdef Tally nuts
    cdef Tally[RUNGS] rungs
    cdef void begin(self, const double* centre) noexcept nogil
    cdef void add(self, Tally* tally, const double* start, const double* end, double rate) noexcept nogil
    cdef void observe(self, Stream* stream) noexcept nogil
    cdef void probe(self, Stream* stream) noexcept nogil
    cdef double worth(self, Tally* tally) noexcept nogil
    cdef double best_angle(self) noexcept nogil
