# Sine and cosine on vectors.

from libc.math cimport M_2_PI, cos, sin

from cython_kernels.maths.elementary cimport absolute, nearest_integer
from cython_kernels.maths.lanes cimport LANES, any_lane, below, bits, select, splat, vec


cdef inline void turn(vec quarters, vec r, vec* sine, vec* cosine) noexcept nogil:
    """At whole `quarters` of a circle plus r, for |r| <= pi / 4, by Taylor's series."""
    cdef vec z = r * r
    cdef vec z2 = z * z
    cdef vec odd = (-1.0 / 6 + z * (1.0 / 120)) + z2 * (-1.0 / 5040 + z * (1.0 / 362880))
    cdef vec even = (-1.0 / 2 + z * (1.0 / 24)) + z2 * (-1.0 / 720 + z * (1.0 / 40320))
    odd += z2 * z2 * ((-1.0 / 39916800 + z * (1.0 / 6227020800.0)) + z2 * (-1.0 / 1307674368000.0))
    even += z2 * z2 * (
        (-1.0 / 3628800 + z * (1.0 / 479001600)) + z2 * (-1.0 / 87178291200.0 + z * (1.0 / 20922789888000.0))
    )
    odd, even = r + r * z * odd, 1.0 + z * even
    # Adding 1.5 * 2^52 leaves the count in the lowest bits.
    cdef bits count = <bits>(quarters + 6755399441055744.0)
    cdef bits is_swapped = -(count & 1ULL)
    sine[0] = <vec>(<bits>select(is_swapped, even, odd) ^ ((count & 2ULL) << 62))
    cosine[0] = <vec>(<bits>select(is_swapped, odd, even) ^ (((count + 1ULL) & 2ULL) << 62))


cdef inline void sine_and_cosine(vec x, vec* sine, vec* cosine) noexcept nogil:
    """pi / 2 comes in three parts, whose first two have exact products with up to 2^20 quarters."""
    cdef vec[3] lanes
    cdef double* lane = <double*>&lanes[0]
    cdef int i
    cdef vec quarters = nearest_integer(x * M_2_PI)
    cdef vec r = (x - quarters * 1.5707963267341256) - quarters * 6.077100506303966e-11
    turn(quarters, r - quarters * 2.0222662487959506e-21, sine, cosine)
    cdef bits is_far = below(splat(1e6), absolute(x))
    if any_lane(is_far):
        lanes[0] = x
        for i in range(LANES):
            lane[LANES + i], lane[2 * LANES + i] = sin(lane[i]), cos(lane[i])
        sine[0], cosine[0] = select(is_far, lanes[1], sine[0]), select(is_far, lanes[2], cosine[0])
