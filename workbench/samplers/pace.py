"""How chains share the cores and the time. None of it can change their draws."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from math import inf
from threading import Event, Lock
from time import perf_counter, process_time
from typing import Protocol

from workbench.tasks.feeding import Pool

TURN_SECONDS = 0.05

type Progress = Callable[[int, int], None]
"""Is told the steps done and planned."""


def no_progress(done: int, planned: int) -> None:
    pass


class Halt(BaseException):
    """Time is up, or another chain has ended the run. Like Ctrl-C, it is no sampler's failure."""


class TimeLimit:
    """Counts from when it is made."""

    def __init__(self, seconds: float | None = None) -> None:
        self._deadline = perf_counter() + (seconds or inf)

    @property
    def is_up(self) -> bool:
        return perf_counter() > self._deadline

    @property
    def seconds_left(self) -> float:
        """For a limit in another process. It is never 0, which would mean none."""
        return max(self._deadline - perf_counter(), 1e-9)

    def extend(self, seconds: float) -> None:
        self._deadline += seconds

    def check(self) -> None:
        if self.is_up:
            raise Halt


class Stopwatch:
    """Counts from when it is made. Where the cores are `crowded`, it leaves out the waits for one."""

    def __init__(self, crowded: bool = False) -> None:
        self._starts = {clock: clock() for clock in (perf_counter, process_time)[: 1 + crowded]}

    @property
    def seconds(self) -> float:
        return min(clock() - start for clock, start in self._starts.items())


class Keeper(Protocol):
    """Stores the state of a run, which it knows how to ask for."""

    def offer(self) -> None:
        """Stores it if that is due. Any thread may call this."""

    def store(self) -> None: ...


@dataclass(frozen=True)
class Pace:
    """`cores` is how many chains run at once, unless they take their turns on a cluster's `workers`."""

    cores: int = 1
    progress: Progress = no_progress
    limit: TimeLimit = field(default_factory=TimeLimit)
    keeper: Keeper | None = None
    workers: Pool | None = None
    crowded: bool = False
    """Whether other runs compete for the cores."""


def take_turns(
    turn: Callable[[int], int | None], steps: Sequence[int], threads: int, stop: Event | None = None
) -> None:
    """Calls `turn` with the number of whichever chain is furthest behind, until each has returned None.

    `steps` are those that the chains have taken, and `turn` returns the new count. With no `threads` it runs
    on the caller's. An error on one thread, or Ctrl-C, sets `stop` for the others.
    """
    waiting, lock, ended = [(done, number) for number, done in enumerate(steps)], Lock(), stop or Event()
    heapify(waiting)

    def work() -> None:
        while not ended.is_set():
            with lock:
                if not waiting:
                    return
                number = heappop(waiting)[1]
            if (done := turn(number)) is not None:
                with lock:
                    heappush(waiting, (done, number))

    if not threads:
        work()
        return
    with ThreadPoolExecutor(threads) as pool:
        try:
            first = wait([pool.submit(work) for _ in range(threads)], return_when=FIRST_EXCEPTION).done
        finally:
            ended.set()
    for future in first:
        future.result()
