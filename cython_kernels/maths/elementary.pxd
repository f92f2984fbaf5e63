# Branch-free exp and log on vectors, within about 2 ulp, with libm's NaN, infinities and subnormals.

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_LN2, M_LOG2E, NAN, sqrt

from cython_kernels.maths.lanes cimport (
    LANES, any_lane, at_most, below, bits, keep, larger, same, select, splat, vec,
)


cdef inline vec absolute(vec x) noexcept nogil:
    return <vec>(<bits>x & 0x7FFFFFFFFFFFFFFFULL)


cdef inline vec at_least(vec x, double bound) noexcept nogil:
    """NaN stays NaN."""
    return larger(splat(bound), x)


cdef inline vec square_root(vec x) noexcept nogil:
    cdef double* lane = <double*>&x
    cdef int i
    for i in range(LANES):
        lane[i] = sqrt(lane[i])
    return x


cdef inline vec nearest_integer(vec x) noexcept nogil:
    """For |x| < 2^51: adding 1.5 * 2^52 pushes the fraction out of the mantissa."""
    return (x + 6755399441055744.0) - 6755399441055744.0


cdef inline vec power_of_two(vec exponent) noexcept nogil:
    """For whole exponents in [-1022, 1023]. The constant is 1.5 * 2^52 plus the exponent's bias."""
    return <vec>(<bits>(exponent + 6755399441056767.0) << 52)


cdef inline vec reduce_by_two(vec x, vec* scale) noexcept nogil:
    """The r for which exp(x) = scale * exp(r), where scale is a normal power of two and |r| < 0.35."""
    cdef vec biased = x * M_LOG2E + 6755399441056767.0
    cdef vec halvings = biased - 6755399441056767.0
    scale[0] = <vec>(<bits>biased << 52)
    # log 2 comes in two parts.
    return (x - halvings * 0.6931471803691238) - halvings * 1.9082149292705877e-10


cdef inline vec reduced_expm1(vec r) noexcept nogil:
    """exp(r) - 1 for |r| < 0.35. The polynomial is a Chebyshev fit."""
    cdef vec r2 = r * r
    cdef vec r4 = r2 * r2
    cdef vec low = (0.5000000000000001 + r * 0.1666666666666667) + r2 * (
        0.04166666666662413 + r * 0.008333333333326136
    )
    cdef vec middle = (0.001388888891721154 + r * 0.00019841269874817515) + r2 * (
        2.4801521299750923e-05 + r * 2.75572554044176e-06
    )
    cdef vec high = 2.7620086491464514e-07 + r * 2.5105215165649368e-08
    return r + r2 * (low + r4 * (middle + r4 * high))


cdef inline vec exponential(vec x) noexcept nogil:
    cdef vec scale
    cdef bits is_far = below(splat(700), absolute(x))
    if not any_lane(is_far):
        x = reduced_expm1(reduce_by_two(x, &scale))
        return scale + scale * x
    # Scaling in two steps overflows and underflows as it should.
    x = -at_least(-at_least(x, -750), -750)
    cdef vec halvings = nearest_integer(x * M_LOG2E)
    cdef vec half = nearest_integer(halvings * 0.5)
    x = (x - halvings * 0.6931471803691238) - halvings * 1.9082149292705877e-10
    return (1.0 + reduced_expm1(x)) * power_of_two(half) * power_of_two(halvings - half)


cdef inline vec decay(vec x) noexcept nogil:
    """exp(-x) for x >= 0, and 0 where that is subnormal."""
    cdef vec scale
    cdef vec excess = reduced_expm1(reduce_by_two(-x, &scale))
    return keep(~below(splat(708), x), scale + scale * excess)


cdef inline vec decay_as_ratio(vec x, vec* denominator) noexcept nogil:
    """The numerator of `decay`, for those that divide anyway. The denominator is within 20% of 1.

    This is the Pade approximant of order 6, with half the terms that a polynomial would need.
    """
    cdef vec scale
    # At -709 the exponent's bits, and so the scale, are 0.
    cdef vec r = reduce_by_two(at_least(-x, -709), &scale)
    cdef vec z = r * r
    cdef vec even = 1.0 + z * (5.0 / 44 + z * (1.0 / 792 + z * (1.0 / 665280)))
    cdef vec odd = 0.5 + z * (1.0 / 66 + z * (1.0 / 15840))
    denominator[0] = even - r * odd
    return scale * (even + r * odd)


cdef inline vec exponential_minus_one(vec x) noexcept nogil:
    cdef vec scale
    cdef vec excess = reduced_expm1(reduce_by_two(-at_least(-at_least(x, -700), -700), &scale))
    cdef vec result = (scale - 1.0) + scale * excess
    if any_lane(below(splat(700), x)):
        return select(below(splat(700), x), exponential(x), result)
    return result


cdef inline vec exponent_of(vec x, vec* mantissa) noexcept nogil:
    cdef bits shifted = <bits>x + 0x00095F619980C433ULL
    mantissa[0] = <vec>((shifted & 0x000FFFFFFFFFFFFFULL) + 0x3FE6A09E667F3BCDULL)
    return <vec>((shifted >> 52) | 0x4330000000000000ULL) - 4503599627371519.0


cdef inline vec split(vec x, vec* mantissa) noexcept nogil:
    """Returns log(x / mantissa), for a mantissa in [sqrt(1/2), sqrt(2)).

    Mantissas can be multiplied by the thousand, so a sum of logs needs only one real log.
    """
    cdef bits ordinary = at_most(splat(DBL_MIN), x) & below(x, splat(INFINITY))
    if not any_lane(~ordinary):
        return exponent_of(x, mantissa) * M_LN2
    cdef bits subnormal = below(x, splat(DBL_MIN))
    cdef vec exponent = exponent_of(select(subnormal, x * 18014398509481984.0, x), mantissa)
    cdef vec edge = select(same(x, splat(0)), splat(-INFINITY), select(at_most(splat(0), x), x, splat(NAN)))
    ordinary = below(splat(0), x) & below(x, splat(INFINITY))
    return select(ordinary, (exponent - keep(subnormal, splat(54))) * M_LN2, edge)


cdef inline vec twice_artanh(vec s) noexcept nogil:
    """log((1 + s) / (1 - s)) for |s| < 0.172."""
    cdef vec z = s * s
    cdef vec z2 = z * z
    cdef vec z4 = z2 * z2
    cdef vec low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9))
    cdef vec high = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17))
    return 2.0 * s + s * z * (low + z4 * (high + z4 * (2.0 / 19)))


cdef inline vec logarithm(vec x) noexcept nogil:
    cdef vec mantissa
    cdef vec whole = split(x, &mantissa)
    return whole + twice_artanh((mantissa - 1.0) / (mantissa + 1.0))


cdef inline vec logarithm_near_one(vec x) noexcept nogil:
    """For x in [1/2, sqrt(2)]."""
    cdef bits small = below(x, splat(0.7071))
    x += keep(small, x)
    return twice_artanh((x - 1.0) / (x + 1.0)) - keep(small, splat(M_LN2))


cdef inline vec logarithm_one_plus(vec x) noexcept nogil:
    cdef vec mantissa
    cdef vec whole = split(1.0 + x, &mantissa)
    cdef vec excess = select(same(whole, splat(0)), x, mantissa - 1.0)
    return whole + twice_artanh(excess / (2.0 + excess))


cdef inline void share(vec numerator, vec denominator, vec* lesser, vec* greater) noexcept nogil:
    """The logistic function at -|x| and at |x|, from `decay_as_ratio` of |x|."""
    cdef vec reciprocal = splat(1) / (numerator + denominator)
    lesser[0], greater[0] = numerator * reciprocal, denominator * reciprocal


cdef inline vec logarithm_one_plus_ratio(vec numerator, vec denominator) noexcept nogil:
    """For a ratio in [0, 1], which needs no splitting."""
    cdef bits large = below(0.4142 * denominator, numerator)
    cdef vec shift = keep(large, denominator)
    cdef vec s = (numerator - shift) / (numerator + shift + 2.0 * denominator)
    return keep(large, splat(M_LN2)) + twice_artanh(s)
