"""The sum over independent states, and draws of them. `table.pxd` describes the operands."""

from libc.math cimport NAN

from cython_kernels.latent.table cimport BLOCK, Block, pull_block, weigh
from cython_kernels.maths.elementary cimport logarithm
from cython_kernels.maths.lanes cimport (
    LANES, bits, differs, first_lanes, keep, load, select, splat, store, total, vec,
)
from cython_kernels.random.stream cimport uniform
from cython_kernels.tape.instruction cimport BACKWARD, FORWARD, TOTAL, Instruction, Mode


cdef inline vec total_block(Block* block, double scale) noexcept nogil:
    """Lanes that add up to the log sums. Leaves `scale` over each sum in its place."""
    cdef Py_ssize_t start, i, count = block.count
    cdef double* sums = block.sums
    cdef const double* peaks = block.peaks
    cdef vec product, running = splat(0)
    cdef bits live
    # A sum is at most the number of states, so 32 of them multiply safely and share one log.
    for start from 0 <= start < count by 32 * LANES:
        product = splat(1)
        for i from start <= i < min(count, start + 32 * LANES) by LANES:
            live = first_lanes(count - i)
            running += keep(live, load(peaks + i))
            product *= select(live, load(sums + i), splat(1))
            store(sums + i, splat(scale) / load(sums + i))
        running += logarithm(product)
    return running


cdef double mixture_kernel(Instruction* instruction) noexcept nogil:
    """The log of each column's sum. The adjoint of a row is its state's posterior probability."""
    cdef Py_ssize_t start, i
    cdef Block block
    cdef Mode mode = instruction.mode
    cdef double scale = instruction.weight * instruction.out.value[0]
    cdef vec weight, running = splat(0)
    for start from 0 <= start < instruction.size by BLOCK:
        weigh(&block, instruction, start)
        if mode == FORWARD:
            for i from 0 <= i < block.count by LANES:
                weight = load(block.peaks + i) + logarithm(load(block.sums + i))
                store(instruction.out.value + start + i, weight)
        elif mode == BACKWARD:
            for i from 0 <= i < block.count by LANES:
                weight = load(instruction.out.adjoint + start + i)
                store(instruction.out.adjoint + start + i, splat(0))
                store(block.sums + i, keep(differs(weight, splat(0)), weight / load(block.sums + i)))
        else:
            running += total_block(&block, scale)
        if mode != FORWARD and mode != TOTAL:
            pull_block(&block, instruction, start)
    if mode == FORWARD or mode == BACKWARD:
        return 0
    if mode != TOTAL and instruction.out.adjoint != NULL:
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
