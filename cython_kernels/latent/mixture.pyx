"""The sum over independent states, and draws of them. `table.pxd` describes the operands."""

from libc.math cimport INFINITY, NAN

from cython_kernels.latent.table cimport (
    BLOCK, Block, Row, close_row, has_normal_rows, open_row, pull_block, pull_row, read_row, weigh,
)
from cython_kernels.maths.elementary cimport absolute, decay_as_ratio, logarithm, share
from cython_kernels.maths.lanes cimport (
    LANES, at_most, below, bits, differs, first_lanes, keep, larger, load, padded, same, select, splat, store,
    total, vec,
)
from cython_kernels.random.stream cimport uniform
from cython_kernels.tape.instruction cimport BACKWARD, FORWARD, TOTAL, TOTAL_GRADIENT, Instruction, Mode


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


cdef inline vec total_pair(
    Instruction* instruction, Py_ssize_t start, double scale, bint is_normal
) noexcept nogil:
    """For two states, a block's log sums and their derivatives. NaN if both states are impossible.

    Each pass is short enough to stay in registers, and the second runs its exponential one vector ahead.
    """
    cdef Py_ssize_t i, count = min(BLOCK, instruction.size - start), last = (count - 1) // LANES * LANES
    cdef vec a, b, numerator, denominator, lesser, greater, running = splat(0), product = splat(1)
    cdef bits is_second, live = first_lanes(count - last)
    cdef double* gaps = instruction.scratch
    cdef double* seconds = gaps + padded(count)
    cdef Row first, second
    open_row(&first, instruction, 0, start, is_normal)
    open_row(&second, instruction, 1, start, is_normal)
    for i from 0 <= i < last by LANES:
        a, b = read_row(&first, i, is_normal), read_row(&second, i, is_normal)
        running += larger(a, b)
        store(gaps + i, a - b)
    a, b = read_row(&first, last, is_normal), read_row(&second, last, is_normal)
    running += keep(live, larger(a, b))
    store(gaps + last, select(live, a - b, splat(INFINITY)))

    numerator = decay_as_ratio(absolute(load(gaps)), &denominator)
    for i from 0 <= i < count by LANES:
        share(numerator, denominator, &lesser, &greater)
        numerator = decay_as_ratio(absolute(load(gaps + i + LANES)), &denominator)
        product *= greater
        is_second = below(load(gaps + i), splat(0))
        store(gaps + i, select(is_second, lesser, greater))
        store(seconds + i, select(is_second, greater, lesser))
    store(gaps + last, keep(live, load(gaps + last)))

    for i from 0 <= i < count by LANES:
        pull_row(&first, i, scale * load(gaps + i), is_normal)
        pull_row(&second, i, scale * load(seconds + i), is_normal)
    close_row(&first, instruction, 0, count, is_normal)
    close_row(&second, instruction, 1, count, is_normal)
    return running - logarithm(product)


cdef double mixture_kernel(Instruction* instruction) noexcept nogil:
    """The log of each column's sum. The adjoint of a row is its state's posterior probability."""
    cdef Py_ssize_t start, i
    cdef Block block
    cdef Mode mode = instruction.mode
    cdef double scale = instruction.weight * instruction.out.value[0]
    cdef vec weight, running = splat(0)
    for start from 0 <= start < instruction.size by BLOCK:
        if mode == TOTAL_GRADIENT and instruction.shape[0] == 2:
            if has_normal_rows(instruction):
                running += total_pair(instruction, start, scale, True)
            else:
                running += total_pair(instruction, start, scale, False)
            continue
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
    """A state is the number of running sums of weights that do not pass a level, held in `peaks`."""
    cdef Py_ssize_t start, i, state
    cdef Block block
    cdef vec level, passed, weight, chosen, mass
    for start from 0 <= start < instruction.size by BLOCK:
        weigh(&block, instruction, start)
        for i in range(block.count):
            block.peaks[i] = uniform(instruction.stream[0]) if is_random else 0
        for i from 0 <= i < block.count by LANES:
            mass = load(block.sums + i)
            level, passed, chosen = load(block.peaks + i) * mass, splat(0), splat(0)
            for state in range(block.states - 1):
                weight = load(block.weights + state * block.stride + i)
                passed += weight if is_random else keep(same(weight, splat(1)), weight)
                chosen += keep(at_most(passed, level), splat(1))
            store(instruction.out.value + start + i, select(below(splat(0), mass), chosen, splat(NAN)))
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
