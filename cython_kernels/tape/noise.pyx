"""Random draws on the tape. They run forward only."""

from libc.math cimport INFINITY, NAN
from numpy.random.c_distributions cimport random_standard_gamma

from cython_kernels.maths.linear cimport add_scaled
from cython_kernels.random.stream cimport fill_normals
from cython_kernels.tape.instruction cimport Instruction


cdef double draw_normal_kernel(Instruction* instruction) noexcept nogil:
    """Normal(a, 1)."""
    fill_normals(instruction.stream[0], instruction.out.value, instruction.size)
    add_scaled(instruction.out.value, 1, instruction.a.value, instruction.size)
    return 0


cdef double draw_gamma_kernel(Instruction* instruction) noexcept nogil:
    """Gamma(a, 1), kept above 1e-300 so that its log is finite."""
    cdef Py_ssize_t i
    cdef double shape
    for i in range(instruction.size):
        shape = instruction.a.value[i]
        if 0 < shape < INFINITY:
            instruction.out.value[i] = max(random_standard_gamma(instruction.stream[0], shape), 1e-300)
        else:
            instruction.out.value[i] = NAN
    return 0


KERNELS = {"draw_normal": <size_t>draw_normal_kernel, "draw_gamma": <size_t>draw_gamma_kernel}
