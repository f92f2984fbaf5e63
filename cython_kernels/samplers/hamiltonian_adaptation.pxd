from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.fisher cimport FisherFit
from cython_kernels.samplers.hamiltonian cimport Hamiltonian
from cython_kernels.samplers.hmc cimport Hmc
from cython_kernels.samplers.moments cimport Windows
from cython_kernels.samplers.transition cimport Adaptation

cdef struct DualAveraging:
    double count
    double centre
    double shortfall
    double average


cdef double average_in(DualAveraging* averaging, double shortfall, double highest) noexcept nogil


cdef class HamiltonianAdaptation(Adaptation):
    cdef Hamiltonian transition
    cdef FisherFit fisher
    cdef Windows windows
    cdef Py_ssize_t warmup
    cdef double target
    cdef double highest_target
    cdef double height
    cdef double highest_log_step
    cdef DualAveraging averaging
    cdef bint was_wild(self) noexcept nogil
    cdef void tune_step_size(self) noexcept nogil
    cdef void refit(self, Py_ssize_t iteration, Stream* stream) noexcept nogil
    cdef bint is_climbing(self, Py_ssize_t iteration) noexcept nogil
    cdef void restart_step_size(self, Stream* stream) noexcept nogil


cdef class DurationAdaptation(HamiltonianAdaptation):
    cdef Hmc hmc
    cdef Py_ssize_t count
