"""Paths of a Markov chain: an exact draw, the most probable one, and a step of particle Gibbs.

`markov.pxd` describes the operands. A sequence that is impossible gets NaN.
"""

from libc.math cimport INFINITY, NAN, exp, floor, isfinite, log

from cython_kernels.latent.markov cimport (
    Sequences, filter_all, initial_at, look_back, matrix_into, open_sequences, weigh_all,
)
from cython_kernels.latent.table cimport log_weight
from cython_kernels.random.stream cimport Stream, uniform
from cython_kernels.tape.instruction cimport Instruction


cdef inline int choose(const double* weights, Py_ssize_t size, Stream* stream) noexcept nogil:
    cdef double mass = 0, below = 0
    cdef int i, chosen = 0
    for i in range(size):
        mass += weights[i]
    mass *= uniform(stream)
    for i in range(size - 1):
        below += weights[i]
        chosen += below <= mass
    return chosen


cdef double draw_path_kernel(Instruction* instruction) noexcept nogil:
    """Forward filtering, backward sampling."""
    cdef Sequences chain
    cdef Py_ssize_t sequence, t, state
    cdef double* out = instruction.out.value
    cdef bint is_possible
    open_sequences(&chain, instruction)
    # Going backwards, each sequence's log likelihood is read before a path overwrites it.
    filter_all(&chain, out)
    for sequence in range(chain.count - 1, -1, -1):
        is_possible, state = isfinite(out[sequence]), -1
        for t in range(chain.starts[sequence + 1] - 1, chain.starts[sequence] - 1, -1):
            look_back(&chain, chain.work, sequence, t, state)
            state = choose(chain.work, chain.states, instruction.stream[0])
            out[t] = state if is_possible else NAN
    return 0


cdef double best_path_kernel(Instruction* instruction) noexcept nogil:
    """Viterbi's algorithm. `filtered` holds the best log probabilities, and `predicted` their origins."""
    cdef Sequences chain
    cdef Py_ssize_t sequence, t, i, j, first, last, best, states = instruction.shape[0]
    cdef double score
    cdef double* scores
    open_sequences(&chain, instruction)
    for sequence in range(chain.count):
        first, last = chain.starts[sequence], chain.starts[sequence + 1] - 1
        for t in range(first, last + 1):
            scores = chain.filtered + t * states
            if t == first or instruction.a.is_vector:
                for i in range(states * states):
                    chain.work[i] = log(matrix_into(&chain, t)[i])
            for j in range(states):
                scores[j] = log(initial_at(&chain, t)[j]) if t == first else -INFINITY
                chain.predicted[t * states + j] = 0
                for i in range(states if t > first else 0):
                    score = scores[i - states] + chain.work[i * states + j]
                    if score > scores[j]:
                        scores[j], chain.predicted[t * states + j] = score, i
                scores[j] += log_weight(instruction, j, t)
        best, scores = 0, chain.filtered + last * states
        for j in range(states):
            best = j if scores[j] > scores[best] else best
        score = scores[best]
        for t in range(last, first - 1, -1):
            instruction.out.value[t] = best if isfinite(score) else NAN
            best = <Py_ssize_t>chain.predicted[t * states + best]
    return 0


cdef inline void place_particles(
    double* counts, double* shares, Py_ssize_t states, double particles, Py_ssize_t kept, Stream* stream
) noexcept nogil:
    """Residual resampling from `shares`, which it overwrites, given that one particle is in state `kept`.

    At least two particles are left to chance. With fewer, two rare states could never be held together,
    and a path could not pass from one to the other.
    """
    cdef Py_ssize_t j
    cdef double left = particles, expected = particles * shares[kept]
    for j in range(states):
        counts[j] = floor(max(particles - 2, 0) * shares[j])
        shares[j] = particles * shares[j] - counts[j]
        left -= counts[j]
    # The kept particle is one of those placed already, or else the first of the rest.
    if not uniform(stream) * expected < counts[kept]:
        counts[kept] += 1
        left -= 1
    while left > 0:
        counts[choose(shares, states, stream)] += 1
        left -= 1


cdef inline double weigh_particles(
    Sequences* chain, double* out, Py_ssize_t states, Py_ssize_t step, Py_ssize_t onward
) noexcept nogil:
    """The weight of the particles in each state, given the state `onward` of the next step, or -1.

    Returns their sum, which is NaN if all are impossible.
    """
    cdef const double* counts = chain.predicted + step * states
    cdef const double* weights = chain.filtered + step * states
    cdef const double* moves = matrix_into(chain, step + 1) + onward if onward >= 0 else NULL
    cdef double mass = 0, peak = -INFINITY
    cdef Py_ssize_t j
    for j in range(states):
        out[j] = counts[j] * weights[j] * (moves[j * states] if moves else 1)
        mass += out[j]
    if mass > 1e-200:
        return mass
    # The weights are on the scale of the best state, which no particle need be in.
    for j in range(states):
        out[j] = log(counts[j] * (moves[j * states] if moves else 1)) + log_weight(chain.instruction, j, step)
        peak = max(peak, out[j])
    mass = 0
    for j in range(states):
        out[j] = exp(out[j] - peak)
        mass += out[j]
    return mass


cdef inline void sweep_particles(Sequences* chain, Py_ssize_t states) noexcept nogil:
    cdef Instruction* instruction = chain.instruction
    cdef const double* reference = instruction.rest[2 * states].value
    cdef Stream* stream = instruction.stream[0]
    cdef double* weights = chain.work
    cdef double* shares = weights + states
    cdef Py_ssize_t sequence, t, first, last, i, j, state = 0
    cdef double mass = 1
    for sequence in range(chain.count):
        first, last = chain.starts[sequence], chain.starts[sequence + 1] - 1
        for t in range(first, last + 1):
            for j in range(states):
                shares[j] = initial_at(chain, t)[j] if t == first else 0
                for i in range(states if t > first else 0):
                    shares[j] += weights[i] * matrix_into(chain, t)[i * states + j]
                shares[j] = shares[j] / mass if t > first else shares[j]
            state = <Py_ssize_t>reference[t] if 0 <= reference[t] < states else 0
            place_particles(chain.predicted + t * states, shares, states, instruction.shape[2], state, stream)
            mass = weigh_particles(chain, weights, states, t, -1)
        for t in range(last, first - 1, -1):
            if t < last:
                mass = weigh_particles(chain, weights, states, t, state)
            state = choose(weights, states, stream)
            instruction.out.value[t] = state if mass > 0 else NAN


cdef double particle_path_kernel(Instruction* instruction) noexcept nogil:
    """Conditional SMC that proposes from the chain. The reference path is the last of `rest`.

    Particles in one state are alike, so `predicted` holds only how many are in each, and their number
    costs nothing. The new path's ancestors are then sampled from the last step back to the first.
    """
    cdef Sequences chain
    open_sequences(&chain, instruction)
    weigh_all(&chain, NULL)
    # The compiler unrolls the loops over a known number of states.
    if chain.states == 2:
        sweep_particles(&chain, 2)
    elif chain.states == 3:
        sweep_particles(&chain, 3)
    elif chain.states == 4:
        sweep_particles(&chain, 4)
    else:
        sweep_particles(&chain, chain.states)
    return 0


KERNELS = {
    "draw_path": <size_t>draw_path_kernel,
    "best_path": <size_t>best_path_kernel,
    "particle_path": <size_t>particle_path_kernel,
}
