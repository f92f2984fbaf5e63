"""Elementwise powers, circular functions and the Normal's distribution function, with their derivatives."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, log, pow

from cython_kernels.maths.circular cimport sine_and_cosine
from cython_kernels.maths.elementary cimport absolute, decay, exponential, logarithm, split
from cython_kernels.maths.gaussian cimport scaled_tail
from cython_kernels.maths.lanes cimport (
    LANES, any_lane, at_most, below, bits, keep, load, same, select, splat, store, vec,
)
from cython_kernels.tape.instruction cimport Instruction
from cython_kernels.tape.sweep cimport Element, no_stage, sweep_once


cdef inline void sin_rule(Element* e) noexcept nogil:
    sine_and_cosine(e.a, &e.value, &e.da)


cdef double sin_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, no_stage, sin_rule, 1, False)


cdef inline void cos_rule(Element* e) noexcept nogil:
    sine_and_cosine(e.a, &e.da, &e.value)
    e.da = -e.da


cdef double cos_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, no_stage, cos_rule, 1, False)


cdef void power_by_lanes(double* cells) noexcept nogil:
    """Turns vectors of bases and exponents into the powers and their two derivatives."""
    cdef int i
    cdef double base, exponent
    for i in range(LANES):
        base, exponent = cells[i], cells[LANES + i]
        cells[i] = pow(base, exponent)
        cells[LANES + i] = exponent * pow(base, exponent - 1) if exponent != 0 else 0
        cells[2 * LANES + i] = cells[i] * log(base) if cells[i] != 0 else 0


cdef inline void power_rule(Element* e) noexcept nogil:
    """exp(b log a), whose error is that of rounding the product. The C library takes the odd cases."""
    cdef bits is_zero = same(e.a, splat(0)) & below(splat(0), e.b)
    cdef vec base = select(is_zero, splat(1), e.a)
    cdef vec log_base = logarithm(base)
    cdef double[3 * LANES] cells
    cdef bits is_odd = ~(at_most(splat(DBL_MIN), base) & below(absolute(e.b * log_base), splat(700)))
    e.value = keep(~is_zero, exponential(e.b * log_base))
    e.da = select(
        is_zero, keep(at_most(e.b, splat(1)), select(same(e.b, splat(1)), e.b, splat(INFINITY))),
        e.b * e.value / base,
    )
    e.db = e.value * log_base
    if any_lane(is_odd):
        store(cells, e.a)
        store(&cells[LANES], e.b)
        power_by_lanes(cells)
        e.value = select(is_odd, load(cells), e.value)
        e.da = select(is_odd, load(&cells[LANES]), e.da)
        e.db = select(is_odd, load(&cells[2 * LANES]), e.db)


cdef double power_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, no_stage, power_rule, 2, False)


cdef inline void tail_stage(Element* e) noexcept nogil:
    e.u, e.v = decay(0.5 * e.a * e.a), scaled_tail(absolute(e.a))


cdef inline void Phi_rule(Element* e) noexcept nogil:
    cdef vec tail = e.u * e.v
    e.value = select(below(e.a, splat(0)), tail, 1.0 - tail)
    e.da = 0.3989422804014327 * e.u


cdef double Phi_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, tail_stage, Phi_rule, 1, False)


cdef inline void log_Phi_rule(Element* e) noexcept nogil:
    """Below 0 the bell's exponent stays outside the log, so nothing underflows."""
    cdef bits is_negative = below(e.a, splat(0))
    cdef vec half_square = 0.5 * e.a * e.a
    cdef vec bell = select(is_negative, splat(1), e.u)
    cdef vec tail = bell * e.v
    cdef vec rest = select(is_negative, tail, 1.0 - tail)
    # Above 0, the second term restores what rounding took from a tiny tail.
    e.value = split(rest, &e.factor) - select(is_negative, half_square, tail + (rest - 1.0))
    e.da = 0.3989422804014327 * bell / rest


cdef double log_Phi_kernel(Instruction* instruction) noexcept nogil:
    return sweep_once(instruction, tail_stage, log_Phi_rule, 1, True)


KERNELS = {
    "sin": <size_t>sin_kernel,
    "cos": <size_t>cos_kernel,
    "power": <size_t>power_kernel,
    "Phi": <size_t>Phi_kernel,
    "log_Phi": <size_t>log_Phi_kernel,
}
