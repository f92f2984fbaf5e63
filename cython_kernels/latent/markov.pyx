"""The forward-backward algorithm. `markov.pxd` describes the operands.

The forward pass multiplies scaled probabilities. If a state that can be reached underflows, which
takes a zero in a transition matrix, it might later have been the likeliest, so that sequence is
done again in logs. The backward pass needs only what the forward pass stored.
"""

from libc.math cimport INFINITY, exp, log
from libc.string cimport memset

from cython_kernels.latent.table cimport Block, log_weight, open_block, pull_block, weigh
from cython_kernels.maths.linear cimport add_scaled, add_up, combine_rows
from cython_kernels.tape.instruction cimport FORWARD

cdef double TINY = 1e-50

cdef enum:
    # Up to this many states get loops that the compiler unrolls, and keeps in registers.
    FEW = 6

cdef enum Risk:
    SAFE  # every transition probability is above TINY, so whatever underflows stays negligible
    HAS_ZEROS
    HAS_TINY


cdef Risk risk_of(const double* probabilities, Py_ssize_t size) noexcept nogil:
    cdef Risk risk = SAFE
    cdef Py_ssize_t i
    for i in range(size):
        if not probabilities[i] > TINY:
            if probabilities[i] != 0:
                return HAS_TINY
            risk = HAS_ZEROS
    return risk


cdef inline void transpose(double* out, const double* matrix, Py_ssize_t states) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(states):
        for j in range(states):
            out[j * states + i] = matrix[i * states + j]


cdef inline void swap_layout(Block* block, double* by_step, Py_ssize_t states, bint to_block) noexcept nogil:
    cdef Py_ssize_t i, j, stride = block.stride
    cdef double* by_state = block.weights
    for i in range(block.count):
        for j in range(states):
            if to_block:
                by_state[j * stride + i] = by_step[i * states + j]
            else:
                by_step[i * states + j] = by_state[j * stride + i]


cdef inline void exchange(Block* block, double* by_step, bint to_block) noexcept nogil:
    """Copies between a block, which runs along the steps, and an array that runs along the states."""
    if block.states == 2:
        swap_layout(block, by_step, 2, to_block)
    elif block.states == 3:
        swap_layout(block, by_step, 3, to_block)
    elif block.states == 4:
        swap_layout(block, by_step, 4, to_block)
    else:
        swap_layout(block, by_step, block.states, to_block)


cdef inline void times_matrix(
    double* out, const double* x, const double* matrix, Py_ssize_t states
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double cell
    if states > FEW:
        combine_rows(out, x, matrix, states, states, states)
        return
    for j in range(states):
        cell = x[0] * matrix[j]
        for i in range(1, states):
            cell += x[i] * matrix[i * states + j]
        out[j] = cell


cdef inline bint filter_scaled(
    Sequences* chain, Py_ssize_t states, Py_ssize_t first, Py_ssize_t end, bint has_zeros, double* result
) noexcept nogil:
    """On entry `filtered` holds the scaled weights. Adds to `result`, or returns False on underflow."""
    cdef Py_ssize_t t, j
    cdef double mass = 1, scale
    cdef double[2 * FEW] registers
    cdef double* current = &registers[0] if states <= FEW else chain.work
    cdef double* ahead = current + (FEW if states <= FEW else padded(states))
    cdef double* filtered = chain.filtered + first * states
    cdef double* predicted = chain.predicted + first * states
    cdef const double* initial = initial_at(chain, first)
    cdef const double* matrix = matrix_into(chain, first)
    cdef Py_ssize_t matrix_step = matrix_offset(chain, 1)
    for j in range(states):
        ahead[j] = initial[j]
    for t in range(first, end):
        if t > first:
            matrix += matrix_step
            times_matrix(ahead, current, matrix, states)
        mass = 0
        for j in range(states):
            current[j] = filtered[j] * ahead[j]
            mass += current[j]
        if has_zeros:
            for j in range(states):
                if current[j] < 1e-240 and ahead[j] > 0 and log_weight(chain.instruction, j, t) > -INFINITY:
                    return False
        if mass < 1e-50 or t == first:
            # The initial probabilities may all but rule out the state that the first step favours.
            if not mass > 1e-150:
                return False
            result[0] += log(mass)
            scale, mass = 1 / mass, 1
            for j in range(states):
                current[j] *= scale
        for j in range(states):
            filtered[j], predicted[j] = current[j], ahead[j]
        filtered += states
        predicted += states
    result[0] += log(mass)
    return True


cdef double log_sum(
    const double* logs, const double* factors, Py_ssize_t stride, Py_ssize_t size
) noexcept nogil:
    """log(sum(exp(logs) * factors)), where `factors` are `stride` apart."""
    cdef double peak = -INFINITY, mass = 0
    cdef Py_ssize_t i
    for i in range(size):
        if factors[i * stride] != 0 and not logs[i] <= peak:
            peak = logs[i]
    if peak == -INFINITY:
        return peak
    for i in range(size):
        if factors[i * stride] != 0:
            mass += exp(logs[i] - peak) * factors[i * stride]
    return peak + log(mass)


cdef double filter_in_logs(Sequences* chain, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t t, j, states = chain.states
    cdef double one = 1, mass, result = 0
    cdef double* filtered
    cdef double* predicted
    for t in range(first, end):
        filtered, predicted = chain.filtered + t * states, chain.predicted + t * states
        for j in range(states):
            if t == first:
                predicted[j] = log(initial_at(chain, t)[j])
            else:
                predicted[j] = log_sum(filtered - states, matrix_into(chain, t) + j, states, states)
            filtered[j] = predicted[j] + log_weight(chain.instruction, j, t)
        mass = log_sum(filtered, &one, 0, states)
        result += mass
        for j in range(states):
            filtered[j] -= mass if mass > -INFINITY else 0
    return result


cdef void weigh_all(Sequences* chain, double* log_scales) noexcept nogil:
    """Fills `filtered` with weights whose largest at each step is 1. Adds each sequence's log scale to
    `log_scales`, unless that is NULL.
    """
    cdef Py_ssize_t start, i, end, sequence = 0
    cdef Block block
    for start from 0 <= start < chain.instruction.size by BLOCK:
        weigh(&block, chain.instruction, start)
        exchange(&block, chain.filtered + start * chain.states, False)
        i = 0
        while log_scales and i < block.count:
            end = min(block.count, chain.starts[sequence + 1] - start)
            log_scales[sequence] += add_up(block.peaks + i, end - i)
            sequence += start + end == chain.starts[sequence + 1]
            i = end


cdef void filter_all(Sequences* chain, double* log_likelihoods) noexcept nogil:
    """`log_likelihoods` has one element for each sequence."""
    cdef Instruction* instruction = chain.instruction
    cdef Py_ssize_t first, end, sequence, states = chain.states, steps = instruction.size
    cdef bint is_done = False
    memset(log_likelihoods, 0, chain.count * sizeof(double))
    weigh_all(chain, log_likelihoods)
    cdef Risk risk = risk_of(instruction.a.value, states * states * (steps if instruction.a.is_vector else 1))
    cdef double* result
    for sequence in range(chain.count):
        first, end, result = chain.starts[sequence], chain.starts[sequence + 1], log_likelihoods + sequence
        if risk == HAS_TINY or states == 1:  # One state deserves no loop of its own.
            is_done = False
        elif states == 2:
            is_done = filter_scaled(chain, 2, first, end, risk == HAS_ZEROS, result)
        elif states == 3:
            is_done = filter_scaled(chain, 3, first, end, risk == HAS_ZEROS, result)
        elif states == 4:
            is_done = filter_scaled(chain, 4, first, end, risk == HAS_ZEROS, result)
        elif states == 5:
            is_done = filter_scaled(chain, 5, first, end, risk == HAS_ZEROS, result)
        elif states == 6:
            is_done = filter_scaled(chain, 6, first, end, risk == HAS_ZEROS, result)
        elif states > FEW:
            is_done = filter_scaled(chain, states, first, end, risk == HAS_ZEROS, result)
        chain.in_logs[sequence] = not is_done
        if not is_done:
            result[0] = filter_in_logs(chain, first, end)


cdef void look_back(
    Sequences* chain, double* out, Py_ssize_t sequence, Py_ssize_t step, Py_ssize_t state
) noexcept nogil:
    """The probabilities of the states at `step`, given `state` at the next or, for -1, that none follows."""
    cdef Py_ssize_t i, states = chain.states
    cdef const double* filtered = chain.filtered + step * states
    cdef double mass = 0, move, base = 0 if state < 0 else chain.predicted[(step + 1) * states + state]
    for i in range(states):
        move = 1 if state < 0 else matrix_into(chain, step + 1)[i * states + state]
        if move == 0:
            out[i] = 0
        else:
            out[i] = move * (exp(filtered[i] - base) if chain.in_logs[sequence] else filtered[i])
        mass += out[i]
    for i in range(states):
        out[i] /= mass


cdef inline void smooth_scaled(
    Sequences* chain, Py_ssize_t states, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Overwrites `filtered`, from the last step's posterior back to the first."""
    cdef Py_ssize_t t, i, j, stride = FEW if states <= FEW else padded(states)
    cdef double[(2 + FEW) * FEW] registers
    cdef double* ratios = &registers[0] if states <= FEW else chain.work
    cdef double* ahead = ratios + stride
    cdef double* transposed = ahead + stride
    cdef double* after
    cdef double* adjoints = chain.instruction.a.adjoint
    cdef double* adjoint
    cdef double* before = chain.filtered + last * states
    cdef const double* predicted = chain.predicted + last * states
    cdef bint varies = chain.instruction.a.is_vector
    cdef bint sums_here = states <= FEW and not varies
    cdef double[FEW * FEW] moves
    if sums_here:
        for i in range(states * states):
            moves[i] = 0
    for j in range(states):
        ahead[j] = 1
    transpose(transposed, matrix_into(chain, last), states)
    for t in range(last, first, -1):
        after, before = before, before - states
        if varies:
            transpose(transposed, matrix_into(chain, t), states)
        # The posterior is `after` times `ahead`. Only one product waits for the step before.
        for j in range(states):
            ratios[j] = ahead[j] * (after[j] / (predicted[j] + 1e-306))
            after[j] *= ahead[j]
        times_matrix(ahead, ratios, transposed, states)
        if sums_here:
            for i in range(states):
                for j in range(states):
                    moves[i * states + j] += before[i] * ratios[j]
        elif adjoints != NULL:
            adjoint = adjoints + varies * t * states * states
            for i in range(states):
                if states > FEW:
                    add_scaled(adjoint + i * states, before[i], ratios, states)
                else:
                    for j in range(states):
                        adjoint[i * states + j] += before[i] * ratios[j]
        predicted -= states
    for j in range(states):
        before[j] *= ahead[j]
    if sums_here and adjoints != NULL:
        for i in range(states * states):
            adjoints[i] += moves[i]


cdef void smooth_in_logs(
    Sequences* chain, Py_ssize_t sequence, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef Py_ssize_t t, i, j, states = chain.states
    cdef double* shares = chain.work
    cdef double* smoothed = shares + padded(states)
    cdef double* adjoints = chain.instruction.a.adjoint
    cdef double posterior
    for t in range(last, first, -1):
        memset(smoothed, 0, states * sizeof(double))
        for j in range(states):
            posterior = chain.filtered[t * states + j]
            if posterior == 0:
                continue
            look_back(chain, shares, sequence, t - 1, j)
            for i in range(states):
                smoothed[i] += posterior * shares[i]
                if adjoints != NULL and shares[i] != 0:
                    adjoints[matrix_offset(chain, t) + i * states + j] += (
                        posterior * shares[i] / matrix_into(chain, t)[i * states + j]
                    )
        for i in range(states):
            chain.filtered[(t - 1) * states + i] = smoothed[i]


cdef void smooth(Sequences* chain, Py_ssize_t sequence, double weight) noexcept nogil:
    """Leaves `weight` times the posterior probabilities in `filtered`."""
    cdef Py_ssize_t j, states = chain.states, first = chain.starts[sequence]
    cdef Py_ssize_t last = chain.starts[sequence + 1] - 1
    cdef Instruction* instruction = chain.instruction
    if weight == 0:
        memset(chain.filtered + first * states, 0, (last + 1 - first) * states * sizeof(double))
        return
    look_back(chain, chain.work, sequence, last, -1)
    for j in range(states):
        chain.filtered[last * states + j] = weight * chain.work[j]
    if chain.in_logs[sequence]:
        smooth_in_logs(chain, sequence, first, last)
    elif states == 2:
        smooth_scaled(chain, 2, first, last)
    elif states == 3:
        smooth_scaled(chain, 3, first, last)
    elif states == 4:
        smooth_scaled(chain, 4, first, last)
    elif states == 5:
        smooth_scaled(chain, 5, first, last)
    elif states == 6:
        smooth_scaled(chain, 6, first, last)
    elif states > FEW:
        smooth_scaled(chain, states, first, last)
    cdef const double* initial = initial_at(chain, first)
    if instruction.b.adjoint != NULL:
        for j in range(states):
            if initial[j] != 0:
                instruction.b.adjoint[initial + j - instruction.b.value] += (
                    chain.filtered[first * states + j] / initial[j]
                )


cdef double markov_kernel(Instruction* instruction) noexcept nogil:
    """The log likelihood of each sequence. The table's adjoint is the states' posterior probabilities."""
    cdef Sequences chain
    cdef Block block
    cdef Py_ssize_t sequence, start, i, states = instruction.shape[0]
    open_sequences(&chain, instruction)
    if instruction.mode == FORWARD:
        filter_all(&chain, instruction.out.value)
        return 0
    for sequence in range(chain.count):
        smooth(&chain, sequence, instruction.out.adjoint[sequence])
        instruction.out.adjoint[sequence] = 0
    for start from 0 <= start < instruction.size by BLOCK:
        open_block(&block, instruction, start)
        for i in range(block.count):
            block.sums[i] = 1
        exchange(&block, chain.filtered + start * states, True)
        pull_block(&block, instruction, start)
    return 0


cdef double predict_states_kernel(Instruction* instruction) noexcept nogil:
    """(states, steps): the log of the total weight of the paths into each state, without its own weight."""
    cdef Sequences chain
    cdef Py_ssize_t sequence, t, j, best, states = instruction.shape[0], steps = instruction.size
    cdef double* out = instruction.out.value
    cdef const double* filtered
    cdef const double* predicted
    cdef double scale, peak
    cdef bint in_logs
    open_sequences(&chain, instruction)
    filter_all(&chain, out)
    for sequence in range(chain.count):
        scale, in_logs = 0, chain.in_logs[sequence] != 0
        for t in range(chain.starts[sequence], chain.starts[sequence + 1]):
            filtered, predicted, best = chain.filtered + t * states, chain.predicted + t * states, 0
            for j in range(states):
                out[j * steps + t] = scale + (predicted[j] if in_logs else log(predicted[j]))
                best = j if filtered[j] > filtered[best] else best
            # The next step's prediction is on the scale of `filtered`, which any one state reveals.
            peak = filtered[best] if in_logs else log(filtered[best])
            if peak > -INFINITY:
                scale = out[best * steps + t] + log_weight(instruction, best, t) - peak
    return 0


KERNELS = {"markov": <size_t>markov_kernel, "predict_states": <size_t>predict_states_kernel}
