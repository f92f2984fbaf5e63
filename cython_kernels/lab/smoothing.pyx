"""The smoothing kernels, their sums over data, and a convolution on a grid with few occupied cells."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport M_PI, sqrt

import numpy as np

from cython_kernels.maths.elementary cimport absolute, exponential
from cython_kernels.maths.lanes cimport LANES, larger, load, splat, store, total, vec
from cython_kernels.maths.linear cimport dot

cpdef enum Form:
    GAUSSIAN
    TRICUBE
    EPANECHNIKOV


cdef inline vec height(Form form, vec u) noexcept nogil:
    """The Gaussian is held above 1e-130, since arithmetic that underflows is slow."""
    cdef vec inner
    if form == GAUSSIAN:
        return exponential(larger(-0.5 * u * u, splat(-300))) * (1 / sqrt(2 * M_PI))
    if form == TRICUBE:
        inner = larger(1 - absolute(u) * u * u, splat(0))
        return 70.0 / 81 * inner * inner * inner
    return 0.75 * larger(1 - u * u, splat(0))


cdef inline vec load_first(const double* address, Py_ssize_t count) noexcept nogil:
    """With zeros in the other lanes."""
    if count >= LANES:
        return load(address)
    cdef double[LANES] some
    cdef Py_ssize_t i
    for i in range(LANES):
        some[i] = address[i] if i < count else 0
    return load(some)


def heights(Form form, const double[::1] u):
    values = np.empty(u.shape[0] + LANES)
    cdef double[::1] out = values
    cdef Py_ssize_t i
    for i from 0 <= i < u.shape[0] by LANES:
        store(&out[i], height(form, load_first(&u[i], u.shape[0] - i)))
    return values[:u.shape[0]]


def sum_heights(
    Form form, const double[::1] bandwidth, const double[:, ::1] rows, const double[:, ::1] weights,
    const double[:, :] points, const Py_ssize_t[::1] starts, const Py_ssize_t[::1] ends,
):
    """For each point and each of one or two sets of weights, the sum over rows from its start to its end."""
    sums = np.empty((weights.shape[0], points.shape[1]))
    cdef double[:, ::1] out = sums
    cdef Py_ssize_t point, row, axis, left, last = weights.shape[0] - 1
    cdef double[::1] inverse = np.reciprocal(bandwidth)
    cdef vec product, one, other
    for point in range(points.shape[1]):
        with nogil:
            one = other = splat(0)
            for row from starts[point] <= row < ends[point] by LANES:
                product, left = splat(1), ends[point] - row
                for axis in range(rows.shape[0]):
                    product *= height(
                        form, (points[axis, point] - load_first(&rows[axis, row], left)) * inverse[axis]
                    )
                one += product * load_first(&weights[0, row], left)
                other += product * load_first(&weights[last, row], left)
            out[0, point], out[last, point] = total(one), total(other)
        PyErr_CheckSignals()
    return sums


def convolve_cells(
    const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns, const double[::1] weights,
    const double[::1] down, const double[::1] across,
):
    """For each cell, the sum over cells of weight * down[rows apart] * across[columns apart].

    Cells are sorted by row, columns count from 0, and each table has its centre in the middle. The
    rows within reach are first summed into one dense line, so a cell costs the two tables' lengths.
    """
    cdef Py_ssize_t size = rows.shape[0], reach = down.shape[0] // 2, width = across.shape[0]
    cdef Py_ssize_t cell = 0, first = 0, last = 0, row, other
    cdef double[::1] line = np.zeros(np.max(columns) + width + LANES)
    cdef const double[::1] padded = np.concatenate([across, np.zeros(LANES)])
    cdef double* centres = &line[width // 2]
    sums = np.empty(size)
    cdef double[::1] out = sums
    with nogil:
        while cell < size:
            row = rows[cell]
            while rows[first] < row - reach:
                first += 1
            while last < size and rows[last] <= row + reach:
                last += 1
            for other in range(first, last):
                centres[columns[other]] += weights[other] * down[rows[other] - row + reach]
            while cell < size and rows[cell] == row:
                out[cell] = dot(&line[columns[cell]], &padded[0], width)
                cell += 1
            for other in range(first, last):
                centres[columns[other]] = 0
    return sums
