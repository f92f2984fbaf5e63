"""A few steps of L-BFGS, to tell which of several starts lies on the highest hill.

A call to SciPy's would cost as much as the sampling that follows it on a small model.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt

import numpy as np

from cython_kernels.density cimport Density
from cython_kernels.maths.lanes cimport padded
from cython_kernels.maths.linear cimport add_scaled, copy_padded, dot

cnp.import_array()

cdef enum:
    MEMORY = 6


cdef void climb(Density density, double* x, double* work, int iterations) noexcept nogil:
    cdef Py_ssize_t i, n = padded(density.size)
    cdef double* gradient = work
    cdef double* direction = work + n
    cdef double* trial = work + 2 * n
    cdef double* trial_gradient = work + 3 * n
    cdef double* moves = work + 4 * n
    cdef double* changes = moves + MEMORY * n
    cdef double[MEMORY] shares, curvatures
    cdef double value = density.logp_grad(x, gradient), trial_value = value, scale, slope, length
    cdef int _iteration, _halving, age, slot, stored = 0
    scale = 1 / sqrt(1 + dot(gradient, gradient, n))
    for _iteration in range(iterations):
        copy_padded(direction, gradient, n)
        for age in range(stored - 1, max(stored - MEMORY, 0) - 1, -1):
            slot = age % MEMORY
            shares[slot] = dot(moves + slot * n, direction, n) / curvatures[slot]
            add_scaled(direction, -shares[slot], changes + slot * n, n)
        for i in range(n):
            direction[i] *= scale
        for age in range(max(stored - MEMORY, 0), stored):
            slot = age % MEMORY
            length = shares[slot] - dot(changes + slot * n, direction, n) / curvatures[slot]
            add_scaled(direction, length, moves + slot * n, n)
        slope, length = dot(gradient, direction, n), 1
        if not 0 < slope < 1e300:
            return
        for _halving in range(20):
            copy_padded(trial, x, n)
            add_scaled(trial, length, direction, n)
            trial_value = density.logp_grad(trial, trial_gradient)
            if trial_value >= value + 1e-4 * length * slope:
                break
            length *= 0.25
        if not (trial_value > value and dot(trial_gradient, trial_gradient, n) < 1e300):
            return
        slope = length * (slope - dot(trial_gradient, direction, n))
        if slope > 0:
            slot = stored % MEMORY
            for i in range(n):
                moves[slot * n + i] = trial[i] - x[i]
                changes[slot * n + i] = gradient[i] - trial_gradient[i]
            curvatures[slot], scale = slope, slope / dot(changes + slot * n, changes + slot * n, n)
            stored += 1
        else:
            scale *= 4
        copy_padded(x, trial, n)
        copy_padded(gradient, trial_gradient, n)
        if trial_value - value < 1e-3:
            return
        value = trial_value


def ascend(Density density, positions, int iterations):
    """Each row of `positions` after at most `iterations` steps uphill."""
    cdef Py_ssize_t row, rows = len(positions), n = padded(density.size)
    cdef cnp.ndarray points = np.zeros((rows + 1, n)), work = np.zeros((5 + 2 * MEMORY) * n)
    points[:rows, :density.size] = positions
    cdef double* first = <double*>cnp.PyArray_DATA(points)
    for row in range(rows):
        PyErr_CheckSignals()
        with nogil:
            climb(density, first + row * n, <double*>cnp.PyArray_DATA(work), iterations)
    return points[:rows, :density.size]
