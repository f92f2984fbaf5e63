cimport cython
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from cython_kernels.density cimport Density

cdef struct Timer:
    double due
    double last  # when the clock was read
    int period
    int countdown


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef inline Timer timer_for(double seconds) noexcept nogil:
    cdef double time = now()
    return Timer(time + seconds, time, 1, 1)


cdef inline bint has_rung(Timer* timer) noexcept nogil:
    """Reading the clock can cost more than a step, so while calls come fast only some of them do."""
    timer.countdown -= 1
    if timer.countdown > 0:
        return False
    cdef double time = now()
    timer.period = min(2 * timer.period, 128) if time - timer.last < 1e-3 else 1
    timer.last, timer.countdown = time, timer.period
    return time >= timer.due


@cython.final
cdef class Watched(Density):
    cdef Density model
    cdef object check
    cdef object error
    cdef bint is_halted
    cdef Timer timer
    cdef void rewind(self) noexcept nogil
    cdef void ask(self) noexcept with gil


cdef inline Watched watch_of(object density):
    return density if isinstance(density, Watched) else None


cdef inline bint halts(Watched watch) noexcept nogil:
    """Whether work should be dropped. `watch` may be None."""
    if watch is None:
        return False
    if not watch.is_halted and has_rung(&watch.timer):
        watch.ask()
    return watch.is_halted
