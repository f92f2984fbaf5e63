# A table of log weights, with a row for each state and a column for each unit: a data row, or a step.
# A kernel's `rest` holds two operands for each state, which add up to its row. The second is for
# what is usually a scalar, such as the log of a mixture weight. shape[0] is the number of states.
#
# Where every row is the `normal` kernel of data, with a scalar mean and precision, the rows are never
# stored: the first of each pair is the data, and `rest` goes on with each state's mean and precision.

from cython_kernels.maths.elementary cimport at_least, decay
from cython_kernels.maths.lanes cimport (
    LANES, below, bits, differs, first_lanes, keep, larger, load, padded, select, splat, store, total, vec,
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

cdef struct Row:
    # For a Normal row, `first` reads the data, and the moments are those of the adjoint about the mean.
    Reader first
    Reader second
    vec mean
    vec curvature
    vec first_moment
    vec second_moment


cdef inline bint has_normal_rows(Instruction* instruction) noexcept nogil:
    return instruction.rest_count == 4 * instruction.shape[0]


cdef inline Operand* normal_of(Instruction* instruction, Py_ssize_t state) noexcept nogil:
    return instruction.rest + 2 * (instruction.shape[0] + state)


cdef inline double log_weight(Instruction* instruction, Py_ssize_t state, Py_ssize_t unit) noexcept nogil:
    cdef Operand* pair = instruction.rest + 2 * state
    cdef double cell = pair[0].value[unit * pair[0].is_vector]
    if has_normal_rows(instruction):
        cell = (cell - normal_of(instruction, state)[0].value[0]) * normal_of(instruction, state)[1].value[0]
        cell *= -0.5 * cell
    return cell + pair[1].value[unit * pair[1].is_vector]


cdef inline void begin_at(Reader* reader, Operand* operand, Py_ssize_t start) noexcept nogil:
    begin(reader, operand)
    if reader.is_vector:
        reader.value += start
        if reader.adjoint != NULL:
            reader.adjoint += start


cdef inline void open_row(
    Row* row, Instruction* instruction, Py_ssize_t state, Py_ssize_t start, bint is_normal
) noexcept nogil:
    cdef Operand* normal = normal_of(instruction, state)
    begin_at(&row.first, instruction.rest + 2 * state, start)
    begin_at(&row.second, instruction.rest + 2 * state + 1, start)
    if is_normal:
        row.mean = splat(normal[0].value[0])
        row.curvature = splat(-0.5 * normal[1].value[0] * normal[1].value[0])
        row.first_moment = row.second_moment = splat(0)


cdef inline vec read_row(Row* row, Py_ssize_t i, bint is_normal) noexcept nogil:
    if not is_normal:
        return read(&row.first, i) + read(&row.second, i)
    cdef vec residual = load(row.first.value + i) - row.mean
    return residual * residual * row.curvature + row.second.scalar


cdef inline void pull_row(Row* row, Py_ssize_t i, vec adjoint, bint is_normal) noexcept nogil:
    if not is_normal:
        pull(&row.first, i, adjoint)
        pull(&row.second, i, adjoint)
        return
    cdef vec residual = load(row.first.value + i) - row.mean
    row.second.scalar_adjoint += adjoint
    row.first_moment += adjoint * residual
    row.second_moment += adjoint * (residual * residual)


cdef inline void close_row(
    Row* row, Instruction* instruction, Py_ssize_t state, Py_ssize_t count, bint is_normal
) noexcept nogil:
    cdef Operand* normal = normal_of(instruction, state)
    finish(&row.second, count)
    if not is_normal:
        finish(&row.first, count)
    elif total(row.second.scalar_adjoint) != 0:
        if normal[0].adjoint != NULL:
            normal[0].adjoint[0] += total(-2.0 * row.curvature * row.first_moment)
        if normal[1].adjoint != NULL:
            normal[1].adjoint[0] -= normal[1].value[0] * total(row.second_moment)


cdef inline void open_block(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    block.states = instruction.shape[0]
    block.stride = min(BLOCK, padded(instruction.size))
    block.count = min(BLOCK, instruction.size - start)
    block.weights = instruction.scratch
    block.peaks = block.weights + block.states * block.stride
    block.sums = block.peaks + block.stride


cdef inline void weigh_pair(
    Block* block, Instruction* instruction, Py_ssize_t start, bint is_normal
) noexcept nogil:
    """Of two states one has the weight 1, so one pass and one exp are enough."""
    cdef Py_ssize_t i, count = block.count
    cdef Row first, second
    cdef double* first_row = block.weights
    cdef double* second_row = block.weights + block.stride
    cdef double* peaks = block.peaks
    cdef double* sums = block.sums
    cdef vec a, b, peak, greater, lesser
    cdef bits is_second
    open_row(&first, instruction, 0, start, is_normal)
    open_row(&second, instruction, 1, start, is_normal)
    for i from 0 <= i < count by LANES:
        a, b = read_row(&first, i, is_normal), read_row(&second, i, is_normal)
        is_second = below(a, b)
        peak = at_least(select(is_second, b, a), -1e308)
        greater = keep(differs(peak, splat(-1e308)), splat(1))
        lesser = decay(peak - select(is_second, a, b))
        store(first_row + i, select(is_second, lesser, greater))
        store(second_row + i, select(is_second, greater, lesser))
        store(peaks + i, peak)
        store(sums + i, greater + lesser)


cdef inline void write_rows(
    Block* block, Instruction* instruction, Py_ssize_t start, bint is_normal
) noexcept nogil:
    cdef Py_ssize_t state, i, count = block.count
    cdef Row row
    cdef double* cells
    for state in range(block.states):
        cells = block.weights + state * block.stride
        open_row(&row, instruction, state, start, is_normal)
        for i from 0 <= i < count by LANES:
            store(cells + i, read_row(&row, i, is_normal))


cdef inline void weigh(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    """Fills a block from column `start` on. A column in which every state is impossible sums to 0."""
    open_block(block, instruction, start)
    cdef Py_ssize_t state, i, count = block.count, states = block.states, stride = block.stride
    cdef bint is_normal = has_normal_rows(instruction)
    cdef double* weights = block.weights
    cdef double* peaks = block.peaks
    cdef double* sums = block.sums
    cdef vec cell, peak, running
    if states == 2 and is_normal:
        weigh_pair(block, instruction, start, True)
        return
    if states == 2:
        weigh_pair(block, instruction, start, False)
        return
    if is_normal:
        write_rows(block, instruction, start, True)
    else:
        write_rows(block, instruction, start, False)
    for i from 0 <= i < count by LANES:
        peak = splat(-1e308)
        for state in range(states):
            peak = larger(load(weights + state * stride + i), peak)
        store(peaks + i, peak)
    for i from 0 <= i < count by LANES:
        peak, running = load(peaks + i), splat(0)
        for state in range(states):
            cell = decay(peak - load(weights + state * stride + i))
            store(weights + state * stride + i, cell)
            running += cell
        store(sums + i, running)


cdef inline void pull_rows(
    Block* block, Instruction* instruction, Py_ssize_t start, bint is_normal
) noexcept nogil:
    cdef Py_ssize_t state, i, count = block.count
    cdef Row row
    cdef const double* cells
    cdef const double* sums = block.sums
    cdef vec scale
    for state in range(block.states):
        cells = block.weights + state * block.stride
        open_row(&row, instruction, state, start, is_normal)
        for i from 0 <= i < count by LANES:
            scale = load(sums + i)
            pull_row(&row, i, keep(differs(scale, splat(0)), scale * load(cells + i)), is_normal)
        close_row(&row, instruction, state, count, is_normal)


cdef inline void pull_block(Block* block, Instruction* instruction, Py_ssize_t start) noexcept nogil:
    """Adds `weights` times `sums` to the table's adjoints. Where `sums` is 0, nothing is added."""
    cdef Py_ssize_t last = (block.count - 1) // LANES * LANES
    store(block.sums + last, keep(first_lanes(block.count - last), load(block.sums + last)))
    if has_normal_rows(instruction):
        pull_rows(block, instruction, start, True)
    else:
        pull_rows(block, instruction, start, False)
