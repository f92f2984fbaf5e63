# Markov chains whose steps have a table of log weights (`table.pxd`). The operands are the transition
# matrices (a), the initial probabilities (b), and the integer step at which each sequence starts (c),
# followed by the number of steps. shape is the number of states, the number of sequences, and a
# particle count. a and b have one entry for each step if `is_vector`; a[t] leads into step t.

from cython_kernels.latent.table cimport BLOCK
from cython_kernels.maths.lanes cimport padded
from cython_kernels.tape.instruction cimport Instruction

cdef struct Sequences:
    Instruction* instruction
    Py_ssize_t states
    Py_ssize_t count
    const long long* starts
    double* work  # (states + 2) * padded(states)
    double* in_logs  # for each sequence, whether the next two hold logs
    double* filtered  # (steps, states), each step on a scale of its own
    double* predicted  # the step before's `filtered`, times the transition matrix


cdef inline void open_sequences(Sequences* chain, Instruction* instruction) noexcept nogil:
    cdef Py_ssize_t states = instruction.shape[0]
    chain.instruction = instruction
    chain.states = states
    chain.count = instruction.shape[1]
    chain.starts = <long long*>instruction.c.value
    chain.work = instruction.scratch + (states + 2) * BLOCK
    chain.in_logs = chain.work + (states + 2) * padded(states)
    chain.filtered = chain.in_logs + padded(chain.count)
    chain.predicted = chain.filtered + padded(instruction.size * states + 8)


cdef inline Py_ssize_t matrix_offset(Sequences* chain, Py_ssize_t step) noexcept nogil:
    return chain.instruction.a.is_vector * step * chain.states * chain.states


cdef inline const double* matrix_into(Sequences* chain, Py_ssize_t step) noexcept nogil:
    return chain.instruction.a.value + matrix_offset(chain, step)


cdef inline const double* initial_at(Sequences* chain, Py_ssize_t step) noexcept nogil:
    return chain.instruction.b.value + chain.instruction.b.is_vector * step * chain.states


cdef void weigh_all(Sequences* chain, double* log_scales) noexcept nogil
cdef void filter_all(Sequences* chain, double* log_likelihoods) noexcept nogil
cdef void look_back(
    Sequences* chain, double* out, Py_ssize_t sequence, Py_ssize_t step, Py_ssize_t state
) noexcept nogil
