# The product of two matrices, in blocks that stay in registers. Every array may be read, and
# rewritten unchanged, up to a vector past its end.

from cython_kernels.maths.lanes cimport LANES, first_lanes, keep, load, splat, store, vec

cdef struct Product:
    # out += scale * left @ right. The rows of `out` and `right` are contiguous, and `stride` apart.
    double* out
    double scale
    const double* left
    Py_ssize_t row_step  # of `left`
    Py_ssize_t inner_step  # of `left`
    const double* right
    Py_ssize_t stride
    Py_ssize_t rows
    Py_ssize_t inner
    Py_ssize_t columns


cdef inline void add_block(
    Product* p, Py_ssize_t row, Py_ssize_t column, int rows, int vectors
) noexcept nogil:
    cdef vec[8] sums
    cdef Py_ssize_t _, row_step = p.row_step
    cdef const double* left = p.left + row * row_step
    cdef const double* right = p.right + column
    cdef double* cell
    cdef vec change
    cdef int i, j
    for i in range(rows * vectors):
        sums[i] = splat(0)
    for _ in range(p.inner):
        for i in range(rows):
            for j in range(vectors):
                sums[i * vectors + j] += left[i * row_step] * load(right + j * LANES)
        left += p.inner_step
        right += p.stride
    for i in range(rows):
        for j in range(vectors):
            cell = p.out + (row + i) * p.stride + column + j * LANES
            change = p.scale * sums[i * vectors + j]
            if j == vectors - 1:
                change = keep(first_lanes(p.columns - column - j * LANES), change)
            store(cell, load(cell) + change)


cdef inline void add_rows(Product* p, Py_ssize_t row, int rows) noexcept nogil:
    cdef Py_ssize_t column = 0
    while column + LANES < p.columns:
        add_block(p, row, column, rows, 2)
        column += 2 * LANES
    if column < p.columns:
        add_block(p, row, column, rows, 1)


cdef inline void add_product(Product p) noexcept nogil:
    cdef Py_ssize_t row = 0
    while row + 4 <= p.rows:
        add_rows(&p, row, 4)
        row += 4
    for row in range(row, p.rows):
        add_rows(&p, row, 1)
