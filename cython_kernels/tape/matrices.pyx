"""Kernels on batches of matrices, which are stored by rows. shape[0] is the batch's length."""

from libc.math cimport NAN, fabs
from libc.string cimport memcpy, memset

from cython_kernels.maths.linear cimport (
    add_scaled, cholesky, combine_rows, dot, solve_lower, solve_lower_transposed,
)
from cython_kernels.tape.instruction cimport FORWARD, Instruction


cdef inline void multiply_row(
    Instruction* instruction, Py_ssize_t out, Py_ssize_t a, Py_ssize_t b, Py_ssize_t inner, Py_ssize_t stride
) noexcept nogil:
    """One row times one matrix, found at these offsets into the operands."""
    cdef Py_ssize_t k, size = instruction.size
    cdef const double* row = instruction.a.value + a
    cdef const double* matrix = instruction.b.value + b
    if instruction.mode == FORWARD:
        combine_rows(instruction.out.value + out, row, matrix, inner, size, stride)
        return
    cdef double* adjoint = instruction.out.adjoint + out
    for k in range(inner):
        if instruction.a.adjoint != NULL:
            instruction.a.adjoint[a + k] += dot(adjoint, matrix + k * stride, size)
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint + b + k * stride, row[k], adjoint, size)
    memset(adjoint, 0, size * sizeof(double))


cdef double combine_kernel(Instruction* instruction) noexcept nogil:
    """out = a @ b, for a vector a of shape[0] weights and rows of b that are shape[1] apart."""
    multiply_row(instruction, 0, 0, 0, instruction.shape[0], instruction.shape[1])
    return 0


cdef double row_products_kernel(Instruction* instruction) noexcept nogil:
    """out = a @ b, for a matrix a of shape[0] rows and a vector b."""
    cdef Py_ssize_t row, size = instruction.size
    cdef double weight
    for row in range(instruction.shape[0]):
        if instruction.mode == FORWARD:
            instruction.out.value[row] = dot(instruction.a.value + row * size, instruction.b.value, size)
            continue
        weight = instruction.out.adjoint[row]
        instruction.out.adjoint[row] = 0
        if instruction.a.adjoint != NULL:
            add_scaled(instruction.a.adjoint + row * size, weight, instruction.b.value, size)
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint, weight, instruction.a.value + row * size, size)
    return 0


cdef double matmul_kernel(Instruction* instruction) noexcept nogil:
    """out = a @ b, where a is shape[1] by shape[2], and b is shape[2] by `size`."""
    cdef Py_ssize_t rows = instruction.shape[1], inner = instruction.shape[2], size = instruction.size
    cdef Py_ssize_t batch, row
    for batch in range(instruction.shape[0]):
        for row in range(batch * rows, (batch + 1) * rows):
            multiply_row(instruction, row * size, row * inner, batch * inner * size, inner, size)
    return 0


cdef bint is_symmetric(const double* matrix, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double scale
    for i in range(size):
        for j in range(i):
            scale = matrix[i * size + i] + matrix[j * size + j]
            if fabs(matrix[i * size + j] - matrix[j * size + i]) > 1e-8 * scale:
                return False
    return True


cdef void pull_through_cholesky(const double* factor, double* adjoint, Py_ssize_t size) noexcept nogil:
    """Runs the factorisation backwards: the factor's adjoint becomes that of the lower triangle."""
    cdef Py_ssize_t i, j
    cdef double share
    for j in range(size - 1, -1, -1):
        for i in range(j + 1, size):
            share = adjoint[i * size + j] / factor[j * size + j]
            adjoint[i * size + j] = share
            adjoint[j * size + j] -= share * factor[i * size + j]
            add_scaled(adjoint + i * size, -share, factor + j * size, j)
            add_scaled(adjoint + j * size, -share, factor + i * size, j)
        share = adjoint[j * size + j] / factor[j * size + j]
        adjoint[j * size + j] = 0.5 * share
        add_scaled(adjoint + j * size, -share, factor + j * size, j)


cdef double cholesky_kernel(Instruction* instruction) noexcept nogil:
    """The lower factor of a, or NaN unless a is symmetric and positive definite."""
    cdef Py_ssize_t batch, start, i, size = instruction.size, area = size * size
    cdef double* factor
    cdef double* adjoint
    for batch in range(instruction.shape[0]):
        start = batch * area
        factor = instruction.out.value + start
        if instruction.mode == FORWARD:
            memcpy(factor, instruction.a.value + start, area * sizeof(double))
            if not (is_symmetric(factor, size) and cholesky(factor, size, size)):
                for i in range(area):
                    factor[i] = NAN
            continue
        adjoint = instruction.out.adjoint + start
        pull_through_cholesky(factor, adjoint, size)
        for i in range(size):
            add_scaled(instruction.a.adjoint + start + i * size, 1, adjoint + i * size, i + 1)
        memset(adjoint, 0, area * sizeof(double))
    return 0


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
    "combine": <size_t>combine_kernel,
    "row_products": <size_t>row_products_kernel,
    "matmul": <size_t>matmul_kernel,
    "cholesky": <size_t>cholesky_kernel,
    "solve": <size_t>solve_kernel,
}
