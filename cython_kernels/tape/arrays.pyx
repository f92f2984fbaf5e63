"""Kernels that move, reduce and accumulate elements. Those on rows take shape[0] rows of `size`."""

from libc.math cimport INFINITY, NAN, isfinite, log
from libc.string cimport memcpy, memset

from cython_kernels.maths.elementary cimport decay
from cython_kernels.maths.lanes cimport LANES, first_lanes, keep, load, splat, store, total, vec
from cython_kernels.maths.linear cimport add_scaled, add_up
from cython_kernels.tape.instruction cimport FORWARD, Instruction


cdef double take_kernel(Instruction* instruction) noexcept nogil:
    """out = a[b], where b holds integers."""
    cdef const long long* positions = <long long*>instruction.b.value
    cdef Py_ssize_t i, size = instruction.size
    cdef double* out
    cdef double* source
    if instruction.mode == FORWARD:
        out, source = instruction.out.value, instruction.a.value
        for i in range(size):
            out[i] = source[positions[i]]
    else:
        out, source = instruction.out.adjoint, instruction.a.adjoint
        for i in range(size):
            source[positions[i]] += out[i]
        memset(out, 0, size * sizeof(double))
    return 0


cdef double lookup_kernel(Instruction* instruction) noexcept nogil:
    """out = a[b], where b is computed. NaN outside a's shape[0] elements."""
    cdef Py_ssize_t i
    cdef double place
    for i in range(instruction.size):
        place = instruction.b.value[i]
        if not 0 <= place < instruction.shape[0]:
            instruction.out.value[i] = NAN
        elif instruction.mode == FORWARD:
            instruction.out.value[i] = instruction.a.value[<Py_ssize_t>place]
        elif instruction.a.adjoint != NULL:
            instruction.a.adjoint[<Py_ssize_t>place] += instruction.out.adjoint[i]
    if instruction.mode != FORWARD:
        memset(instruction.out.adjoint, 0, instruction.size * sizeof(double))
    return 0


cdef double scatter_kernel(Instruction* instruction) noexcept nogil:
    """Each of out's shape[0] elements is the sum of the a[i] whose b[i] is its position."""
    cdef Py_ssize_t i, length = instruction.shape[0], step = instruction.a.is_vector
    cdef double place
    if instruction.mode == FORWARD:
        memset(instruction.out.value, 0, length * sizeof(double))
    for i in range(instruction.size):
        place = instruction.b.value[i]
        if not 0 <= place < length:
            continue
        if instruction.mode == FORWARD:
            instruction.out.value[<Py_ssize_t>place] += instruction.a.value[i * step]
        elif instruction.a.adjoint != NULL:
            instruction.a.adjoint[i * step] += instruction.out.adjoint[<Py_ssize_t>place]
    if instruction.mode != FORWARD:
        memset(instruction.out.adjoint, 0, length * sizeof(double))
    return 0


cdef double tap_kernel(Instruction* instruction) noexcept nogil:
    """out = a. In reverse, out's adjoint takes the place of its value, where it can be read."""
    cdef Py_ssize_t i
    if instruction.mode != FORWARD:
        if instruction.a.adjoint != NULL:
            for i in range(instruction.size):
                instruction.a.adjoint[i * instruction.a.is_vector] += instruction.out.adjoint[i]
        memcpy(instruction.out.value, instruction.out.adjoint, instruction.size * sizeof(double))
        memset(instruction.out.adjoint, 0, instruction.size * sizeof(double))
    elif instruction.a.is_vector:
        memcpy(instruction.out.value, instruction.a.value, instruction.size * sizeof(double))
    else:
        for i in range(instruction.size):
            instruction.out.value[i] = instruction.a.value[0]
    return 0


cdef double copy_kernel(Instruction* instruction) noexcept nogil:
    """out = a, touching nothing past the end: `out` is one piece of a longer array."""
    if instruction.mode == FORWARD:
        memcpy(instruction.out.value, instruction.a.value, instruction.size * sizeof(double))
        return 0
    if instruction.a.adjoint != NULL:
        add_scaled(instruction.a.adjoint, 1, instruction.out.adjoint, instruction.size)
    memset(instruction.out.adjoint, 0, instruction.size * sizeof(double))
    return 0


cdef inline double consume(Instruction* instruction, Py_ssize_t i) noexcept nogil:
    cdef double adjoint = instruction.out.adjoint[i]
    instruction.out.adjoint[i] = 0
    return adjoint


cdef double sum_kernel(Instruction* instruction) noexcept nogil:
    cdef Py_ssize_t row, i, size = instruction.size
    cdef double* cells
    cdef double weight
    for row in range(instruction.shape[0]):
        if instruction.mode == FORWARD:
            instruction.out.value[row] = add_up(instruction.a.value + row * size, size)
        else:
            cells = instruction.a.adjoint + row * size
            weight = consume(instruction, row)
            for i in range(size):
                cells[i] += weight
    return 0


cdef inline Py_ssize_t largest(const double* cells, Py_ssize_t size) noexcept nogil:
    """The position of the maximum, or of a NaN."""
    cdef Py_ssize_t i, best = 0
    for i in range(1, size):
        if cells[i] > cells[best] or cells[i] != cells[i]:
            best = i
    return best


cdef double max_kernel(Instruction* instruction) noexcept nogil:
    cdef Py_ssize_t row, best, size = instruction.size
    for row in range(instruction.shape[0]):
        best = row * size + largest(instruction.a.value + row * size, size)
        if instruction.mode == FORWARD:
            instruction.out.value[row] = instruction.a.value[best]
        else:
            instruction.a.adjoint[best] += consume(instruction, row)
    return 0


cdef double logsumexp_kernel(Instruction* instruction) noexcept nogil:
    cdef Py_ssize_t row, i, size = instruction.size
    cdef double* cells
    cdef double* adjoints
    cdef double peak, weight
    cdef vec running
    for row in range(instruction.shape[0]):
        cells = instruction.a.value + row * size
        if instruction.mode == FORWARD:
            peak = cells[largest(cells, size)]
            running = splat(0)
            for i from 0 <= i < size by LANES:
                running += keep(first_lanes(size - i), decay(peak - load(cells + i)))
            instruction.out.value[row] = peak + log(total(running)) if isfinite(peak) else peak
            continue
        adjoints = instruction.a.adjoint + row * size
        peak, weight = instruction.out.value[row], consume(instruction, row)
        if weight != 0 and peak > -INFINITY:
            for i from 0 <= i < size by LANES:
                running = keep(first_lanes(size - i), weight * decay(peak - load(cells + i)))
                store(adjoints + i, load(adjoints + i) + running)
    return 0


cdef double scan_kernel(Instruction* instruction) noexcept nogil:
    """out[t] = a[t] * out[t - 1] + b[t] along each row. It starts afresh where a[t] is 0."""
    cdef Py_ssize_t row, t, start, size = instruction.size, step = instruction.a.is_vector
    cdef const double* gain = instruction.a.value
    cdef const double* shock = instruction.b.value
    cdef double* out = instruction.out.value
    cdef double* adjoint = instruction.out.adjoint
    cdef double carried, gain_adjoint
    for row in range(instruction.shape[0]):
        start = row * size
        if instruction.mode == FORWARD:
            out[start] = carried = shock[start]
            for t in range(start + 1, start + size):
                if gain[t * step] == 0:
                    carried = shock[t]
                else:
                    carried = gain[t * step] * carried + shock[t]
                out[t] = carried
            continue
        carried, gain_adjoint = adjoint[start + size - 1], 0
        for t in range(start + size - 1, start, -1):
            gain_adjoint += carried * out[t - 1]
            carried = gain[t * step] * carried + adjoint[t - 1]
            adjoint[t - 1] = carried
        if instruction.a.adjoint != NULL:
            if step:
                for t in range(start + 1, start + size):
                    instruction.a.adjoint[t] += adjoint[t] * out[t - 1]
            else:
                instruction.a.adjoint[0] += gain_adjoint
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint + start, 1, adjoint + start, size)
        memset(adjoint + start, 0, size * sizeof(double))
    return 0


KERNELS = {
    "take": <size_t>take_kernel,
    "lookup": <size_t>lookup_kernel,
    "scatter": <size_t>scatter_kernel,
    "tap": <size_t>tap_kernel,
    "copy": <size_t>copy_kernel,
    "sum": <size_t>sum_kernel,
    "max": <size_t>max_kernel,
    "logsumexp": <size_t>logsumexp_kernel,
    "scan": <size_t>scan_kernel,
}
