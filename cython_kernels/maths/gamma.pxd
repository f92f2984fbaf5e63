# log Gamma and digamma of positive vectors, by Stirling's series. Arguments under 10 are first
# raised by 10 with the recurrence Gamma(x + 1) = x Gamma(x).

from cython_kernels.maths.elementary cimport logarithm
from cython_kernels.maths.lanes cimport below, bits, keep, select, splat, vec

cdef struct Raised:
    vec argument
    vec product  # Gamma(argument) / Gamma(x)
    vec slope  # the derivative of log(product)


cdef inline void raise_argument(vec x, bits small, Raised* raised) noexcept nogil:
    cdef vec product = x
    cdef vec derivative = splat(1)
    cdef int step
    for step in range(1, 10):
        derivative = derivative * (x + <double>step) + product
        product = product * (x + <double>step)
    raised.argument = x + keep(small, splat(10))
    raised.product = select(small, product, splat(1))
    raised.slope = keep(small, derivative / product)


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


cdef inline vec log_gamma(vec x) noexcept nogil:
    cdef Raised raised
    raise_argument(x, below(x, splat(10)), &raised)
    x = raised.argument
    cdef vec leading = (x - 0.5) * (logarithm(x) - 1.0) + 0.41893853320467274
    return leading + stirling_remainder(x) - logarithm(raised.product)


cdef inline vec digamma(vec x) noexcept nogil:
    cdef Raised raised
    raise_argument(x, below(x, splat(10)), &raised)
    return logarithm(raised.argument) + digamma_remainder(raised.argument) - raised.slope
