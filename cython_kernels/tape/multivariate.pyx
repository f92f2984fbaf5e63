"""The multivariate normal kernel on many rows of data, which is stored by columns."""

cimport numpy as cnp
from libc.string cimport memset

import numpy as np

from cython_kernels.maths.lanes cimport (
    LANES, differs, first_lanes, keep, load, padded, splat, store, total, vec,
)
from cython_kernels.maths.linear cimport add_scaled, dot
from cython_kernels.tape.instruction cimport FORWARD, Instruction

cnp.import_array()

cdef enum:
    # Rows at a time: a multiple of four vectors, and few enough that their residuals stay in L1.
    BLOCK = 128

BLOCK_ROWS = BLOCK


cdef inline void subtract_centre(
    double* residuals, const double* columns, Py_ssize_t stride, const double* centre, Py_ssize_t width,
    Py_ssize_t count,
) noexcept nogil:
    """(width, BLOCK), with zeros after the first `count` rows."""
    cdef Py_ssize_t i, j
    for j in range(width):
        for i from 0 <= i < count by LANES:
            store(
                residuals + j * BLOCK + i,
                keep(first_lanes(count - i), load(columns + j * stride + i) - centre[j]),
            )
        if count < BLOCK:
            memset(residuals + j * BLOCK + count, 0, (BLOCK - count) * sizeof(double))


cdef inline void add_moments(
    double* sums, double* products, const double* residuals, const double* weights, double* weighted,
    Py_ssize_t width, Py_ssize_t count,
) noexcept nogil:
    """Adds a block's sum of w r, and the lower triangle of its sum of w r r'."""
    cdef Py_ssize_t i, j, k
    cdef vec w, s0, s1, s2, s3
    cdef const double* other
    memset(weighted, 0, BLOCK * sizeof(double))
    for j in range(width):
        s0 = splat(0)
        for i from 0 <= i < count by LANES:
            w = load(weights + i)
            w = keep(first_lanes(count - i) & differs(w, splat(0)), w * load(residuals + j * BLOCK + i))
            store(weighted + i, w)
            s0 += w
        sums[j] += total(s0)
        k = 0
        while k + 3 <= j:
            other = residuals + k * BLOCK
            s0 = s1 = s2 = s3 = splat(0)
            for i from 0 <= i < BLOCK by LANES:
                w = load(weighted + i)
                s0 += w * load(other + i)
                s1 += w * load(other + BLOCK + i)
                s2 += w * load(other + 2 * BLOCK + i)
                s3 += w * load(other + 3 * BLOCK + i)
            products[j * width + k] += total(s0)
            products[j * width + k + 1] += total(s1)
            products[j * width + k + 2] += total(s2)
            products[j * width + k + 3] += total(s3)
            k += 4
        for k in range(k, j + 1):
            products[j * width + k] += dot(weighted, residuals + k * BLOCK, BLOCK)


cdef inline void half_squares(
    double* out, const double* whitening, const double* residuals, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t i, j, k
    cdef vec z0, z1, z2, z3, q0, q1, q2, q3
    cdef const double* cell
    cdef double factor
    for i from 0 <= i < BLOCK by 4 * LANES:
        q0 = q1 = q2 = q3 = splat(0)
        for j in range(width):
            z0 = z1 = z2 = z3 = splat(0)
            for k in range(j + 1):
                factor, cell = whitening[j * width + k], residuals + k * BLOCK + i
                z0 += factor * load(cell)
                z1 += factor * load(cell + LANES)
                z2 += factor * load(cell + 2 * LANES)
                z3 += factor * load(cell + 3 * LANES)
            q0 += z0 * z0
            q1 += z1 * z1
            q2 += z2 * z2
            q3 += z3 * z3
        store(out + i, -0.5 * q0)
        store(out + i + LANES, -0.5 * q1)
        store(out + i + 2 * LANES, -0.5 * q2)
        store(out + i + 3 * LANES, -0.5 * q3)


cdef double mv_normal_kernel(Instruction* instruction) noexcept nogil:
    """out = -|a (c - b)|^2 / 2, for a lower triangle a, a centre b, and shape[0] columns c, shape[1] apart.

    The scratch holds (width + 1) * (BLOCK + width) doubles.
    """
    cdef Py_ssize_t width = instruction.shape[0], start, count, i, j, k
    cdef const double* whitening = instruction.a.value
    cdef double* residuals = instruction.scratch
    cdef double* row = residuals + width * BLOCK
    cdef double* sums = row + BLOCK
    cdef double* products = sums + width
    if instruction.mode != FORWARD:
        memset(sums, 0, (width + 1) * width * sizeof(double))
    for start from 0 <= start < instruction.size by BLOCK:
        count = min(BLOCK, instruction.size - start)
        subtract_centre(
            residuals, instruction.c.value + start, instruction.shape[1], instruction.b.value, width, count
        )
        if instruction.mode == FORWARD:
            half_squares(row, whitening, residuals, width)
            for i from 0 <= i < count by LANES:
                store(instruction.out.value + start + i, load(row + i))
        else:
            add_moments(sums, products, residuals, instruction.out.adjoint + start, row, width, count)
    if instruction.mode == FORWARD:
        return 0

    memset(instruction.out.adjoint, 0, instruction.size * sizeof(double))
    for j in range(width):
        for k in range(j):
            products[k * width + j] = products[j * width + k]
    for j in range(width):
        if instruction.b.adjoint != NULL:
            add_scaled(
                instruction.b.adjoint, dot(whitening + j * width, sums, j + 1), whitening + j * width, j + 1
            )
        if instruction.a.adjoint != NULL:
            for k in range(j + 1):
                add_scaled(
                    instruction.a.adjoint + j * width, -whitening[j * width + k], products + k * width, j + 1
                )
    return 0


cdef double find_moments(
    double* mean, double* spread, const double* columns, const double* weights, Py_ssize_t width,
    Py_ssize_t rows, double* scratch,
) noexcept nogil:
    """Gives the total weight. The sums are centred on a row of much weight, and again if that is far out."""
    cdef Py_ssize_t stride = padded(rows), gap = 1 + rows // 256
    cdef Py_ssize_t heavy = 0, start, count, i, j, _attempt
    cdef double* shift = scratch + (width + 1) * BLOCK
    cdef double weight
    cdef bint is_near
    cdef vec running = splat(0)
    for i from 0 <= i < rows by LANES:
        running += keep(first_lanes(rows - i), load(weights + i))
    weight = total(running)
    if not weight > 1e-200:
        return 0
    for i in range((rows + gap - 1) // gap):
        heavy = i * gap if weights[i * gap] > weights[heavy] else heavy
    for j in range(width):
        mean[j] = columns[j * stride + heavy]
    for _attempt in range(3):
        memset(shift, 0, width * sizeof(double))
        memset(spread, 0, width * width * sizeof(double))
        for start from 0 <= start < rows by BLOCK:
            count = min(BLOCK, rows - start)
            subtract_centre(scratch, columns + start, stride, mean, width, count)
            add_moments(shift, spread, scratch, weights + start, scratch + width * BLOCK, width, count)
        is_near = True
        for j in range(width):
            shift[j] /= weight
            mean[j] += shift[j]
            for i in range(j + 1):
                spread[j * width + i] = spread[j * width + i] / weight - shift[j] * shift[i]
                spread[i * width + j] = spread[j * width + i]
            is_near = is_near and shift[j] * shift[j] <= 1e3 * spread[j * width + j]
        if is_near:
            break
    return weight


def weighted_moments(list tables, weightings):
    """For each table and its rows' weights: their total, the mean and the covariance, or zeros if no weight.

    All are C-contiguous doubles. Each table is (width, rows rounded up to `PADDING`), with one width, and
    its weights (rows,) may be read as far.
    """
    cdef Py_ssize_t count = len(tables), width = len(tables[0]), number = 0, rows
    cdef cnp.ndarray totals = np.zeros(count), means = np.zeros((count, width)), table, weights
    cdef cnp.ndarray spreads = np.zeros((count, width, width)), spare = np.zeros((width + 2) * BLOCK + width)
    cdef double* scratch = <double*>((<size_t>cnp.PyArray_DATA(spare) + 63) & ~<size_t>63)
    for table, weights in zip(tables, weightings):
        rows = len(weights)
        with nogil:
            (<double*>cnp.PyArray_DATA(totals))[number] = find_moments(
                <double*>cnp.PyArray_DATA(means) + number * width,
                <double*>cnp.PyArray_DATA(spreads) + number * width * width,
                <double*>cnp.PyArray_DATA(table), <double*>cnp.PyArray_DATA(weights), width, rows, scratch,
            )
        number += 1
    return totals, means, spreads


KERNELS = {"mv_normal": <size_t>mv_normal_kernel}
