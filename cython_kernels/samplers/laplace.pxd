from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.ascent cimport Ascent
from cython_kernels.samplers.fisher cimport FisherFit
from cython_kernels.samplers.metric cimport Metric
from cython_kernels.workspace cimport Workspace

cdef enum Likeness:
    UNLIKE
    ROUGH
    CLOSE


cdef class Laplace(Workspace):
    cdef Ascent ascent
    cdef FisherFit fisher
    cdef Metric metric
    cdef bint is_dense
    cdef double* noise
    cdef double* point
    cdef double* gradient
    cdef double* force
    cdef double draw(self, double scale, Stream* stream) noexcept nogil
    cdef double probe(self, bint is_dense, Stream* stream) noexcept nogil
    cdef bint find_mode(self, const double* position, Stream* stream) noexcept nogil
    cdef double misfit(self, Stream* stream) noexcept nogil
    cdef Likeness start(self, double* position, Stream* stream) noexcept nogil
