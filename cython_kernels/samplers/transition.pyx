"""What every sampler is made of: a transition and, apart from it, its adaptation."""

from cython_kernels.samplers.packer cimport carried, carried_count, carry_vector


cdef class Transition(Workspace):
    """A Markov kernel that leaves `density` invariant while its settings stay as they are."""

    def __init__(self, Density density, tuple statistic_names):
        self.density = density
        self.statistic_names = statistic_names
        self.size = density.size
        self.position = self.take(self.size)
        self.statistics = self.take(len(statistic_names))

    cdef int carry(self, Packer* packer) except -1:
        carry_vector(packer, self.position, self.size)
        self.log_density = carried(packer, self.log_density)
        self.density.evaluations = carried_count(packer, self.density.evaluations)

    cdef void refresh(self) noexcept nogil:
        """Recomputes what is cached, after someone else changed the position or the density."""
        self.log_density = self.density.logp(self.position)

    cdef bint step(self, Stream* stream) noexcept nogil:
        """Updates the position, log density and statistics. False if the position is as it was."""
        return False

    cdef void complete(self) noexcept nogil:
        """Before a draw is stored, finds its log density, if steps have no need of that."""

    def raise_error(self):
        """Passes on whatever was raised during a step, which itself cannot raise."""
        self.density.raise_error()


cdef class Adaptation(Workspace):
    """Changes a transition's settings during warm-up. This one leaves them alone."""

    cdef int carry(self, Packer* packer) except -1:
        pass

    cdef void begin(self, Stream* stream) noexcept nogil:
        pass

    cdef void learn(self, Py_ssize_t iteration, bint moved, Stream* stream) noexcept nogil:
        """Called after each step of warm-up, with the number of steps so far."""

    cdef void finish(self) noexcept nogil:
        pass
