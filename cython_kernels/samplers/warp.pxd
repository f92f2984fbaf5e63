from libc.math cimport sqrt

from cython_kernels.density cimport Density
from cython_kernels.samplers.transition cimport Transition

cdef struct Bent:
    double value
    double slope
    double curl  # the derivative of log(slope)


cdef inline Bent bend(double u, double skew) noexcept nogil:
    """u + skew u^2 where that moves away from 0, and on the other side the mirror image of its inverse.

    It has two continuous derivatives, and its inverse is itself with the opposite skew.
    """
    cdef double t = skew * u, root
    if t >= 0:
        return Bent(u * (1 + t), 1 + 2 * t, 2 * skew / (1 + 2 * t))
    root = sqrt(1 - 4 * t)
    return Bent(2 * u / (1 + root), 1 / root, 2 * skew / (1 - 4 * t))


cdef class Warp(Density):
    cdef Density model
    cdef double* centres
    cdef double* skews
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t* bent  # the coordinates whose skew is not 0
    cdef Bent* bends
    cdef double* point
    cdef void list_bent(self) noexcept nogil
    cdef double to_model(self, double* out, const double* position) noexcept nogil
    cdef void from_model(self, double* out, const double* position) noexcept nogil


cdef class Warped(Transition):
    cdef readonly Transition inner
    cdef readonly Warp warp
