from cython_kernels.workspace cimport Workspace


cdef class Density(Workspace):
    cdef readonly Py_ssize_t size
    cdef readonly long long evaluations
    cdef double logp(self, const double* position) noexcept nogil
    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil
