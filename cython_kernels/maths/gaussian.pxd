# The tail of the standard Normal, on vectors.

from cython_kernels.maths.lanes cimport splat, vec


cdef inline vec cubic(vec y, double c0, double c1, double c2, double c3) noexcept nogil:
    return (c0 + c1 * y) + (y * y) * (c2 + c3 * y)


cdef inline vec scaled_tail(vec z) noexcept nogil:
    """Phi(-z) exp(z^2 / 2) for z >= 0.

    Times z + 5, it is smooth in y = (z - 5) / (z + 5) all over [-1, 1]. The polynomial is the first 24
    terms of its Chebyshev series there, and the rest sum to under 2e-17.
    """
    cdef vec reciprocal = splat(1) / (z + 5.0)
    cdef vec y = 1.0 - 10.0 * reciprocal
    cdef vec y4 = (y * y) * (y * y)
    cdef vec p = cubic(
        y, 9.275082241537343e-09, 1.2713759260278231e-09, -7.854458583247658e-10, -1.331210743010702e-10
    )
    p = p * y4 + cubic(
        y, 4.3347664285137567e-07, 3.8571448567257587e-08, -6.741689051823604e-08, -6.940847374044867e-09
    )
    p = p * y4 + cubic(
        y, 1.6680852719925394e-05, 3.979361513829216e-06, -2.7688787836720915e-06, -3.335427141231054e-07
    )
    p = p * y4 + cubic(
        y, -0.0007978694277475297, 0.0005448989683735629, -5.937558833377767e-05, -4.9762327924579515e-05
    )
    p = p * y4 + cubic(
        y, 0.16502036617019517, -0.06911863870707162, 0.02079506680323404, -0.002993376758978478
    )
    p = p * y4 + cubic(
        y, 0.769193049750063, -0.665382502890057, 0.4953056159699805, -0.3135331566712814
    )
    return p * reciprocal
