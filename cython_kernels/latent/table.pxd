# A table of log weights, with a row for each state and a column for each unit: a data row, or a step.
# A kernel's `rest` holds two operands for each state, which add up to its row. The second is for
# what is usually a scalar, such as the log of a mixture weight. shape[0] is the number of states.

from cython_kernels.maths.elementary cimport at_least, decay
from cython_kernels.maths.lanes cimport (
    LANES, below, bits, differs, first_lanes, keep, load, padded, select, splat, store, vec,
)
from cython_kernels.tape.instruction cimport Instruction, Operand
from cython_kernels.tape.sweep cimport Reader, begin, finish, pull, read

cdef enum:
    BLOCK = 256

cdef struct Block:
    # Up to BLOCK columns, in (states + 2) * stride doubles of scratch.
    Py_ssize_t states
    Py_ssize_t stride
    Py_ssize_t count
    double* weights  # (states, stride), each column scaled so that its largest is 1
    double* peaks  # the log of that scale
    double* sums


cdef inline double log_weight(Instruction* instruction, Py_ssize_t state, Py_ssize_t unit) noexcept nogil:
    cdef Operand* pair = instruction.rest + 2 * state
    return pair[0].value[unit * pair[0].is_vector] + pair[1].value[unit * pair[1].is_vector]


cdef inline void begin_at(Reader* reader, Operand* operand, Py_ssize_t start) noexcept nogil:
    begin(reader, operand)
    if reader.is_vector:
        reader.value += start
        if reader.adjoint != NULL:
            reader.adjoint += start


cdef inline void open_block(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    block.states = instruction.shape[0]
    block.stride = min(BLOCK, padded(instruction.size))
    block.count = min(BLOCK, instruction.size - start)
    block.weights = instruction.scratch
    block.peaks = block.weights + block.states * block.stride
    block.sums = block.peaks + block.stride


cdef inline void weigh_pair(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    """Of two states one has the weight 1, so one pass and one exp are enough."""
    cdef Py_ssize_t i, count = block.count
    cdef Reader first, first_offset, second, second_offset
    cdef double* first_row = block.weights
    cdef double* second_row = block.weights + block.stride
    cdef double* peaks = block.peaks
    cdef double* sums = block.sums
    cdef vec a, b, peak, larger, smaller
    cdef bits is_second
    begin_at(&first, instruction.rest, start)
    begin_at(&first_offset, instruction.rest + 1, start)
    begin_at(&second, instruction.rest + 2, start)
    begin_at(&second_offset, instruction.rest + 3, start)
    for i from 0 <= i < count by LANES:
        a, b = read(&first, i) + read(&first_offset, i), read(&second, i) + read(&second_offset, i)
        is_second = below(a, b)
        peak = at_least(select(is_second, b, a), -1e308)
        larger = keep(differs(peak, splat(-1e308)), splat(1))
        smaller = decay(peak - select(is_second, a, b))
        store(first_row + i, select(is_second, smaller, larger))
        store(second_row + i, select(is_second, larger, smaller))
        store(peaks + i, peak)
        store(sums + i, larger + smaller)


cdef inline void weigh(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    """Fills a block from column `start` on. A column in which every state is impossible sums to 0."""
    cdef Py_ssize_t state, i, count
    cdef Reader first, second
    cdef double* row
    cdef vec cell, peak
    open_block(block, instruction, start)
    count = block.count
    cdef double* peaks = block.peaks
    cdef double* sums = block.sums
    if block.states == 2:
        weigh_pair(block, instruction, start)
        return
    for i from 0 <= i < count by LANES:
        store(peaks + i, splat(-1e308))
        store(sums + i, splat(0))
    for state in range(block.states):
        row = block.weights + state * block.stride
        begin_at(&first, instruction.rest + 2 * state, start)
        begin_at(&second, instruction.rest + 2 * state + 1, start)
        for i from 0 <= i < count by LANES:
            cell, peak = read(&first, i) + read(&second, i), load(peaks + i)
            store(row + i, cell)
            store(peaks + i, select(below(peak, cell), cell, peak))
    for state in range(block.states):
        row = block.weights + state * block.stride
        for i from 0 <= i < count by LANES:
            cell = decay(load(peaks + i) - load(row + i))
            store(row + i, cell)
            store(sums + i, load(sums + i) + cell)


cdef inline void pull_block(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    """Adds `weights` times `sums` to the table's adjoints. Where `sums` is 0, nothing is added."""
    cdef Py_ssize_t state, i, count = block.count
    cdef Reader first, second
    cdef const double* row
    cdef const double* sums = block.sums
    cdef vec scale
    for state in range(block.states):
        row = block.weights + state * block.stride
        begin_at(&first, instruction.rest + 2 * state, start)
        begin_at(&second, instruction.rest + 2 * state + 1, start)
        for i from 0 <= i < count by LANES:
            scale = load(sums + i)
            scale = keep(first_lanes(count - i) & differs(scale, splat(0)), scale * load(row + i))
            pull(&first, i, scale)
            pull(&second, i, scale)
        finish(&first, count)
        finish(&second, count)
