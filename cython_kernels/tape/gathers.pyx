"""Kernels that read elements at given positions, or add to them."""

from libc.math cimport NAN
from libc.string cimport memset

from cython_kernels.maths.lanes cimport (
    LANES, at_most, below, keep, load, same, select, splat, store, total, vec,
)
from cython_kernels.sanitizer cimport GUARD
from cython_kernels.tape.instruction cimport FORWARD, Instruction

cdef enum:
    # With up to this many positions, comparing whole vectors with each beats going element by element.
    FEW = 2 * LANES


cdef inline double scaled(double x, const double* scales, Py_ssize_t i, bint has_scales) noexcept nogil:
    return x * scales[i] if has_scales else x


cdef inline void add_at(
    double* out, const long long* positions, const double* x, const double* scales, Py_ssize_t size,
    bint has_scales,
) noexcept nogil:
    """Four stretches advance together, so that neighbours with one position do not wait for each other."""
    cdef Py_ssize_t i, j, k, quarter = size // 4
    for i in range(quarter):
        for j in range(4):
            k = i + j * quarter
            out[positions[k]] += scaled(x[k], scales, k, has_scales)
    for k in range(4 * quarter, size):
        out[positions[k]] += scaled(x[k], scales, k, has_scales)


cdef inline void add_at_runs(
    double* out, const long long* positions, const double* x, const double* scales, Py_ssize_t size,
    bint has_scales,
) noexcept nogil:
    """For positions that never fall."""
    cdef Py_ssize_t i = 0
    cdef long long position
    cdef vec running
    cdef double rest
    while i < size:
        position, running, rest = positions[i], splat(0), 0
        while i + LANES <= size and positions[i + LANES - 1] == position:
            running += load(x + i) * load(scales + i) if has_scales else load(x + i)
            i += LANES
        while i < size and positions[i] == position:
            rest += scaled(x[i], scales, i, has_scales)
            i += 1
        out[position] += total(running) + rest


cdef inline double gather(Instruction* instruction, bint has_scales) noexcept nogil:
    cdef const long long* positions = <long long*>instruction.b.value
    cdef const double* source = instruction.a.value
    cdef const double* scales = instruction.c.value
    cdef double* out = instruction.out.value
    cdef Py_ssize_t i, size = instruction.size
    cdef bint has_runs = instruction.shape[1], is_added = instruction.shape[2]
    if GUARD:
        for i in range(size):
            assert 0 <= positions[i] < instruction.shape[0]
    if instruction.mode == FORWARD:
        if is_added:
            for i in range(size):
                out[i] += scaled(source[positions[i]], scales, i, has_scales)
        else:
            for i in range(size):
                out[i] = scaled(source[positions[i]], scales, i, has_scales)
        return 0
    out = instruction.out.adjoint
    if instruction.a.adjoint != NULL:
        if has_runs:
            add_at_runs(instruction.a.adjoint, positions, out, scales, size, has_scales)
        else:
            add_at(instruction.a.adjoint, positions, out, scales, size, has_scales)
    if not is_added:
        memset(out, 0, size * sizeof(double))
    return 0


cdef double take_kernel(Instruction* instruction) noexcept nogil:
    """out = a[b] * c, where b holds integers below shape[0], and c is data or absent.

    shape[1] says that b rises in long runs. With shape[2] the result is added to `out`, which another
    step has written, and whose adjoint that step will clear.
    """
    return gather(instruction, False) if instruction.c.value == NULL else gather(instruction, True)


cdef inline void look_up(
    double* out, const double* table, const double* places, Py_ssize_t length, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef vec place, found
    if length > FEW:
        for i in range(size):
            out[i] = table[<Py_ssize_t>places[i]] if 0 <= places[i] < length else NAN
        return
    for i from 0 <= i < size by LANES:
        place, found = load(places + i), splat(NAN)
        for j in range(length):
            found = select(at_most(splat(j), place), splat(table[j]), found)
        store(out + i, select(below(place, splat(length)), found, splat(NAN)))


cdef inline void add_by_place(
    double* out, const double* x, bint is_vector, const double* places, Py_ssize_t length, Py_ssize_t size
) noexcept nogil:
    """Adds each x to the element of `out` at its place, which is a whole number, if there is one."""
    cdef Py_ssize_t i, j, whole = size // (2 * LANES) * 2 * LANES if length <= FEW else 0
    cdef vec place, even, odd, scalar = splat(x[0])
    for j in range(length if whole else 0):
        place, even, odd = splat(j), splat(0), splat(0)
        for i from 0 <= i < whole by 2 * LANES:
            even += keep(same(load(places + i), place), load(x + i) if is_vector else scalar)
            odd += keep(same(load(places + i + LANES), place), load(x + i + LANES) if is_vector else scalar)
        out[j] += total(even + odd)
    for i in range(whole, size):
        if 0 <= places[i] < length:
            out[<Py_ssize_t>places[i]] += x[i * is_vector]


cdef double lookup_kernel(Instruction* instruction) noexcept nogil:
    """out = a[b], where b is computed. NaN outside a's shape[0] elements."""
    cdef Py_ssize_t length = instruction.shape[0], size = instruction.size
    if instruction.mode == FORWARD:
        look_up(instruction.out.value, instruction.a.value, instruction.b.value, length, size)
        return 0
    if instruction.a.adjoint != NULL:
        add_by_place(instruction.a.adjoint, instruction.out.adjoint, True, instruction.b.value, length, size)
    memset(instruction.out.adjoint, 0, size * sizeof(double))
    return 0


cdef double scatter_kernel(Instruction* instruction) noexcept nogil:
    """Each of out's shape[0] elements is the sum of the a[i] whose b[i] is its position."""
    cdef Py_ssize_t i, length = instruction.shape[0], size = instruction.size, step = instruction.a.is_vector
    cdef const double* places = instruction.b.value
    if instruction.mode == FORWARD:
        memset(instruction.out.value, 0, length * sizeof(double))
        add_by_place(instruction.out.value, instruction.a.value, step, places, length, size)
        return 0
    for i in range(size if instruction.a.adjoint != NULL else 0):
        if 0 <= places[i] < length:
            instruction.a.adjoint[i * step] += instruction.out.adjoint[<Py_ssize_t>places[i]]
    memset(instruction.out.adjoint, 0, length * sizeof(double))
    return 0


KERNELS = {"take": <size_t>take_kernel, "lookup": <size_t>lookup_kernel, "scatter": <size_t>scatter_kernel}
