"""Products of matrices, which are stored by rows."""

from libc.string cimport memset

from cython_kernels.maths.linear cimport add_dots, add_scaled, combine_rows
from cython_kernels.maths.products cimport Product, add_product
from cython_kernels.tape.instruction cimport FORWARD, Instruction


cdef double combine_kernel(Instruction* instruction) noexcept nogil:
    """out = a @ b, for a vector a of shape[0] weights and rows b of data that are shape[1] apart."""
    cdef Py_ssize_t rows = instruction.shape[0], stride = instruction.shape[1], size = instruction.size
    if instruction.mode == FORWARD:
        combine_rows(instruction.out.value, instruction.a.value, instruction.b.value, rows, size, stride)
    else:
        add_dots(instruction.a.adjoint, instruction.out.adjoint, instruction.b.value, rows, size, stride)
        memset(instruction.out.adjoint, 0, size * sizeof(double))
    return 0


cdef double row_products_kernel(Instruction* instruction) noexcept nogil:
    """out = a @ b, for a matrix a of shape[0] rows and a vector b."""
    cdef Py_ssize_t row, rows = instruction.shape[0], size = instruction.size
    cdef double weight
    if instruction.mode == FORWARD:
        memset(instruction.out.value, 0, rows * sizeof(double))
        add_dots(instruction.out.value, instruction.b.value, instruction.a.value, rows, size, size)
        return 0
    for row in range(rows):
        weight = instruction.out.adjoint[row]
        instruction.out.adjoint[row] = 0
        if instruction.a.adjoint != NULL:
            add_scaled(instruction.a.adjoint + row * size, weight, instruction.b.value, size)
        if instruction.b.adjoint != NULL:
            add_scaled(instruction.b.adjoint, weight, instruction.a.value + row * size, size)
    return 0


cdef double matmul_kernel(Instruction* instruction) noexcept nogil:
    """out = a @ b for shape[0] pairs, where a is shape[1] by shape[2], and b is shape[2] by `size`."""
    cdef Py_ssize_t rows = instruction.shape[1], inner = instruction.shape[2], size = instruction.size
    cdef Py_ssize_t batch, row, a, b
    cdef bint is_forward = instruction.mode == FORWARD
    cdef double* out = instruction.out.value if is_forward else instruction.out.adjoint
    cdef const double* left = instruction.a.value
    cdef const double* right = instruction.b.value
    cdef double* left_adjoint = instruction.a.adjoint
    for batch in range(instruction.shape[0]):
        a, b = batch * rows * inner, batch * inner * size
        if is_forward:
            memset(out, 0, rows * size * sizeof(double))
            add_product(Product(out, 1, left + a, inner, 1, right + b, size, rows, inner, size))
        else:
            if left_adjoint != NULL:
                for row in range(rows):
                    add_dots(left_adjoint + a + row * inner, out + row * size, right + b, inner, size, size)
            if instruction.b.adjoint != NULL:
                add_product(
                    Product(instruction.b.adjoint + b, 1, left + a, 1, inner, out, size, inner, rows, size)
                )
            memset(out, 0, rows * size * sizeof(double))
        out += rows * size
    return 0


KERNELS = {
    "combine": <size_t>combine_kernel,
    "row_products": <size_t>row_products_kernel,
    "matmul": <size_t>matmul_kernel,
}
