"""The No-U-Turn sampler (Hoffman and Gelman 2014), choosing multinomially (Betancourt 2017)."""

cimport cython
from libc.math cimport exp

from cython_kernels.density cimport Density
from cython_kernels.maths.lanes cimport LANES, load, splat, total, vec
from cython_kernels.random.stream cimport uniform
from cython_kernels.samplers.hamiltonian cimport DIVERGENCE, SHARED_STATISTICS
from cython_kernels.samplers.metric cimport Metric


cdef class Nuts(Hamiltonian):
    def __init__(self, Density density, Metric metric, double step_size, int max_depth):
        # One span is alive at each depth, besides the trajectory and the newest point.
        cdef int point_count = 3 * (max_depth + 2)
        super().__init__(density, metric, step_size, point_count, ("tree_depth", "reached_max_treedepth"))
        self.max_depth = max_depth
        self.released = <Point**>self.take_bytes(point_count * sizeof(Point*))

    @cython.final
    cdef void release(self, Point* point) noexcept nogil:
        point.references -= 1
        if point.references == 0:
            self.released[self.released_count] = point
            self.released_count += 1

    @cython.final
    cdef bint turns(self, Point* near, Point* far) noexcept nogil:
        """The U-turn test: would going on, at either end, bring the ends closer together?"""
        cdef vec gap, at_near = splat(0), at_far = splat(0)
        cdef Py_ssize_t i
        for i from 0 <= i < self.size by LANES:
            gap = load(far.travel + i) - load(near.travel + i)
            at_near += gap * load(near.momentum + i)
            at_far += gap * load(far.momentum + i)
        return (total(at_near) * self.signed_step < 0) | (total(at_far) * self.signed_step < 0)

    @cython.final
    cdef Outcome merge(self, Span* span, Span* beyond, bint takes_beyond) noexcept nogil:
        """Extends `span` by the span of equal length that grew from its far end."""
        cdef bint turned = self.turns(span.near, beyond.far)
        if not turned and span.near != span.far:
            # A turn can hide at the seam between the two.
            turned = self.turns(span.near, beyond.near) or self.turns(span.far, beyond.far)
        self.release(span.far)
        self.release(beyond.near)
        self.release(span.chosen if takes_beyond else beyond.chosen)
        span.far = beyond.far
        span.chosen = beyond.chosen if takes_beyond else span.chosen
        span.weight += beyond.weight
        return TURNING if turned else GROWING

    @cython.final
    cdef Outcome grow(self, Span* span, Point* start, int depth, Stream* stream) noexcept nogil:
        """Makes the span of the 2^depth points after `start`. It may be used only if GROWING."""
        cdef Span beyond
        cdef Outcome outcome
        cdef Point* point
        cdef double error
        if depth > 0:
            outcome = self.grow(span, start, depth - 1, stream)
            if outcome == GROWING:
                outcome = self.grow(&beyond, span.far, depth - 1, stream)
            if outcome != GROWING:
                return outcome
            return self.merge(span, &beyond, uniform(stream) * (span.weight + beyond.weight) < beyond.weight)

        if self.released_count:
            self.released_count -= 1
            point = self.released[self.released_count]
        else:
            point = &self.points[self.used_count]
            self.used_count += 1
        self.steps += 1
        if not self.advance(start, point, self.signed_step):
            return TURNING
        error = point.energy - self.current.energy
        if not error <= DIVERGENCE:
            return DIVERGED
        point.references = 3
        # The cap keeps weights finite on the way to the posterior. Once there, it is never met.
        span[0] = Span(point, point, point, exp(min(-error, 600.0)))
        self.acceptance_sum += min(span.weight, 1.0)
        return GROWING

    cdef bint step(self, Stream* stream) noexcept nogil:
        return self.explore(self.step_size, stream)

    cdef bint explore(self, double step_size, Stream* stream) noexcept nogil:
        cdef Span beyond, trajectory = Span(self.current, self.current, self.current, 1)
        cdef Outcome outcome = GROWING
        cdef int depth = 0
        cdef bint takes_beyond
        self.launch(stream)
        self.current.references = 4
        self.released_count = self.used_count = self.steps = 0
        self.acceptance_sum = 0
        self.signed_step = step_size
        while outcome == GROWING and depth < self.max_depth and self.steps < self.step_limit:
            if uniform(stream) < 0.5:
                trajectory.near, trajectory.far = trajectory.far, trajectory.near
                self.signed_step = -self.signed_step
            outcome = self.grow(&beyond, trajectory.far, depth, stream)
            if outcome == GROWING:
                # Favouring the new half is still exact, and moves further.
                takes_beyond = uniform(stream) * trajectory.weight < beyond.weight
                outcome = self.merge(&trajectory, &beyond, takes_beyond)
                depth += 1
        self.statistics[<int>SHARED_STATISTICS] = depth
        self.statistics[<int>SHARED_STATISTICS + 1] = outcome == GROWING
        return self.land(trajectory.chosen, step_size, self.acceptance_sum / self.steps, outcome == DIVERGED)
