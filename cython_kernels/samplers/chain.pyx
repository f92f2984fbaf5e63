"""The one loop that runs any transition: warm-up, thinning and storage."""

cimport numpy as cnp
from libc.limits cimport LLONG_MAX
from libc.math cimport INFINITY

import numpy as np

from cython_kernels.random.stream cimport stream_of
from cython_kernels.samplers.packer cimport carried_count, carried_within
from cython_kernels.samplers.watch cimport Timer, Watched, has_rung, timer_for

cnp.import_array()


cdef class Chain(Workspace):
    """`recorder` turns a position into the values that are stored.

    One that draws random numbers needs `recorder_bits` of its own, and runs afresh for every stored draw.
    A chain `is_spoilt` once an error has cut an iteration short. Only the `drawn` draws before it hold.
    """

    def __init__(
        self, Transition transition, Adaptation adaptation, Tape recorder, bit_generator,
        Py_ssize_t warmup, Py_ssize_t thin, recorder_bits=None,
    ):
        self.transition = transition
        self.adaptation = adaptation
        self.recorder = recorder
        self.bit_generator = bit_generator
        self.stream = stream_of(bit_generator)
        self.recorder_bits = recorder_bits
        if recorder_bits is not None:
            recorder.stream = stream_of(recorder_bits)
        self.recorded = self.take(recorder.output_size)
        self.warmup = warmup
        self.thin = thin

    @property
    def position(self):
        return np.array([self.transition.position[i] for i in range(self.transition.size)])

    @position.setter
    def position(self, values):
        cdef Py_ssize_t i
        for i in range(self.transition.size):
            self.transition.position[i] = values[i]
        self.transition.refresh()
        self.is_recorded = False

    cdef int carry(self, Packer* packer) except -1:
        self.iteration = carried_count(packer, self.iteration)
        self.warmup = carried_within(packer, self.warmup, 0, self.warmup)
        packer.is_warming = self.iteration < self.warmup
        self.transition.carry(packer)
        self.adaptation.carry(packer)

    def save(self):
        """All that the draws to come depend on, but for the generators."""
        cdef Packer packer = Packer(NULL, 0, 0, False, False, False)
        self.carry(&packer)
        cdef cnp.ndarray cells = np.empty(packer.used)
        packer = Packer(<double*>cnp.PyArray_DATA(cells), packer.used, 0, False, False, False)
        self.carry(&packer)
        return cells

    def load(self, saved):
        """For a new chain, made as the saved one was. False, and it is spoilt, if that does not fit."""
        cdef cnp.ndarray cells = np.array(saved, np.float64).ravel()
        cdef Packer packer = Packer(<double*>cnp.PyArray_DATA(cells), len(cells), 0, True, False, False)
        self.carry(&packer)
        self.drawn = max(0, self.iteration - self.warmup) // self.thin
        self.is_spoilt = packer.is_faulty or packer.used != packer.size
        return not self.is_spoilt

    cdef void iterate(self) noexcept nogil:
        if self.iteration == 0:
            self.adaptation.begin(self.stream)
        cdef bint moved = self.transition.step(self.stream)
        self.is_recorded &= not moved
        self.iteration += 1
        if self.iteration <= self.warmup:
            self.adaptation.learn(self.iteration, moved, self.stream)
            if self.adaptation.is_settled:
                self.warmup = self.iteration
            if self.iteration == self.warmup:
                self.adaptation.finish()

    def advance(
        self, cnp.ndarray draws, cnp.ndarray statistics, Py_ssize_t first,
        long long evaluations=LLONG_MAX // 2, double seconds=INFINITY,
    ):
        """Fills `draws` (count, outputs) and `statistics` (1 + statistics, count), both C-contiguous.

        They hold the draws from number `first` on, and the first statistic is the log density. Returns
        True once they are full, or False after about `evaluations` evaluations of the density, or
        `seconds`. How the work is cut into calls cannot change the draws.
        """
        cdef Py_ssize_t count = len(draws), width = self.recorder.output_size, row, i
        cdef Py_ssize_t statistic_count = len(self.transition.statistic_names)
        cdef Py_ssize_t last = (first + count) * self.thin
        cdef double* draw = <double*>cnp.PyArray_DATA(draws)
        cdef double* statistic = <double*>cnp.PyArray_DATA(statistics)
        cdef Timer timer = timer_for(seconds)
        cdef bint is_late = False
        if isinstance(self.transition.density, Watched):
            (<Watched>self.transition.density).rewind()
        evaluations += self.transition.density.evaluations
        row = self.drawn - first
        self.is_spoilt = True
        with nogil:
            while self.iteration < self.warmup + last and self.transition.density.evaluations < evaluations:
                if is_late:
                    break
                self.iterate()
                is_late = has_rung(&timer)
                if self.iteration != self.warmup + (first + row + 1) * self.thin:
                    continue
                if not self.is_recorded:
                    self.recorder.record(self.transition.position, self.recorded)
                    self.is_recorded = self.recorder_bits is None
                for i in range(width):
                    draw[row * width + i] = self.recorded[i]
                self.transition.complete()
                statistic[row] = self.transition.log_density
                for i in range(statistic_count):
                    statistic[(i + 1) * count + row] = self.transition.statistics[i]
                row += 1
        self.transition.raise_error()
        self.recorder.raise_error()
        self.drawn, self.is_spoilt = first + row, False
        return self.iteration == self.warmup + last
