# Draws from one of NumPy's bit generators, through its C interface.

from cpython.pycapsule cimport PyCapsule_GetPointer
from numpy.random cimport bitgen_t
from numpy.random.c_distributions cimport random_standard_exponential

from cython_kernels.random.ziggurat cimport fill_normals, normal  # no-cython-lint

ctypedef bitgen_t Stream


cdef inline Stream* stream_of(object bit_generator) except NULL:
    """Valid for as long as the caller keeps `bit_generator`."""
    return <Stream*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")


cdef inline double uniform(Stream* stream) noexcept nogil:
    return stream.next_double(stream.state)


cdef inline double exponential(Stream* stream) noexcept nogil:
    return random_standard_exponential(stream)
