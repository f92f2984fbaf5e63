from libc.math cimport fmin

from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.nuts cimport Nuts


cdef class Split(Nuts):
    cdef public double angle
    cdef public double jitter
    cdef public double nuts_share
    cdef readonly long long subdivisions
    cdef bint rotate(self, Stream* stream) noexcept nogil

    cdef inline double nuts_step(self) noexcept nogil:
        """With fewer than about eight points on an orbit, NUTS would miss its U-turns."""
        return fmin(self.step_size, 0.9) if self.is_split else self.step_size
