# A `vec` is LANES doubles. Cython takes it for a double, so + - * / work on all lanes at once, and
# a cast between `vec` and `bits` keeps the bit pattern. A comparison gives all ones or all zeros.
# Cython casts a number that is divided by a `vec`, which C refuses: write splat(1) / x.

cdef extern from "lanes.h" nogil:
    enum: LANES
    ctypedef double vec
    ctypedef unsigned long long bits
    const long long* LANE_MASKS
    bits below(vec a, vec b)
    bits at_most(vec a, vec b)
    bits same(vec a, vec b)
    bits differs(vec a, vec b)
    vec splat(double x)
    vec select "blend"(bits mask, vec chosen, vec otherwise)
    vec larger(vec a, vec b)  # b if either is NaN
    bint any_lane(bits mask)

cdef enum:
    # The widest LANES. Every array may be read this far past its end.
    PADDING = 8


cdef inline Py_ssize_t padded(Py_ssize_t size) noexcept nogil:
    return (size + PADDING - 1) & -PADDING


cdef inline vec load(const double* address) noexcept nogil:
    return (<vec*>address)[0]


cdef inline void store(double* address, vec x) noexcept nogil:
    (<vec*>address)[0] = x


cdef inline vec keep(bits mask, vec x) noexcept nogil:
    """`x` where the mask is set and 0 elsewhere, even if `x` is NaN there."""
    return <vec>(mask & <bits>x)


cdef inline bits first_lanes(Py_ssize_t count) noexcept nogil:
    """For a count that is not negative."""
    return <bits>load(<double*>LANE_MASKS + 8 - min(count, 8))


cdef inline double first(vec x) noexcept nogil:
    return (<double*>&x)[0]


cdef inline double total(vec x) noexcept nogil:
    cdef double* lane = <double*>&x
    if LANES == 2:
        return lane[0] + lane[1]
    if LANES == 4:
        return (lane[0] + lane[2]) + (lane[1] + lane[3])
    return ((lane[0] + lane[4]) + (lane[2] + lane[6])) + ((lane[1] + lane[5]) + (lane[3] + lane[7]))
