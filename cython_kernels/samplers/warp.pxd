from libc.math cimport asinh, sinh, sqrt

from cython_kernels.density cimport Density
from cython_kernels.samplers.transition cimport Transition

cdef struct Shape:
    # At most one of `skew` and `tails` is not 0.
    double centre
    double skew
    double tails

cdef struct Bent:
    double value
    double slope
    double curl  # the derivative of log(slope)


cdef inline Bent bend(double centre, double u, double skew) noexcept nogil:
    """u + skew u^2 where that moves away from 0, and on the other side the mirror image of its inverse.

    It has two continuous derivatives, and its inverse is itself with the opposite skew.
    """
    cdef double t = skew * u, root
    if t >= 0:
        return Bent(centre + u * (1 + t), 1 + 2 * t, 2 * skew / (1 + 2 * t))
    root = sqrt(1 - 4 * t)
    return Bent(centre + 2 * u / (1 + root), 1 / root, 2 * skew / (1 - 4 * t))


cdef inline Bent bend_to_model(const Shape* shape, double z) noexcept nogil:
    if not shape.tails:
        return bend(shape.centre, z - shape.centre, shape.skew)
    cdef double s = sinh(shape.tails * (z - shape.centre)), slope = sqrt(1 + s * s)
    return Bent(shape.centre + s / shape.tails, slope, shape.tails * s / slope)


cdef inline Bent bend_from_model(const Shape* shape, double x) noexcept nogil:
    if not shape.tails:
        return bend(shape.centre, x - shape.centre, -shape.skew)
    cdef double s = shape.tails * (x - shape.centre), square = 1 + s * s
    return Bent(shape.centre + asinh(s) / shape.tails, 1 / sqrt(square), -shape.tails * s / square)


cdef inline bint is_bent(const Shape* shape) noexcept nogil:
    return shape.skew != 0 or shape.tails != 0


cdef class Warp(Density):
    cdef Density model
    cdef Shape* shapes
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t* bent  # which coordinates are
    cdef Bent* bends
    cdef double* point
    cdef void list_bent(self) noexcept nogil
    cdef double to_model(self, double* out, const double* position) noexcept nogil
    cdef void from_model(self, double* out, const double* position) noexcept nogil


cdef class Warped(Transition):
    cdef readonly Transition inner
    cdef readonly Warp warp
