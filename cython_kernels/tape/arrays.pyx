"""Kernels that copy and reduce elements. Those on rows take shape[0] rows of `size`."""

from libc.math cimport INFINITY, isfinite, log
from libc.string cimport memcpy, memset

from cython_kernels.maths.elementary cimport decay
from cython_kernels.maths.lanes cimport LANES, first_lanes, keep, load, splat, store, total, vec
from cython_kernels.maths.linear cimport add_scaled, add_up
from cython_kernels.tape.instruction cimport FORWARD, Instruction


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


KERNELS = {
    "tap": <size_t>tap_kernel,
    "copy": <size_t>copy_kernel,
    "sum": <size_t>sum_kernel,
    "max": <size_t>max_kernel,
    "logsumexp": <size_t>logsumexp_kernel,
}
