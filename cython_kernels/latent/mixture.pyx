"""The sum over independent states, and draws of them. `table.pxd` describes the operands."""

from libc.math cimport NAN

from cython_kernels.latent.table cimport BLOCK, Block, pull_block, weigh
from cython_kernels.maths.elementary cimport logarithm, split
from cython_kernels.maths.lanes cimport (
    LANES, bits, differs, first_lanes, keep, load, select, splat, store, total, vec,
)
from cython_kernels.random.stream cimport uniform
from cython_kernels.tape.instruction cimport BACKWARD, FORWARD, TOTAL, Instruction


cdef double mixture_kernel(Instruction* instruction) noexcept nogil:
    """The log of each column's sum. The adjoint of a row is its state's posterior probability."""
    cdef Py_ssize_t start, i
    cdef Block block
    cdef double scale = instruction.weight * instruction.out.value[0]
    cdef vec sums, mantissa, product, weight, running = splat(0)
    cdef bits live
    for start from 0 <= start < instruction.size by BLOCK:
        weigh(&block, instruction, start)
        product = splat(1)
        for i from 0 <= i < block.count by LANES:
            sums = load(block.sums + i)
            if instruction.mode == FORWARD:
                store(instruction.out.value + start + i, load(block.peaks + i) + logarithm(sums))
            elif instruction.mode == BACKWARD:
                weight = load(instruction.out.adjoint + start + i)
                store(instruction.out.adjoint + start + i, splat(0))
                store(block.sums + i, keep(differs(weight, splat(0)), weight / sums))
            else:
                live = first_lanes(block.count - i)
                running += keep(live, load(block.peaks + i) + split(sums, &mantissa))
                product *= select(live, mantissa, splat(1))
                store(block.sums + i, splat(scale) / sums)
        if instruction.mode != FORWARD and instruction.mode != BACKWARD:
            running += logarithm(product)
        if instruction.mode != FORWARD and instruction.mode != TOTAL:
            pull_block(&block, instruction, start)
    if instruction.mode == FORWARD or instruction.mode == BACKWARD:
        return 0
    if instruction.mode != TOTAL and instruction.out.adjoint != NULL:
        instruction.out.adjoint[0] += instruction.weight * total(running)
    return scale * total(running)


cdef inline double choose_states(Instruction* instruction, bint is_random) noexcept nogil:
    cdef Py_ssize_t start, i, state, chosen
    cdef Block block
    cdef double level, passed, weight
    for start from 0 <= start < instruction.size by BLOCK:
        weigh(&block, instruction, start)
        for i in range(block.count):
            chosen, passed = 0, 0
            level = uniform(instruction.stream[0]) * block.sums[i] if is_random else 0
            for state in range(block.states - 1):
                weight = block.weights[state * block.stride + i]
                passed += weight if is_random or weight == 1 else 0
                chosen += passed <= level
            instruction.out.value[start + i] = chosen if block.sums[i] > 0 else NAN
    return 0


cdef double draw_state_kernel(Instruction* instruction) noexcept nogil:
    return choose_states(instruction, True)


cdef double best_state_kernel(Instruction* instruction) noexcept nogil:
    return choose_states(instruction, False)


KERNELS = {
    "mixture": <size_t>mixture_kernel,
    "draw_state": <size_t>draw_state_kernel,
    "best_state": <size_t>best_state_kernel,
}
