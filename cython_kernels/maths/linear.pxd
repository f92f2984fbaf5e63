# Small dense linear algebra. Matrices are rows `stride` apart. Every array may be read, and
# rewritten unchanged, up to a vector past its end.

from libc.math cimport sqrt

from cython_kernels.maths.lanes cimport LANES, first_lanes, keep, load, select, splat, store, total, vec


cdef inline double dot(const double* x, const double* y, Py_ssize_t size) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t i = 0
    while i + 2 * LANES <= size:
        even += load(x + i) * load(y + i)
        odd += load(x + i + LANES) * load(y + i + LANES)
        i += 2 * LANES
    while i < size:
        even += keep(first_lanes(size - i), load(x + i) * load(y + i))
        i += LANES
    return total(even + odd)


cdef inline double add_up(const double* x, Py_ssize_t size) noexcept nogil:
    cdef vec running = splat(0)
    cdef Py_ssize_t i
    for i from 0 <= i < size by LANES:
        running += keep(first_lanes(size - i), load(x + i))
    return total(running)


cdef inline void add_scaled(double* out, double factor, const double* x, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i + LANES <= size:
        store(out + i, load(out + i) + factor * load(x + i))
        i += LANES
    if i < size:
        store(out + i, load(out + i) + keep(first_lanes(size - i), factor * load(x + i)))


cdef inline void copy_padded(double* out, const double* x, Py_ssize_t size) noexcept nogil:
    """Copies whole vectors, so `out` must own its padding."""
    cdef Py_ssize_t i
    for i from 0 <= i < size by LANES:
        # The addition keeps the compiler from calling memcpy, which is slower on short arrays.
        store(out + i, load(x + i) + 0.0)


cdef inline void combine_rows(
    double* out, const double* weights, const double* matrix, Py_ssize_t rows, Py_ssize_t size,
    Py_ssize_t stride,
) noexcept nogil:
    """out = weights @ matrix."""
    cdef Py_ssize_t i = 0, row
    cdef vec s0, s1, s2, s3
    cdef const double* cell
    while i + 4 * LANES <= size:
        s0 = s1 = s2 = s3 = splat(0)
        for row in range(rows):
            cell = matrix + row * stride + i
            s0 += weights[row] * load(cell)
            s1 += weights[row] * load(cell + LANES)
            s2 += weights[row] * load(cell + 2 * LANES)
            s3 += weights[row] * load(cell + 3 * LANES)
        store(out + i, s0)
        store(out + i + LANES, s1)
        store(out + i + 2 * LANES, s2)
        store(out + i + 3 * LANES, s3)
        i += 4 * LANES
    while i < size:
        s0 = s1 = splat(0)
        for row in range(0, rows - 1, 2):
            s0 += weights[row] * load(matrix + row * stride + i)
            s1 += weights[row + 1] * load(matrix + (row + 1) * stride + i)
        if rows & 1:
            s0 += weights[rows - 1] * load(matrix + (rows - 1) * stride + i)
        if i + LANES <= size:
            store(out + i, s0 + s1)
        else:
            store(out + i, select(first_lanes(size - i), s0 + s1, load(out + i)))
        i += LANES


cdef inline void add_few_dots(
    double* out, const double* x, const double* matrix, int rows, Py_ssize_t size, Py_ssize_t stride
) noexcept nogil:
    cdef vec[4] even, odd
    cdef Py_ssize_t i = 0
    cdef int row
    for row in range(rows):
        even[row] = odd[row] = splat(0)
    while i + 2 * LANES <= size:
        for row in range(rows):
            even[row] += load(x + i) * load(matrix + row * stride + i)
            odd[row] += load(x + i + LANES) * load(matrix + row * stride + i + LANES)
        i += 2 * LANES
    while i < size:
        for row in range(rows):
            even[row] += keep(first_lanes(size - i), load(x + i) * load(matrix + row * stride + i))
        i += LANES
    for row in range(rows):
        out[row] += total(even[row] + odd[row])


cdef inline void add_dots(
    double* out, const double* x, const double* matrix, Py_ssize_t rows, Py_ssize_t size, Py_ssize_t stride
) noexcept nogil:
    """out += matrix @ x. Four rows share each load of x."""
    cdef Py_ssize_t row = 0
    while row + 4 <= rows:
        add_few_dots(out + row, x, matrix + row * stride, 4, size, stride)
        row += 4
    if rows & 2:
        add_few_dots(out + row, x, matrix + row * stride, 2, size, stride)
    if rows & 1:
        add_few_dots(out + rows - 1, x, matrix + (rows - 1) * stride, 1, size, stride)


cdef inline bint cholesky(double* matrix, Py_ssize_t size, Py_ssize_t stride) noexcept nogil:
    """Replaces a matrix by its lower factor. False if it is not positive definite."""
    cdef Py_ssize_t i, j
    cdef double* row
    cdef double pivot
    for j in range(size):
        row = matrix + j * stride
        pivot = row[j] - dot(row, row, j)
        if not pivot > 0:
            return False
        row[j] = sqrt(pivot)
        pivot = 1 / row[j]
        for i in range(j + 1, size):
            matrix[i * stride + j] = (matrix[i * stride + j] - dot(matrix + i * stride, row, j)) * pivot
            row[i] = 0
    return True


cdef inline void solve_lower(
    const double* factor, double* x, Py_ssize_t size, Py_ssize_t stride
) noexcept nogil:
    """x = inverse(factor) @ x."""
    cdef Py_ssize_t i
    for i in range(size):
        x[i] = (x[i] - dot(factor + i * stride, x, i)) / factor[i * stride + i]


cdef inline void solve_lower_transposed(
    const double* factor, double* x, Py_ssize_t size, Py_ssize_t stride
) noexcept nogil:
    """x = inverse(factor).T @ x."""
    cdef Py_ssize_t i
    for i in range(size - 1, -1, -1):
        x[i] /= factor[i * stride + i]
        add_scaled(x, -x[i], factor + i * stride, i)
