"""Recurrences along each of shape[0] rows of `size`. The adjoint of a linear one runs it the other way."""

from libc.math cimport isfinite
from libc.string cimport memset

from cython_kernels.maths.linear cimport add_scaled, dot
from cython_kernels.tape.instruction cimport FORWARD, Instruction, Operand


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


cdef inline void run_row(
    double* out, Operand* gain, Py_ssize_t start, const double* shock, Py_ssize_t size, bint is_backwards
) noexcept nogil:
    cdef double constant_gain = gain.value[0]
    if is_backwards and gain.is_vector:
        recur(out + size - 1, gain.value + start + size, -1, shock + size - 1, -1, size)
    elif is_backwards:
        recur(out + size - 1, &constant_gain, 0, shock + size - 1, -1, size)
    elif gain.is_vector:
        recur(out, gain.value + start, 1, shock, 1, size)
    else:
        recur(out, &constant_gain, 0, shock, 1, size)


cdef inline double scan(Instruction* instruction, bint is_backwards) noexcept nogil:
    """The scratch holds a row."""
    cdef Py_ssize_t row, t, start, size = instruction.size
    cdef double* pulled = instruction.scratch
    cdef double* out
    cdef double* later
    cdef double* earlier
    for row in range(instruction.shape[0]):
        start = row * size
        out = instruction.out.value + start
        if instruction.mode == FORWARD:
            run_row(out, &instruction.a, start, instruction.b.value + start, size, is_backwards)
            continue
        run_row(pulled, &instruction.a, start, instruction.out.adjoint + start, size, not is_backwards)
        memset(instruction.out.adjoint + start, 0, size * sizeof(double))
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint + start, 1, pulled, size)
        if instruction.a.adjoint == NULL:
            continue
        later, earlier = out if is_backwards else pulled, pulled if is_backwards else out
        if instruction.a.is_vector:
            for t in range(1, size):
                instruction.a.adjoint[start + t] += later[t] * earlier[t - 1]
        else:
            instruction.a.adjoint[0] += dot(later + 1, earlier, size - 1)
    return 0


cdef double scan_kernel(Instruction* instruction) noexcept nogil:
    """out[t] = a[t] * out[t - 1] + b[t]. It starts afresh where a[t] is 0."""
    return scan(instruction, False)


cdef double scan_back_kernel(Instruction* instruction) noexcept nogil:
    """out[t] = a[t + 1] * out[t + 1] + b[t]."""
    return scan(instruction, True)


cdef double shrinkage_kernel(Instruction* instruction) noexcept nogil:
    """out[t] = 1 / (1 + b[t] J[t]), where J[t] = c[t] + a J[t + 1] out[t + 1] for a scalar a.

    The scratch keeps every J for the reverse pass.
    """
    cdef Py_ssize_t row, t, size = instruction.size
    cdef Py_ssize_t b_step = instruction.b.is_vector, c_step = instruction.c.is_vector
    cdef double a = instruction.a.value[0], passed, pull, square, to_a = 0
    cdef const double* b = instruction.b.value
    cdef double* out = instruction.out.value
    cdef double* information = instruction.scratch
    for row in range(instruction.shape[0]):
        passed = 0
        if instruction.mode == FORWARD:
            for t in range((row + 1) * size - 1, row * size - 1, -1):
                information[t] = instruction.c.value[t * c_step] + passed
                out[t] = 1 + b[t * b_step] * information[t]
                passed = a * information[t] / out[t]
                out[t] = 1 / out[t]
            continue
        # Now `passed` is the adjoint of the J before.
        for t in range(row * size, (row + 1) * size):
            pull, square = instruction.out.adjoint[t], out[t] * out[t]
            instruction.out.adjoint[t] = 0
            to_a += passed * (information[t] * out[t])
            if instruction.b.adjoint != NULL:
                instruction.b.adjoint[t * b_step] -= (
                    information[t] * square * (pull + information[t] * a * passed)
                )
            passed = (square * a) * passed - square * b[t * b_step] * pull
            if instruction.c.adjoint != NULL:
                instruction.c.adjoint[t * c_step] += passed
    if instruction.mode != FORWARD and instruction.a.adjoint != NULL:
        instruction.a.adjoint[0] += to_a
    return 0


KERNELS = {
    "scan": <size_t>scan_kernel,
    "scan_back": <size_t>scan_back_kernel,
    "shrinkage": <size_t>shrinkage_kernel,
}
