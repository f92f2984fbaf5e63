from cython_kernels.density cimport Density
from cython_kernels.samplers.transition cimport Adaptation, Transition
from cython_kernels.samplers.watch cimport Watched
from cython_kernels.tape.tape cimport Tape


cdef class Conditional(Density):
    cdef Tape tape
    cdef Watched watch  # the joint density, if it is watched
    cdef Py_ssize_t* places
    cdef double* state
    cdef double* full_gradient
    cdef void write(self, const double* position) noexcept nogil


cdef class Redraw(Transition):
    cdef Conditional conditional
    cdef double* drawn


cdef class Block:
    cdef readonly Transition transition
    cdef Conditional conditional
    cdef Adaptation adaptation
    cdef int repeat
    cdef int acceptance
    cdef int diverging
    cdef bint moved
    cdef void enter(self) noexcept nogil
    cdef void leave(self) noexcept nogil


cdef class Gibbs(Transition):
    cdef readonly tuple blocks
    cdef void** order
    cdef Py_ssize_t block_count
    cdef int accepting_count


cdef class GibbsAdaptation(Adaptation):
    cdef Gibbs gibbs
