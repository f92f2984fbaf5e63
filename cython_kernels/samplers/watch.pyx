"""A way out of work that takes long, such as one deep tree on long data."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY

cdef double PATIENCE = 0.2  # seconds


@cython.final
cdef class Watched(Density):
    """`model`, which now and then heeds signals and calls `check`.

    Once either has raised, every point is rejected at no cost, so that any loop soon ends, and
    `raise_error` passes the exception on. What that loop was working on is spoilt.
    """

    def __init__(self, Density model, check=None):
        self.model, self.size, self.check = model, model.size, check
        self.rewind()

    cdef void rewind(self) noexcept nogil:
        self.timer = timer_for(PATIENCE)

    cdef void ask(self) noexcept with gil:
        try:
            PyErr_CheckSignals()
            if self.check is not None:
                self.check()
        except BaseException as error:
            self.error, self.is_halted = error, True
        self.rewind()

    cdef double logp(self, const double* position) noexcept nogil:
        self.evaluations += 1
        return -INFINITY if halts(self) else self.model.logp(position)

    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil:
        self.evaluations += 1
        return -INFINITY if halts(self) else self.model.logp_grad(position, gradient)

    def raise_error(self):
        self.model.raise_error()
        if self.is_halted:
            raise self.error
