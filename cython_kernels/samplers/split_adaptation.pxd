from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.hamiltonian_adaptation cimport HamiltonianAdaptation
from cython_kernels.samplers.history cimport History
from cython_kernels.samplers.laplace cimport Laplace
from cython_kernels.samplers.low_rank cimport LowRankFit
from cython_kernels.samplers.moments cimport Moments
from cython_kernels.samplers.split cimport Split
from cython_kernels.samplers.warp_fit cimport WarpFit


cdef class SplitAdaptation(HamiltonianAdaptation):
    cdef Split split
    cdef Laplace laplace
    cdef History history
    cdef WarpFit warp_fit
    cdef LowRankFit low_rank
    cdef double draw_cost
    cdef Moments residuals
    cdef double* residual
    cdef double* force
    cdef double tolerance
    cdef double rejection
    cdef double least_rejection
    cdef double caution
    cdef double mean_steps
    cdef bint may_end_early
    cdef Py_ssize_t chosen_at
    cdef readonly bint started_warm
    cdef double misfit
    cdef double earlier_misfit
    cdef double straighten(self, bint may_bend) noexcept nogil
    cdef void approach(self) noexcept nogil
    cdef void arrive(self) noexcept nogil
    cdef void watch(self) noexcept nogil
    cdef void measure_misfit(self) noexcept nogil
    cdef void choose_kernel(self, Py_ssize_t iteration, double earlier) noexcept nogil
