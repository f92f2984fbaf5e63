"""The linear recurrence, along each of shape[0] rows of `size`. Its adjoint is the same, run backwards."""

from libc.math cimport isfinite
from libc.string cimport memset

from cython_kernels.maths.linear cimport add_scaled, dot
from cython_kernels.tape.instruction cimport FORWARD, Instruction


cdef inline void recur(
    double* out, const double* gain, Py_ssize_t gain_step, const double* shock, Py_ssize_t step,
    Py_ssize_t size,
) noexcept nogil:
    """Element t of each array is t steps along it. Four elements wait for only one multiplication."""
    cdef double carried = shock[0], a0, a1, a2, a3, b0, b1, b2, b3
    cdef Py_ssize_t t = 1
    out[0] = carried
    while t + 4 <= size:
        a0, b0 = gain[t * gain_step], shock[t * step]
        a1, b1 = gain[(t + 1) * gain_step], shock[(t + 1) * step]
        a2, b2 = gain[(t + 2) * gain_step], shock[(t + 2) * step]
        a3, b3 = gain[(t + 3) * gain_step], shock[(t + 3) * step]
        out[t * step] = a0 * carried + b0
        b1 += a1 * b0
        b0 = a0 * a1 * carried + b1
        out[(t + 1) * step] = b0
        out[(t + 2) * step] = a2 * b0 + b2
        carried = (a0 * a1) * (a2 * a3) * carried + (a2 * a3 * b1 + (a3 * b2 + b3))
        out[(t + 3) * step] = carried
        t += 4
    if not isfinite(carried):
        # A product of gains may have overflowed, or a gain of 0 may have had to stop a NaN.
        t, carried = 1, shock[0]
    for t in range(t, size):
        a0 = gain[t * gain_step]
        carried = shock[t * step] if a0 == 0 else a0 * carried + shock[t * step]
        out[t * step] = carried


cdef double scan_kernel(Instruction* instruction) noexcept nogil:
    """out[t] = a[t] * out[t - 1] + b[t]. It starts afresh where a[t] is 0. The scratch holds a row."""
    cdef Py_ssize_t row, t, start, last, size = instruction.size
    cdef bint varies = instruction.a.is_vector
    cdef double constant_gain = instruction.a.value[0]
    cdef const double* gain = instruction.a.value
    cdef double* out = instruction.out.value
    cdef double* adjoint = instruction.out.adjoint
    cdef double* pulled = instruction.scratch
    for row in range(instruction.shape[0]):
        start, last = row * size, (row + 1) * size - 1
        if instruction.mode == FORWARD:
            if varies:
                recur(out + start, gain + start, 1, instruction.b.value + start, 1, size)
            else:
                recur(out + start, &constant_gain, 0, instruction.b.value + start, 1, size)
            continue
        if varies:
            recur(pulled + size - 1, gain + last + 1, -1, adjoint + last, -1, size)
        else:
            recur(pulled + size - 1, &constant_gain, 0, adjoint + last, -1, size)
        memset(adjoint + start, 0, size * sizeof(double))
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint + start, 1, pulled, size)
        if instruction.a.adjoint == NULL:
            continue
        if varies:
            for t in range(1, size):
                instruction.a.adjoint[start + t] += pulled[t] * out[start + t - 1]
        else:
            instruction.a.adjoint[0] += dot(pulled + 1, out + start, size - 1)
    return 0


KERNELS = {"scan": <size_t>scan_kernel}
