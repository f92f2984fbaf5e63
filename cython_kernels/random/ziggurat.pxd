from numpy.random cimport bitgen_t


cdef double normal(bitgen_t* stream) noexcept nogil
cdef void fill_normals(bitgen_t* stream, double* out, Py_ssize_t size) noexcept nogil
