"""Measures NUTS against split trajectories through a ladder of angles, on a posterior that is not normal.

Each is judged by its slowest coordinate, and by the slowest distance from the centre, on which the tails
depend: a half turn flips a coordinate, but leaves that distance as it was.
"""

from libc.math cimport M_PI, atan, atanh, ceil, fabs, fmax, fmin, log, pow, sqrt, tan, tanh

from cython_kernels.maths.lanes cimport padded
from cython_kernels.maths.linear cimport copy_padded
from cython_kernels.random.stream cimport uniform
from cython_kernels.samplers.hamiltonian cimport Point
from cython_kernels.samplers.transition cimport acceptance

cdef double NUTS_ALLOWANCE = 1.25  # for fitting its length to the tails, which a short trial seldom visits
cdef double RUNG_ALLOWANCE = 1.1  # by which a rung must beat the one below, since chance favours the noisier


cdef inline double rung_angle(int rung) noexcept nogil:
    return 0.72 * M_PI * pow(1.35, rung)


cdef inline void count_move(Tally* tally, Py_ssize_t i, double start, double end, double rate) noexcept nogil:
    tally.values[i] += start + 0.5 * rate * (end - start)
    tally.squares[i] += start * start + 0.5 * rate * (end * end - start * start)
    tally.jumps[i] += rate * (end - start) * (end - start)


cdef class AngleTrial(Workspace):
    """`draw_cost` is what a draw costs besides its steps, in steps."""

    def __init__(self, Split transition, double draw_cost):
        cdef Py_ssize_t rung, n = 2 * padded(transition.size)
        cdef double* cells = self.take(3 * n * (RUNGS + 1) + n)
        self.transition = transition
        self.draw_cost = draw_cost
        self.stride = n // 2
        self.centre, self.previous = cells, cells + self.stride
        self.nuts = Tally(cells + n, cells + 2 * n, cells + 3 * n, 0, 0)
        for rung in range(RUNGS):
            cells += 3 * n
            self.rungs[rung] = Tally(cells + n, cells + 2 * n, cells + 3 * n, 0, 0)

    cdef void begin(self, const double* centre) noexcept nogil:
        copy_padded(self.centre, centre, self.stride)
        copy_padded(self.previous, self.transition.position, self.stride)

    cdef void add(self, Tally* tally, const double* start, const double* end, double rate) noexcept nogil:
        """A move that is accepted with probability `rate`."""
        cdef Py_ssize_t i
        cdef double before, after
        tally.count += 1
        tally.steps += self.transition.leapfrogs
        for i in range(self.transition.size):
            before, after = start[i] - self.centre[i], end[i] - self.centre[i]
            count_move(tally, i, before, after, rate)
            count_move(tally, self.stride + i, fabs(before), fabs(after), rate)

    cdef void observe(self, Stream* stream) noexcept nogil:
        """Is called after each of the chain's NUTS transitions, and probes after every other one."""
        self.add(&self.nuts, self.previous, self.transition.position, 1)
        copy_padded(self.previous, self.transition.position, self.stride)
        if <int>self.nuts.count % 2 == 0:
            self.probe(stream)

    cdef void probe(self, Stream* stream) noexcept nogil:
        """One trajectory passes each rung in turn, up to the length of NUTS's. The chain stays put."""
        cdef Point* start = self.transition.current
        cdef Point* end = start
        cdef double longest = self.nuts.steps / self.nuts.count * 2 * atan(self.transition.nuts_step() / 2)
        cdef double stretch = 1 + self.transition.jitter * (2 * uniform(stream) - 1)
        cdef double angle = stretch * rung_angle(0), rate
        cdef double turn = angle / ceil(angle / self.transition.step_size)
        cdef Py_ssize_t steps, taken = 0
        cdef bint diverged = False
        cdef int rung
        self.transition.launch(stream)
        for rung in range(RUNGS):
            steps = <Py_ssize_t>fmin(stretch * rung_angle(rung) / turn + 0.5, 1e9)
            if steps > 1 << self.transition.max_depth or (rung > 1 and rung_angle(rung) > 1.3 * longest):
                return
            if end != NULL:
                end = self.transition.travel(end, 2 * tan(turn / 2), steps - taken, &diverged)
            taken = steps
            rate = 0 if end == NULL else acceptance(start.energy - end.energy)
            self.add(&self.rungs[rung], start.position, (end if rate else start).position, rate)

    cdef double worth(self, Tally* tally) noexcept nogil:
        """Effective draws for each step's cost, if the chain forgets geometrically."""
        cdef Py_ssize_t i, cell, size = self.transition.size
        cdef double variance, highest = 0
        for i in range(2 * size):
            cell = i // 2 + i % 2 * self.stride
            variance = tally.squares[cell] - tally.values[cell] * tally.values[cell] / tally.count
            highest = fmax(highest, 1 - 0.5 * tally.jumps[cell] / variance)
        # The highest of many correlations is partly chance.
        highest = fmax(0, tanh(atanh(fmin(highest, 0.9999)) - sqrt(log(2.0 * size) / tally.count)))
        return (1 - highest) / (1 + highest) / (self.draw_cost + tally.steps / tally.count)

    cdef double best_angle(self) noexcept nogil:
        """0 if NUTS does about as well as any, or if the trial was too short to tell."""
        cdef double angle = 0, worth, best = NUTS_ALLOWANCE * self.worth(&self.nuts)
        cdef int rung
        for rung in range(RUNGS):
            if self.rungs[rung].count >= fmax(20, 0.3 * self.nuts.count):
                worth = self.worth(&self.rungs[rung]) / pow(RUNG_ALLOWANCE, rung)
                if worth > best:
                    angle, best = rung_angle(rung), worth
        return angle
