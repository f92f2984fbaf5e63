"""Elementwise exponentials, logarithms and gamma functions, with their derivatives."""

from cython_kernels.maths.elementary cimport (
    absolute, at_least, decay_as_ratio, exponential, exponential_minus_one, logarithm, logarithm_one_plus,
    logarithm_one_plus_ratio, share, split,
)
from cython_kernels.maths.gamma cimport Raised, digamma_remainder, raise_argument, stirling_remainder
from cython_kernels.maths.lanes cimport below, bits, keep, same, select, splat, vec
from cython_kernels.tape.instruction cimport Instruction
from cython_kernels.tape.sweep cimport Element, no_stage, sweep, sweep_once


cdef inline void exp_rule(Element* e) noexcept nogil:
    e.value = exponential(e.a)
    e.da = e.out


cdef double exp_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, exp_rule, 1, False)


cdef inline void expm1_rule(Element* e) noexcept nogil:
    e.value = exponential_minus_one(e.a)
    e.da = exponential(e.a)


cdef double expm1_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, no_stage, expm1_rule, 1, False)


cdef inline void log_rule(Element* e) noexcept nogil:
    e.value = split(e.a, &e.factor)
    e.da = splat(1) / e.a


cdef double log_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, log_rule, 1, True)


cdef inline void log1p_rule(Element* e) noexcept nogil:
    e.value = logarithm_one_plus(e.a)
    e.da = splat(1) / (1.0 + e.a)


cdef double log1p_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, log1p_rule, 1, False)


cdef inline void odds_stage(Element* e) noexcept nogil:
    e.u = decay_as_ratio(absolute(e.a), &e.v)


cdef inline void sigmoid_rule(Element* e) noexcept nogil:
    cdef vec lesser, greater
    share(e.u, e.v, &lesser, &greater)
    e.value = select(below(e.a, splat(0)), lesser, greater)
    e.da = lesser * greater


cdef double sigmoid_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, odds_stage, sigmoid_rule, 1, False)


cdef inline void softplus_rule(Element* e) noexcept nogil:
    e.value = at_least(e.a, 0) + logarithm_one_plus_ratio(e.u, e.v)
    e.da = select(below(e.a, splat(0)), e.u, e.v) / (e.u + e.v)


cdef double softplus_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, odds_stage, softplus_rule, 1, False)


cdef inline void tanh_rule(Element* e) noexcept nogil:
    cdef vec excess = exponential_minus_one(-2.0 * absolute(e.a))
    e.value = select(below(e.a, splat(0)), excess, -excess) / (2.0 + excess)
    e.da = 1.0 - e.out * e.out


cdef double tanh_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, tanh_rule, 1, False)


cdef inline void log_gamma_rule(Element* e) noexcept nogil:
    cdef Raised raised
    raise_argument(e.a, below(e.a, splat(10)), &raised)
    cdef vec x = raised.argument
    cdef vec log_x = logarithm(x)
    e.value = -split(raised.product, &e.factor)
    e.factor = splat(1) / e.factor
    e.value += (x - 0.5) * (log_x - 1.0) + 0.41893853320467274 + stirling_remainder(x)
    # At its two roots the terms would cancel only up to rounding.
    cdef bits is_root = same(e.a, splat(1)) | same(e.a, splat(2))
    e.value, e.factor = keep(~is_root, e.value), select(is_root, splat(1), e.factor)
    e.da = log_x + digamma_remainder(x) - raised.slope


cdef double log_gamma_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, no_stage, log_gamma_rule, 1, True)


cdef inline void log_rising_rule(Element* e) noexcept nogil:
    """log Gamma(a + b) - log Gamma(a), for a > 0 and b >= 0, without cancellation at large a."""
    cdef Raised low, high
    cdef bits small = below(e.a, splat(10))
    raise_argument(e.a, small, &low)
    raise_argument(e.a + e.b, small, &high)
    cdef vec log_ratio = logarithm_one_plus(e.b / low.argument)
    cdef vec log_high = logarithm(high.argument)
    e.value = split(low.product / high.product, &e.factor)
    e.value += (
        (low.argument - 0.5) * log_ratio + e.b * (log_high - 1.0)
        + (stirling_remainder(high.argument) - stirling_remainder(low.argument))
    )
    cdef vec high_remainder = digamma_remainder(high.argument) - high.slope
    e.da = log_ratio + (high_remainder - (digamma_remainder(low.argument) - low.slope))
    e.db = log_high + high_remainder


cdef double log_rising_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, no_stage, log_rising_rule, 2, True)


KERNELS = {
    "exp": <size_t>exp_kernel,
    "expm1": <size_t>expm1_kernel,
    "log": <size_t>log_kernel,
    "log1p": <size_t>log1p_kernel,
    "sigmoid": <size_t>sigmoid_kernel,
    "softplus": <size_t>softplus_kernel,
    "tanh": <size_t>tanh_kernel,
    "log_gamma": <size_t>log_gamma_kernel,
    "log_rising": <size_t>log_rising_kernel,
}
