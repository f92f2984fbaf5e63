"""Elementwise functions from the C library, with their derivatives."""

from libc.math cimport M_SQRT1_2, atan2, cos, erfc, exp, floor, log, log1p, pow, sin

from cython_kernels.tape.instruction cimport Instruction
from cython_kernels.tape.scalar_sweep cimport sweep_scalars

cdef double LOG_ROOT_TWO_PI = 0.9189385332046728


cdef double sin_rule(const double* x, double* slopes) noexcept nogil:
    if slopes:
        slopes[0] = cos(x[0])
    return sin(x[0])


cdef double sin_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, sin_rule, 1)


cdef double cos_rule(const double* x, double* slopes) noexcept nogil:
    if slopes:
        slopes[0] = -sin(x[0])
    return cos(x[0])


cdef double cos_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, cos_rule, 1)


cdef double arccot_rule(const double* x, double* slopes) noexcept nogil:
    """In (0, pi), and exact in its tail, unlike pi / 2 - arctan."""
    if slopes:
        slopes[0] = -1 / (1 + x[0] * x[0])
    return atan2(1, x[0])


cdef double arccot_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, arccot_rule, 1)


cdef double floor_rule(const double* x, double* slopes) noexcept nogil:
    if slopes:
        slopes[0] = 0
    return floor(x[0])


cdef double floor_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, floor_rule, 1)


cdef double power_rule(const double* x, double* slopes) noexcept nogil:
    cdef double value = pow(x[0], x[1])
    if slopes:
        slopes[0] = x[1] * pow(x[0], x[1] - 1) if x[1] != 0 else 0
        slopes[1] = value * log(x[0]) if value != 0 else 0
    return value


cdef double power_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, power_rule, 2)


cdef double Phi_rule(const double* x, double* slopes) noexcept nogil:
    if slopes:
        slopes[0] = exp(-0.5 * x[0] * x[0] - LOG_ROOT_TWO_PI)
    return 0.5 * erfc(-x[0] * M_SQRT1_2)


cdef double Phi_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, Phi_rule, 1)


cdef double log_Phi_rule(const double* x, double* slopes) noexcept nogil:
    cdef double z = x[0], log_density = -0.5 * z * z - LOG_ROOT_TWO_PI, value, hazard
    cdef int depth
    if z < -20:
        # Laplace's continued fraction for density / Phi, where erfc would soon underflow.
        hazard = -z
        for depth in range(10, 0, -1):
            hazard = depth / hazard - z
        if slopes:
            slopes[0] = hazard
        return log_density - log(hazard)
    value = log1p(-0.5 * erfc(z * M_SQRT1_2)) if z > 0 else log(0.5 * erfc(-z * M_SQRT1_2))
    if slopes:
        slopes[0] = exp(log_density - value)
    return value


cdef double log_Phi_kernel(Instruction* instruction) noexcept nogil:
    return sweep_scalars(instruction, log_Phi_rule, 1)


KERNELS = {
    "sin": <size_t>sin_kernel,
    "cos": <size_t>cos_kernel,
    "arccot": <size_t>arccot_kernel,
    "floor": <size_t>floor_kernel,
    "power": <size_t>power_kernel,
    "Phi": <size_t>Phi_kernel,
    "log_Phi": <size_t>log_Phi_kernel,
}
