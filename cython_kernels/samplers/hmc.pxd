from cython_kernels.samplers.hamiltonian cimport Hamiltonian


cdef class Hmc(Hamiltonian):
    cdef Py_ssize_t steps
    cdef double jitter
    cdef readonly double duration
    cdef int turn
