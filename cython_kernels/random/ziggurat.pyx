"""Standard Normal draws by Marsaglia and Tsang's ziggurat (2000), from 64 bits each.

NumPy's has a branch on the sign, which is mispredicted for every other draw and triples its cost.
"""

from libc.math cimport M_PI_2, M_SQRT1_2, copysign, erfc, exp, fabs, log, sqrt
from numpy.random.c_distributions cimport random_standard_exponential

cdef enum:
    LAYERS = 256

cdef double TAIL = 3.6541528853610088

# Layers of equal area, from the bottom up. The lowest is wider than TAIL by the area of the tail.
cdef double[LAYERS + 1] widths
cdef double[LAYERS + 1] floors


cdef void stack_layers() noexcept:
    cdef int i
    floors[1] = exp(-0.5 * TAIL * TAIL)
    cdef double area = TAIL * floors[1] + sqrt(M_PI_2) * erfc(TAIL * M_SQRT1_2)
    widths[0], widths[1] = area / floors[1], TAIL
    for i in range(2, LAYERS):
        floors[i] = floors[i - 1] + area / widths[i - 1]
        widths[i] = sqrt(-2 * log(floors[i]))
    widths[LAYERS], floors[LAYERS] = 0, 1


stack_layers()


cdef double beyond_tail(bitgen_t* stream) noexcept nogil:
    cdef double excess
    while True:
        excess = random_standard_exponential(stream) / TAIL
        if 2 * random_standard_exponential(stream) > excess * excess:
            return TAIL + excess


cdef inline double draw(bitgen_t* stream) noexcept nogil:
    cdef long long word
    cdef int layer
    cdef double x, height
    while True:
        word = <long long>stream.next_uint64(stream.state)
        layer = word & (LAYERS - 1)
        # The odd numbers between -2^53 and 2^53 are exact, and symmetric about 0.
        x = ((word >> 10) | 1) * (widths[layer] / 9007199254740992.0)
        if fabs(x) < widths[layer + 1]:
            return x
        if layer == 0:
            return copysign(beyond_tail(stream), x)
        height = floors[layer] + stream.next_double(stream.state) * (floors[layer + 1] - floors[layer])
        if height < exp(-0.5 * x * x):
            return x


cdef double normal(bitgen_t* stream) noexcept nogil:
    return draw(stream)


cdef void fill_normals(bitgen_t* stream, double* out, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = draw(stream)
