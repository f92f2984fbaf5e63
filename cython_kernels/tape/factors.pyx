"""Cholesky factors and triangular solves, on batches of shape[0] matrices that are stored by rows.

The factorisation works on U, the factor's transpose, so that nearly all of it, forward and in reverse,
is products of four rows with a matrix.
"""

from libc.math cimport NAN, fabs, sqrt
from libc.string cimport memcpy, memset

from cython_kernels.maths.lanes cimport LANES, PADDING, first_lanes, keep, load, padded, store, vec
from cython_kernels.maths.linear cimport add_scaled, dot, solve_lower, solve_lower_transposed
from cython_kernels.maths.products cimport Product, add_product
from cython_kernels.tape.instruction cimport FORWARD, Instruction

cdef enum:
    PANEL = 4


cdef inline Py_ssize_t stride_of(Py_ssize_t size) noexcept nogil:
    return padded(size) + PADDING


def cholesky_scratch(Py_ssize_t batch, Py_ssize_t size):
    """Room for each U, and for one adjoint."""
    return (batch + 1) * size * stride_of(size)


cdef bint is_symmetric(const double* matrix, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double scale
    for i in range(size):
        for j in range(i):
            scale = matrix[i * size + i] + matrix[j * size + j]
            if not fabs(matrix[i * size + j] - matrix[j * size + i]) <= 1e-8 * scale:
                return False
    return True


cdef inline Py_ssize_t diagonal_at(Py_ssize_t row, Py_ssize_t size, bint is_packed) noexcept nogil:
    return row * size + (row * (1 - row) // 2 if is_packed else row)


cdef bint factorise(double* upper, const double* matrix, Py_ssize_t size, bint is_packed) noexcept nogil:
    """False if the matrix is not positive definite. Cells of `upper` below its diagonal mean nothing."""
    cdef Py_ssize_t start, end, i, j, k, stride = stride_of(size)
    cdef const double* source
    cdef double* row
    cdef double pivot
    cdef vec cells
    for start from 0 <= start < size by PANEL:
        end = min(start + PANEL, size)
        for j in range(start, end):
            source = matrix + diagonal_at(j, size, is_packed) - j
            for i from start <= i < size by LANES:
                store(upper + j * stride + i, keep(first_lanes(size - i), load(source + i)))
        row = upper + start
        add_product(
            Product(row + start * stride, -1, row, 1, stride, row, stride, end - start, start, size - start)
        )
        for j in range(start, end):
            row = upper + j * stride
            pivot = row[j]
            for k in range(start, j):
                pivot -= upper[k * stride + j] * upper[k * stride + j]
            if not pivot > 0:
                return False
            pivot = 1 / sqrt(pivot)
            for i from start <= i < size by LANES:
                cells = load(row + i)
                for k in range(start, j):
                    cells -= upper[k * stride + j] * load(upper + k * stride + i)
                store(row + i, cells * pivot)
    return True


cdef void pull_through(const double* upper, double* adjoint, Py_ssize_t size) noexcept nogil:
    """Turns U's adjoint into S: that of the matrix's upper triangle, plus its own transpose.

    Row k of U reaches the result through the rows below it too, which takes U[k] @ S from its adjoint.
    """
    cdef Py_ssize_t start, end, i, k, stride = stride_of(size)
    cdef const double* factor
    cdef double* row
    cdef double scale
    for start from (size - 1) // PANEL * PANEL >= start >= 0 by PANEL:
        end = min(start + PANEL, size)
        add_product(
            Product(
                adjoint + start * stride + end, -1, upper + start * stride + end, stride, 1,
                adjoint + end * stride + end, stride, end - start, size - end, size - end,
            )
        )
        for k in range(end - 1, start - 1, -1):
            row, factor = adjoint + k * stride, upper + k * stride
            for i in range(k + 1, end):
                add_scaled(row + end, -factor[i], adjoint + i * stride + end, size - end)
                row[i] -= dot(factor + k + 1, adjoint + i * stride + k + 1, size - k - 1)
            scale = 1 / factor[k]
            row[k] = (row[k] - scale * dot(row + k + 1, factor + k + 1, size - k - 1)) * scale
            for i in range(k + 1, size):
                row[i] *= scale
                adjoint[i * stride + k] = row[i]


cdef double factor_batch(Instruction* instruction, bint is_packed) noexcept nogil:
    cdef Py_ssize_t batch, start, i, j, size = instruction.size, stride = stride_of(size)
    cdef Py_ssize_t area = size * (size + 1) // 2 if is_packed else size * size
    cdef double* adjoint = instruction.scratch
    cdef double* upper
    cdef double* out
    for batch in range(instruction.shape[0]):
        start, upper = batch * area, instruction.scratch + (batch + 1) * size * stride
        if instruction.mode == FORWARD:
            out = instruction.out.value + batch * size * size
            write_factor(out, upper, instruction.a.value + start, size, is_packed)
            continue
        out = instruction.out.adjoint + batch * size * size
        for j in range(size):
            for i in range(j, size):
                adjoint[j * stride + i] = out[i * size + j]
        memset(out, 0, size * size * sizeof(double))
        pull_through(upper, adjoint, size)
        for j in range(size):
            adjoint[j * stride + j] *= 0.5
            out = instruction.a.adjoint + start + diagonal_at(j, size, is_packed)
            add_scaled(out, 1, adjoint + j * stride + j, size - j)
    return 0


cdef void write_factor(
    double* out, double* upper, const double* matrix, Py_ssize_t size, bint is_packed
) noexcept nogil:
    cdef Py_ssize_t i, j, stride = stride_of(size)
    if (is_packed or is_symmetric(matrix, size)) and factorise(upper, matrix, size, is_packed):
        memset(out, 0, size * size * sizeof(double))
        for i in range(size):
            for j in range(i + 1):
                out[i * size + j] = upper[j * stride + i]
        return
    for i in range(size):
        for j in range(size):
            out[i * size + j] = upper[i * stride + j] = NAN


cdef double cholesky_kernel(Instruction* instruction) noexcept nogil:
    """The lower factor of a, or NaN unless a is symmetric and positive definite."""
    return factor_batch(instruction, False)


cdef double packed_cholesky_kernel(Instruction* instruction) noexcept nogil:
    """The same, where a holds only the upper triangle, row after row."""
    return factor_batch(instruction, True)


cdef double solve_kernel(Instruction* instruction) noexcept nogil:
    """Each row of out is inverse(a) @ that row of b. Each lower triangle a serves shape[1] rows."""
    cdef Py_ssize_t row, i, matrix, size = instruction.size
    cdef double* solution
    cdef double* adjoint
    for row in range(instruction.shape[0] * instruction.shape[1]):
        matrix = row // instruction.shape[1] * size * size
        solution = instruction.out.value + row * size
        if instruction.mode == FORWARD:
            memcpy(solution, instruction.b.value + row * size, size * sizeof(double))
            solve_lower(instruction.a.value + matrix, solution, size, size)
            continue
        adjoint = instruction.out.adjoint + row * size
        solve_lower_transposed(instruction.a.value + matrix, adjoint, size, size)
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint + row * size, 1, adjoint, size)
        if instruction.a.adjoint != NULL:
            for i in range(size):
                add_scaled(instruction.a.adjoint + matrix + i * size, -adjoint[i], solution, i + 1)
        memset(adjoint, 0, size * sizeof(double))
    return 0


KERNELS = {
    "cholesky": <size_t>cholesky_kernel,
    "packed_cholesky": <size_t>packed_cholesky_kernel,
    "solve": <size_t>solve_kernel,
}
