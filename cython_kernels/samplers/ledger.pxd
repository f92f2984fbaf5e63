# A chain's state as a row of doubles. Each part lists its own once, in a method `carry`, which
# measures, saves or loads it as the ledger says. What a step overwrites before reading is left out.

from libc.string cimport memcpy

from cython_kernels.maths.lanes cimport padded

cdef struct Ledger:
    double* cells  # NULL while it only measures
    Py_ssize_t size
    Py_ssize_t used
    bint is_loading
    bint is_warming  # after warm-up, what only adaptation reads is left out
    bint is_faulty


cdef inline void carry_cells(Ledger* ledger, double* values, Py_ssize_t count) noexcept:
    """`values` is NULL for an array that its owner does without."""
    if values == NULL:
        return
    if ledger.cells != NULL and count > ledger.size - ledger.used:
        ledger.is_faulty = True
        return
    if ledger.is_loading:
        memcpy(values, ledger.cells + ledger.used, count * sizeof(double))
    elif ledger.cells != NULL:
        memcpy(ledger.cells + ledger.used, values, count * sizeof(double))
    ledger.used += count


cdef inline void carry_vector(Ledger* ledger, double* values, Py_ssize_t size) noexcept:
    carry_cells(ledger, values, padded(size))


cdef inline double carried(Ledger* ledger, double value) noexcept:
    carry_cells(ledger, &value, 1)
    return value


cdef inline Py_ssize_t carried_within(
    Ledger* ledger, Py_ssize_t value, Py_ssize_t least, Py_ssize_t most
) noexcept:
    """A whole number. One that is out of its range is a fault, and is not taken."""
    cdef double found = carried(ledger, value)
    if least <= found <= most:
        return <Py_ssize_t>found
    ledger.is_faulty = True
    return value


cdef inline Py_ssize_t carried_count(Ledger* ledger, Py_ssize_t value) noexcept:
    return carried_within(ledger, value, 0, <Py_ssize_t>1 << 53)


cdef inline bint carried_flag(Ledger* ledger, bint value) noexcept:
    return carried_within(ledger, value != 0, 0, 1)
