"""Elementwise functions from the C library, with their derivatives."""

from libc.math cimport atan2, floor

from cython_kernels.tape.instruction cimport Instruction
from cython_kernels.tape.scalar_sweep cimport sweep_scalars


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


KERNELS = {"arccot": <size_t>arccot_kernel, "floor": <size_t>floor_kernel}
