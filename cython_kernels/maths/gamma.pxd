# The parts of log Gamma and digamma of positive vectors, by Stirling's series. Arguments under 10
# are first raised by 10 with the recurrence Gamma(x + 1) = x Gamma(x).

from cython_kernels.maths.lanes cimport below, bits, keep, select, splat, vec

cdef struct Raised:
    vec argument
    vec product  # Gamma(argument) / Gamma(x)
    vec slope  # the derivative of log(product)


cdef inline void raise_argument(vec x, bits small, Raised* raised) noexcept nogil:
    # (x + k) (x + 9 - k) = y + k (9 - k), so the ten factors are five.
    cdef vec y = x * (x + 9.0)
    cdef vec low = y * (y + 8.0)
    cdef vec middle = (y + 14.0) * (y + 18.0)
    cdef vec product = low * middle * (y + 20.0)
    cdef vec derivative = ((2.0 * y + 8.0) * middle + low * (2.0 * y + 32.0)) * (y + 20.0) + low * middle
    raised.argument = x + keep(small, splat(10))
    raised.product = select(small, product, splat(1))
    raised.slope = keep(small, derivative * (2.0 * x + 9.0) / product)


cdef inline vec stirling_remainder(vec x) noexcept nogil:
    """log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2."""
    cdef vec r = splat(1) / x
    cdef vec z = r * r
    cdef vec high = 1.0 / 1188 + z * (-691.0 / 360360 + z * (1.0 / 156))
    return r * (1.0 / 12 + z * (-1.0 / 360 + z * (1.0 / 1260 + z * (-1.0 / 1680 + z * high))))


cdef inline vec digamma_remainder(vec x) noexcept nogil:
    """digamma(x) - log x."""
    cdef vec r = splat(1) / x
    cdef vec z = r * r
    cdef vec high = -1.0 / 132 + z * (691.0 / 32760 + z * (-1.0 / 12))
    return -0.5 * r + z * (-1.0 / 12 + z * (1.0 / 120 + z * (-1.0 / 252 + z * (1.0 / 240 + z * high))))
