"""Logs of the regularised incomplete gamma and beta functions, for truncated distributions.

They come from SciPy, whose import is slow, so only a model that needs them loads this module.
"""

from libc.math cimport exp, fmin, log, log1p, sqrt
from scipy.special.cython_special cimport betainc, betaln, gammainc, gammaincc, gammaln

from cython_kernels.tape.instruction cimport Instruction
from cython_kernels.tape.scalar_sweep cimport ScalarRule, sweep_scalars


cdef double shape_slope(ScalarRule rule, const double* x, int arity, int shape) noexcept nogil:
    """The derivative by a shape has no closed form. Central differences give about nine digits."""
    cdef double[3] moved
    cdef double step = 1e-5 * fmin(x[shape], sqrt(x[shape])), above
    cdef int j
    for j in range(arity):
        moved[j] = x[j]
    moved[shape] = x[shape] + step
    above = rule(moved, NULL)
    moved[shape] = x[shape] - step
    return (above - rule(moved, NULL)) / (2 * step)


cdef double gamma_hazard(const double* x, double log_probability) noexcept nogil:
    return exp((x[0] - 1) * log(x[1]) - x[1] - gammaln(x[0]) - log_probability)


cdef double log_gamma_below_rule(const double* x, double* slopes) noexcept nogil:
    """log P(Gamma(x[0], 1) <= x[1])."""
    cdef double value = log(gammainc(x[0], x[1]))
    if slopes:
        slopes[0] = shape_slope(log_gamma_below_rule, x, 2, 0)
        slopes[1] = gamma_hazard(x, value)
    return value


cdef double log_gamma_above_rule(const double* x, double* slopes) noexcept nogil:
    """log P(Gamma(x[0], 1) > x[1])."""
    cdef double value = log(gammaincc(x[0], x[1]))
    if slopes:
        slopes[0] = shape_slope(log_gamma_above_rule, x, 2, 0)
        slopes[1] = -gamma_hazard(x, value)
    return value


cdef double log_beta_below_rule(const double* x, double* slopes) noexcept nogil:
    """log P(Beta(x[0], x[1]) <= x[2])."""
    cdef double value = log(betainc(x[0], x[1], x[2]))
    if slopes:
        slopes[0] = shape_slope(log_beta_below_rule, x, 3, 0)
        slopes[1] = shape_slope(log_beta_below_rule, x, 3, 1)
        slopes[2] = exp((x[0] - 1) * log(x[2]) + (x[1] - 1) * log1p(-x[2]) - betaln(x[0], x[1]) - value)
    return value


cdef double log_gamma_below_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, log_gamma_below_rule, 2)


cdef double log_gamma_above_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, log_gamma_above_rule, 2)


cdef double log_beta_below_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, log_beta_below_rule, 3)


KERNELS = {
    "log_gamma_below": <size_t>log_gamma_below_kernel,
    "log_gamma_above": <size_t>log_gamma_above_kernel,
    "log_beta_below": <size_t>log_beta_below_kernel,
}
