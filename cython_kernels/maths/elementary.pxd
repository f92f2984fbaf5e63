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


cdef inline vec reduced_expm1(vec x, vec halvings) noexcept nogil:
    """exp(r) - 1 for r = x - halvings * log 2, by its Taylor series. log 2 comes in two parts."""
    cdef vec r = (x - halvings * 0.6931471803691238) - halvings * 1.9082149292705877e-10
    cdef vec r2 = r * r
    cdef vec r4 = r2 * r2
    cdef vec low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120))
    cdef vec middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    cdef vec high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600)
    return r + r2 * (low + r4 * (middle + r4 * high))


cdef inline vec exponential(vec x) noexcept nogil:
    cdef vec halvings = nearest_integer(x * M_LOG2E)
    if not any_lane(below(splat(700), absolute(x))):
        return power_of_two(halvings) + power_of_two(halvings) * reduced_expm1(x, halvings)
    x = -at_least(-at_least(x, -750), -750)
    halvings = nearest_integer(x * M_LOG2E)
    # Scaling in two steps overflows and underflows as it should.
    cdef vec half = nearest_integer(halvings * 0.5)
    return (1.0 + reduced_expm1(x, halvings)) * power_of_two(half) * power_of_two(halvings - half)


cdef inline vec decay(vec x) noexcept nogil:
    """exp(-x) for x >= 0, and 0 where that is subnormal."""
    cdef vec halvings = nearest_integer(x * -M_LOG2E)
    cdef vec scale = power_of_two(halvings)
    return keep(~below(splat(708), x), scale + scale * reduced_expm1(-x, halvings))


cdef inline vec exponential_minus_one(vec x) noexcept nogil:
    cdef vec clipped = -at_least(-at_least(x, -700), -700)
    cdef vec halvings = nearest_integer(clipped * M_LOG2E)
    cdef vec scale = power_of_two(halvings)
    cdef vec result = (scale - 1.0) + scale * reduced_expm1(clipped, halvings)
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


cdef inline vec logarithm_one_plus_fraction(vec x) noexcept nogil:
    """log(1 + x) for x in [0, 1], which needs no splitting."""
    cdef bits large = below(splat(0.4142), x)
    cdef vec s = (x - keep(large, splat(1))) / (x + select(large, splat(3), splat(2)))
    return keep(large, splat(M_LN2)) + twice_artanh(s)


cdef inline vec logistic(vec x) noexcept nogil:
    cdef vec tail = decay(absolute(x))
    return select(below(x, splat(0)), tail, splat(1)) / (1.0 + tail)


cdef inline vec softplus(vec x) noexcept nogil:
    return at_least(x, 0) + logarithm_one_plus_fraction(decay(absolute(x)))
