"""Gibbs sampling: a list of transitions, each on some coordinates of one shared state."""

from libc.math cimport INFINITY, isfinite

from cython_kernels.random.stream cimport Stream
from cython_kernels.samplers.packer cimport Packer
from cython_kernels.samplers.watch cimport halts, watch_of


cdef class Conditional(Density):
    """A tape on the whole state, as a function of the coordinates at `places`."""

    def __init__(self, Tape tape, places):
        cdef Py_ssize_t i
        self.tape = tape
        self.size = len(places)
        self.places = <Py_ssize_t*>self.take(self.size)
        for i in range(self.size):
            self.places[i] = places[i]
        self.full_gradient = self.take(tape.size)

    cdef void write(self, const double* position) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.size):
            self.state[self.places[i]] = position[i]

    cdef double logp(self, const double* position) noexcept nogil:
        self.write(position)
        self.evaluations += 1
        return -INFINITY if halts(self.watch) else self.tape.logp(self.state)

    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil:
        cdef Py_ssize_t i
        self.write(position)
        self.evaluations += 1
        if halts(self.watch):
            return -INFINITY
        cdef double value = self.tape.logp_grad(self.state, self.full_gradient)
        for i in range(self.size):
            gradient[i] = self.full_gradient[self.places[i]]
        return value


cdef class Redraw(Transition):
    """For a tape whose outputs are a draw of the block, given the state."""

    def __init__(self, Conditional conditional):
        super().__init__(conditional, ())
        self.conditional = conditional
        self.drawn = self.take(self.size)

    cdef void refresh(self) noexcept nogil:
        pass

    cdef bint step(self, Stream* stream) noexcept nogil:
        cdef Py_ssize_t i
        if halts(self.conditional.watch):
            return False
        self.conditional.write(self.position)
        self.conditional.tape.stream = stream
        self.conditional.tape.record(self.conditional.state, self.drawn)
        self.conditional.evaluations += 1
        for i in range(self.size):
            # A draw that rounds to the edge of its support has no unconstrained value, and is rejected.
            if not isfinite(self.drawn[i]):
                return False
        self.position, self.drawn = self.drawn, self.position
        return True


cdef class Block:
    """`transition` runs on a `Conditional`, and steps `repeat` times in each sweep."""

    def __init__(self, Transition transition, Adaptation adaptation, int repeat):
        names = transition.statistic_names
        self.transition = transition
        self.conditional = transition.density
        self.adaptation = adaptation
        self.repeat = repeat
        self.acceptance = names.index("acceptance_rate") if "acceptance_rate" in names else -1
        self.diverging = names.index("diverging") if "diverging" in names else -1

    cdef void enter(self) noexcept nogil:
        """The other blocks have moved, so whatever the transition cached is stale."""
        cdef Py_ssize_t i
        for i in range(self.conditional.size):
            self.transition.position[i] = self.conditional.state[self.conditional.places[i]]
        self.transition.refresh()

    cdef void leave(self) noexcept nogil:
        self.conditional.write(self.transition.position)


cdef class Gibbs(Transition):
    """`density` is the joint. The acceptance is the mean over the blocks that can reject."""

    def __init__(self, Density density, tuple blocks):
        cdef Block block
        diverges = any([block.diverging >= 0 for block in blocks])
        super().__init__(density, ("acceptance_rate", "diverging")[:1 + diverges])
        self.blocks = blocks
        self.order = <void**>self.take(len(blocks))
        for block in blocks:
            block.conditional.state = self.position
            block.conditional.watch = watch_of(density)
            self.order[self.block_count] = <void*>block
            self.block_count += 1
            self.accepting_count += (block.acceptance >= 0) * block.repeat

    cdef int carry(self, Packer* packer) except -1:
        cdef Block block
        Transition.carry(self, packer)
        for block in self.blocks:
            block.transition.carry(packer)
            block.adaptation.carry(packer)

    cdef bint step(self, Stream* stream) noexcept nogil:
        cdef Py_ssize_t number
        self.statistics[0] = self.statistics[1] = 0
        for number in range(self.block_count):
            run_block(<Block>self.order[number], self, stream)
        self.statistics[0] = self.statistics[0] / self.accepting_count if self.accepting_count else 1
        return True

    cdef void complete(self) noexcept nogil:
        self.refresh()


cdef void run_block(Block block, Gibbs gibbs, Stream* stream) noexcept nogil:
    cdef int _turn
    block.enter()
    block.moved = False
    for _turn in range(block.repeat):
        block.moved |= block.transition.step(stream)
        if block.acceptance >= 0:
            gibbs.statistics[0] += block.transition.statistics[block.acceptance]
        if block.diverging >= 0 and block.transition.statistics[block.diverging]:
            gibbs.statistics[1] = 1
    block.leave()
    gibbs.density.evaluations += block.conditional.evaluations
    block.conditional.evaluations = 0


cdef void adapt_block(Block block, Py_ssize_t iteration, Stream* stream) noexcept nogil:
    block.enter()
    if iteration:
        block.adaptation.learn(iteration, block.moved, stream)
    else:
        block.adaptation.begin(stream)
    block.leave()


cdef class GibbsAdaptation(Adaptation):
    def __init__(self, Gibbs gibbs):
        self.gibbs = gibbs

    cdef void begin(self, Stream* stream) noexcept nogil:
        self.learn(0, False, stream)

    cdef void learn(self, Py_ssize_t iteration, bint moved, Stream* stream) noexcept nogil:
        cdef Py_ssize_t number
        for number in range(self.gibbs.block_count):
            adapt_block(<Block>self.gibbs.order[number], iteration, stream)

    cdef void finish(self) noexcept nogil:
        cdef Py_ssize_t number
        for number in range(self.gibbs.block_count):
            (<Block>self.gibbs.order[number]).adaptation.finish()
