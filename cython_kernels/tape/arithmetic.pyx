"""Elementwise arithmetic and comparisons, with their derivatives."""

from libc.math cimport INFINITY

from cython_kernels.maths.elementary cimport absolute, square_root
from cython_kernels.maths.lanes cimport at_most, below, bits, differs, keep, same, select, splat
from cython_kernels.tape.instruction cimport Instruction
from cython_kernels.tape.sweep cimport Element, sweep


cdef inline void choose(Element* e, bits takes_a) noexcept nogil:
    """`a` or `b`, and NaN if either is."""
    takes_a |= differs(e.a, e.a)
    e.value = select(takes_a, e.a, e.b)
    e.da = keep(takes_a, splat(1))
    e.db = 1.0 - e.da


cdef inline void indicate(Element* e, bits holds) noexcept nogil:
    e.value = keep(holds, splat(1))
    e.da = e.db = splat(0)


cdef inline void identity_rule(Element* e) noexcept nogil:
    e.value = e.a
    e.da = splat(1)


cdef double identity_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, identity_rule, 1, False)


cdef inline void add_rule(Element* e) noexcept nogil:
    e.value = e.a + e.b
    e.da = e.db = splat(1)


cdef double add_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, add_rule, 2, False)


cdef inline void subtract_rule(Element* e) noexcept nogil:
    e.value = e.a - e.b
    e.da = splat(1)
    e.db = splat(-1)


cdef double subtract_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, subtract_rule, 2, False)


cdef inline void multiply_rule(Element* e) noexcept nogil:
    e.value = e.a * e.b
    e.da = e.b
    e.db = e.a


cdef double multiply_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, multiply_rule, 2, False)


cdef inline void multiply_add_rule(Element* e) noexcept nogil:
    e.value = e.a * e.b + e.c
    e.da = e.b
    e.db = e.a
    e.dc = splat(1)


cdef double multiply_add_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, multiply_add_rule, 3, False)


cdef inline void scaled_difference_rule(Element* e) noexcept nogil:
    e.dc = e.a - e.b
    e.value = e.dc * e.c
    e.da = e.c
    e.db = -e.c


cdef double scaled_difference_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, scaled_difference_rule, 3, False)


cdef inline void divide_rule(Element* e) noexcept nogil:
    e.value = e.a / e.b
    e.da = splat(1) / e.b
    e.db = -e.out * e.da


cdef double divide_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, divide_rule, 2, False)


cdef inline void square_rule(Element* e) noexcept nogil:
    e.value = e.a * e.a
    e.da = 2.0 * e.a


cdef double square_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, square_rule, 1, False)


cdef inline void sqrt_rule(Element* e) noexcept nogil:
    e.value = square_root(e.a)
    e.da = splat(0.5) / e.out


cdef double sqrt_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, sqrt_rule, 1, False)


cdef inline void abs_rule(Element* e) noexcept nogil:
    e.value = absolute(e.a)
    e.da = keep(below(splat(0), e.a), splat(1)) - keep(below(e.a, splat(0)), splat(1))


cdef double abs_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, abs_rule, 1, False)


cdef inline void minimum_rule(Element* e) noexcept nogil:
    choose(e, below(e.a, e.b))


cdef double minimum_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, minimum_rule, 2, False)


cdef inline void maximum_rule(Element* e) noexcept nogil:
    choose(e, below(e.b, e.a))


cdef double maximum_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, maximum_rule, 2, False)


cdef inline void where_rule(Element* e) noexcept nogil:
    cdef bits chosen = differs(e.a, splat(0))
    e.value = select(chosen, e.b, e.c)
    e.da = splat(0)
    e.db = keep(chosen, splat(1))
    e.dc = 1.0 - e.db


cdef double where_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, where_rule, 3, False)


cdef inline void less_rule(Element* e) noexcept nogil:
    indicate(e, below(e.a, e.b))


cdef double less_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, less_rule, 2, False)


cdef inline void less_equal_rule(Element* e) noexcept nogil:
    indicate(e, at_most(e.a, e.b))


cdef double less_equal_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, less_equal_rule, 2, False)


cdef inline void equal_rule(Element* e) noexcept nogil:
    indicate(e, same(e.a, e.b))


cdef double equal_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, equal_rule, 2, False)


cdef inline void barrier_rule(Element* e) noexcept nogil:
    """0 if b <= a <= c, and otherwise minus infinity."""
    e.value = keep(~(at_most(e.b, e.a) & at_most(e.a, e.c)), splat(-INFINITY))
    e.da = e.db = e.dc = splat(0)


cdef double barrier_kernel(Instruction* instruction) noexcept nogil:
    return sweep(instruction, barrier_rule, 3, False)


KERNELS = {
    "identity": <size_t>identity_kernel,
    "add": <size_t>add_kernel,
    "subtract": <size_t>subtract_kernel,
    "multiply": <size_t>multiply_kernel,
    "multiply_add": <size_t>multiply_add_kernel,
    "scaled_difference": <size_t>scaled_difference_kernel,
    "divide": <size_t>divide_kernel,
    "square": <size_t>square_kernel,
    "sqrt": <size_t>sqrt_kernel,
    "abs": <size_t>abs_kernel,
    "minimum": <size_t>minimum_kernel,
    "maximum": <size_t>maximum_kernel,
    "where": <size_t>where_kernel,
    "less": <size_t>less_kernel,
    "less_equal": <size_t>less_equal_kernel,
    "equal": <size_t>equal_kernel,
    "barrier": <size_t>barrier_kernel,
}
