# From the text of a number that is known to be well formed, to its value. Marks between groups of digits
# are passed over, and a sign that is not ASCII is a minus.

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from * nogil:
    ctypedef unsigned long long wide "unsigned __int128"
    int leading_zeros "__builtin_clzll"(uint64_t)

cdef enum:
    FARTHEST = 280  # power of ten, short of those whose multiples overflow or underflow

# A power of ten is from `bits` to `bits + 1` times 2 ** `exponent`. There are 63 bits.
cdef struct Power:
    uint64_t bits
    int64_t exponent


cdef inline bint is_minus(unsigned char byte) noexcept nogil:
    return (byte == b"-") | (byte >= 128)


cdef inline int64_t to_integer(const unsigned char* cell, Py_ssize_t size) noexcept nogil:
    """Its size stops growing at 10 ** 18."""
    cdef uint64_t value = 0
    cdef unsigned char digit
    cdef Py_ssize_t i
    for i in range(size):
        digit = cell[i] - c"0"
        if digit < 10:
            value = min(10 * value + digit, 1_000_000_000_000_000_000ULL)
    return -<int64_t>value if is_minus(cell[0]) else <int64_t>value


cdef inline double scaled(uint64_t digits, bint is_cut, Power power) noexcept nogil:
    """The double nearest to digits times power, or NaN where 64 bits cannot tell, after Eisel and Lemire.

    If both bounds on the product round to one double, so does all between. A bound's last bit is set if it
    stands for more, so that it is not taken for a tie.
    """
    cdef int shift = leading_zeros(digits)
    cdef wide least = <wide>(digits << shift) * power.bits, most = least + (digits << shift)
    cdef uint64_t low = <uint64_t>(least >> 64) | (<uint64_t>least != 0)
    cdef uint64_t high = <uint64_t>(most >> 64) + (<uint64_t>is_cut << shift) | 1
    cdef uint64_t pattern = <uint64_t>(1023 + 64 + power.exponent - shift) << 52
    cdef double scale = 0
    memcpy(&scale, &pattern, sizeof(double))
    return <double><int64_t>low * scale if <double><int64_t>low == <double><int64_t>high else NAN


cdef inline double to_double(
    const unsigned char* cell, Py_ssize_t size, unsigned char mark, const Power* powers
) noexcept nogil:
    """NaN for an infinity, and for the few that need more digits. `powers` points at that for 10 ** 0."""
    cdef bint is_negative = is_minus(cell[0]), is_fraction = False, is_cut = False
    cdef uint64_t digits = 0
    cdef int64_t exponent = 0
    cdef unsigned char digit
    cdef Py_ssize_t i
    for i in range(is_negative, size):
        digit = cell[i] - c"0"
        if digit < 10 and digits < 1_000_000_000_000_000_000ULL:
            digits = 10 * digits + digit
            exponent -= is_fraction
        elif cell[i] == mark:
            is_fraction = True
        elif digit < 10:
            is_cut = True
            exponent += not is_fraction
        elif cell[i] in b"eE":
            exponent += to_integer(cell + i + 1, size - i - 1)
            break
        elif cell[i] in b"iI":
            return NAN
    if not -FARTHEST <= exponent <= FARTHEST:
        return NAN
    return (1 - 2 * is_negative) * (scaled(digits, is_cut, powers[exponent]) if digits else 0.0)
