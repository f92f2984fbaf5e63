"""Standard Normal draws by Marsaglia and Tsang's ziggurat (2000), from 64 bits each.

NumPy's has a branch on the sign, which is mispredicted for every other draw and triples its cost.
"""

from libc.math cimport fabs, isnan

from cython_kernels.random.layers cimport Ziggurat, normal_at_edge, stack_normal

cdef enum:
    LAYERS = 256

cdef Ziggurat ziggurat
stack_normal(&ziggurat, LAYERS, 3.6541528853610088)


cdef inline bint lands_inside(bitgen_t* stream, int* layer, double* x) noexcept nogil:
    cdef long long word = <long long>stream.next_uint64(stream.state)
    layer[0] = word & (LAYERS - 1)
    # The odd numbers between -2^53 and 2^53 are exact, and symmetric about 0.
    x[0] = ((word >> 10) | 1) * ziggurat.steps[layer[0]]
    return fabs(x[0]) < ziggurat.widths[layer[0] + 1]


cdef double at_edge(bitgen_t* stream, int layer, double x) noexcept nogil:
    """A poor generator can be rejected a million times running, which is too deep for recursion."""
    while True:
        x = normal_at_edge(stream, &ziggurat, layer, x)
        if not isnan(x) or lands_inside(stream, &layer, &x):
            return x


cdef inline double draw(bitgen_t* stream) noexcept nogil:
    cdef int layer
    cdef double x
    if lands_inside(stream, &layer, &x):
        return x
    return at_edge(stream, layer, x)


cdef double normal(bitgen_t* stream) noexcept nogil:
    return draw(stream)


cdef void fill_normals(bitgen_t* stream, double* out, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = draw(stream)
