"""Paths of a Markov chain: an exact draw, the most probable one, and a step of particle Gibbs.

`markov.pxd` describes the operands. A sequence that is impossible gets NaN.
"""

from libc.math cimport INFINITY, NAN, exp, isfinite, log

from cython_kernels.latent.markov cimport (
    Sequences, filter_all, initial_at, look_back, matrix_into, open_sequences,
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


cdef inline int choose_cumulative(const double* cumulative, int size, Stream* stream) noexcept nogil:
    cdef double level = uniform(stream) * cumulative[size - 1]
    cdef int low = 0, half
    while size > 1:
        half = size // 2
        low += half * (cumulative[low + half - 1] <= level)
        size -= half
    return low


cdef double particle_path_kernel(Instruction* instruction) noexcept nogil:
    """Conditional SMC with ancestor sampling (Lindsten, Jordan and Schon 2014), proposing from the chain.

    The reference path is the last of `rest`, and the last particle follows it. From `filtered` on, the
    scratch holds (steps + 3) * particles doubles.
    """
    cdef Sequences chain
    cdef Py_ssize_t sequence, t, first, last, j, states = instruction.shape[0]
    cdef int n, parent, particles = instruction.shape[2], kept = particles - 1
    cdef const double* reference = instruction.rest[2 * states].value
    cdef Stream* stream = instruction.stream[0]
    open_sequences(&chain, instruction)
    cdef double* weights = chain.filtered
    cdef double* cumulative = weights + particles
    cdef double* onward = cumulative + particles
    cdef int* history = <int*>(onward + particles)  # for each step, the states and then the parents
    cdef int* now
    cdef int* before
    for sequence in range(chain.count):
        first, last = chain.starts[sequence], chain.starts[sequence + 1] - 1
        for t in range(first, last + 1):
            now = history + 2 * (t - first) * particles
            before = now - 2 * particles
            now[kept] = <int>reference[t] if 0 <= reference[t] < states else 0
            for n in range(kept):
                if t == first:
                    now[n] = choose(initial_at(&chain, t), states, stream)
                else:
                    now[particles + n] = parent = choose_cumulative(cumulative, particles, stream)
                    now[n] = choose(matrix_into(&chain, t) + before[parent] * states, states, stream)
            if t > first:
                # Only particles that can reach the reference compete, on a scale on which they do not
                # underflow.
                for n in range(particles):
                    onward[n] = weights[n] + log(matrix_into(&chain, t)[before[n] * states + now[kept]])
                accumulate(onward, onward, particles)
                now[particles + kept] = choose_cumulative(onward, particles, stream)
            for j in range(states):
                chain.work[j] = log_weight(instruction, j, t)
            for n in range(particles):
                weights[n] = chain.work[now[n]]
            accumulate(cumulative, weights, particles)
        parent = choose_cumulative(cumulative, particles, stream)
        for t in range(last, first - 1, -1):
            now = history + 2 * (t - first) * particles
            instruction.out.value[t] = now[parent]
            parent = now[particles + parent]
    return 0


cdef inline void accumulate(double* out, const double* logs, int size) noexcept nogil:
    """Running sums of exp(logs), scaled so that the largest term is 1."""
    cdef double peak = -INFINITY, running = 0
    cdef int n
    for n in range(size):
        peak = max(peak, logs[n])
    for n in range(size):
        running += 1 if logs[n] == peak else exp(logs[n] - peak)
        out[n] = running


KERNELS = {
    "draw_path": <size_t>draw_path_kernel,
    "best_path": <size_t>best_path_kernel,
    "particle_path": <size_t>particle_path_kernel,
}
