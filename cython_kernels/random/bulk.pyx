"""Fills arrays with draws from `Lanes`, a tile at a time."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.string cimport memcpy
from numpy cimport (
    NPY_ARRAY_FORCECAST, NPY_ARRAY_IN_ARRAY, NPY_DOUBLE, PyArray_DATA, PyArray_FROM_OTF, PyArray_SIZE,
    PyArray_TYPE, import_array, ndarray,
)

from cython_kernels.maths.elementary cimport exponential as exponentiated
from cython_kernels.maths.lanes cimport LANES, load, store
from cython_kernels.random.continuous cimport (
    betas, cauchys, exponentials, gammas, laplaces, logistics, normals, students,
)
from cython_kernels.random.counts cimport binomials, poissons
from cython_kernels.random.lanes cimport ROUND, Lanes
from cython_kernels.random.tile cimport TILE, Rule, Tile, uniforms
from cython_kernels.random.layers cimport MOST_LAYERS, Ziggurat, stack_exponential, stack_normal

import numpy as np

import_array()

cdef enum:
    BETWEEN_SIGNALS = 4096 * TILE

# A parameter's values, each for `run` draws, repeat for as long as there are draws.
cdef struct Cycle:
    const double* values
    Py_ssize_t size, run

cdef Ziggurat normal, exponential
stack_normal(&normal, MOST_LAYERS, 4.038849846109504)
stack_exponential(&exponential, MOST_LAYERS, 9.256164544265545)

cdef dict RULES = {
    "uniform": <size_t>uniforms,
    "normal": <size_t>normals,
    "exponential": <size_t>exponentials,
    "cauchy": <size_t>cauchys,
    "laplace": <size_t>laplaces,
    "logistic": <size_t>logistics,
    "gamma": <size_t>gammas,
    "beta": <size_t>betas,
    "student": <size_t>students,
    "poisson": <size_t>poissons,
    "binomial": <size_t>binomials,
}


def extremes(values):
    """The least and the greatest, or NaN. NumPy's reductions cost a single number a thousand draws."""
    if isinstance(values, float):
        return values, values
    array = np.asarray(values)
    if array.size == 1:
        return array.item(), array.item()
    return (array.min(), array.max()) if array.size else (INFINITY, -INFINITY)


def is_within(values, double low, double high):
    least, greatest = extremes(values)
    return low <= <double>least and <double>greatest <= high


cdef ndarray as_cycle(values, ndarray out, Cycle* cycle):
    """Points `cycle` at a parameter that broadcasts to `out`, and returns the array that must outlive it."""
    cdef int flags = NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST
    cdef ndarray array = PyArray_FROM_OTF(values, NPY_DOUBLE, flags)
    cdef Py_ssize_t run = 1
    if array.ndim:
        whole = np.broadcast_to(array, (<object>out).shape)
        while whole.ndim and whole.size and not whole.strides[0]:
            whole = whole[0]
        while whole.ndim > 1 and whole.size and not whole.strides[whole.ndim - 1]:
            run *= whole.shape[whole.ndim - 1]
            whole = whole[..., 0]
        array = PyArray_FROM_OTF(whole, NPY_DOUBLE, flags)
    cycle[0] = Cycle(<double*>PyArray_DATA(array), PyArray_SIZE(array), run)
    return array


cdef void unroll_runs(Cycle cycle, Py_ssize_t start, double* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, stop
    cdef Py_ssize_t done = 0, left = cycle.run - start % cycle.run, place = start // cycle.run % cycle.size
    cdef double value
    while done < count:
        stop, value = min(done + left, count), cycle.values[place]
        for i in range(done, stop):
            out[i] = value
        done, left, place = stop, cycle.run, place + 1 if place + 1 < cycle.size else 0


cdef void unroll(Cycle cycle, Py_ssize_t start, double* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    if cycle.run > 1:
        unroll_runs(cycle, start, out, count)
        return
    start %= cycle.size
    if cycle.size == 1:
        for i in range(count):
            out[i] = cycle.values[0]
    elif start + count <= cycle.size:
        memcpy(out, cycle.values + start, count * sizeof(double))
    else:
        for i in range(count):
            out[i] = cycle.values[start]
            start = start + 1 if start + 1 < cycle.size else 0


cdef void stretch(double* draws, Py_ssize_t start, Cycle shift, Cycle scale) noexcept nogil:
    cdef double[TILE] shifts, scales
    cdef double factor = scale.values[0], term = shift.values[0]
    cdef Py_ssize_t i
    if shift.size > 1 or scale.size > 1:
        unroll(shift, start, shifts, TILE)
        unroll(scale, start, scales, TILE)
        for i from 0 <= i < TILE by LANES:
            store(draws + i, load(shifts + i) + load(scales + i) * load(draws + i))
    elif term != 0 or factor != 1:
        for i from 0 <= i < TILE by LANES:
            store(draws + i, term + factor * load(draws + i))


def fill(Lanes generator, str name, ndarray out, a, b, shift, scale, bint is_log=False):
    """Writes shift + scale * draw, or with `is_log` the number of which that is the log.

    `out` is contiguous, and of doubles or, for counts, 64-bit integers.
    """
    cdef Rule rule = <Rule><size_t>RULES[name]
    cdef Cycle first, second, shifts, scales
    a, b = as_cycle(a, out, &first), as_cycle(b, out, &second)
    shift, scale = as_cycle(shift, out, &shifts), as_cycle(scale, out, &scales)
    cdef double* draws = <double*>PyArray_DATA(out)
    cdef double* target
    cdef double[TILE] last
    cdef Py_ssize_t start, i, size = PyArray_SIZE(out)
    cdef Tile tile
    tile.state, tile.stream = &generator.words, &generator._bitgen
    tile.normal, tile.exponential = &normal, &exponential
    tile.are_integers = PyArray_TYPE(out) != NPY_DOUBLE
    tile.width = TILE if first.size > 1 or second.size > 1 else ROUND
    with generator.lock, nogil:
        for start from 0 <= start < size by TILE:
            tile.is_new = start == 0 or tile.width == TILE
            if tile.is_new:
                unroll(first, start, tile.a, tile.width)
                unroll(second, start, tile.b, tile.width)
            target = draws + start if start + TILE <= size else last
            rule(&tile, target)
            stretch(target, start, shifts, scales)
            if is_log:
                for i from 0 <= i < TILE by LANES:
                    store(target + i, exponentiated(load(target + i)))
            if start + TILE > size:
                memcpy(draws + start, last, (size - start) * sizeof(double))
            if (start + TILE) % BETWEEN_SIGNALS == 0:
                with gil:
                    PyErr_CheckSignals()
