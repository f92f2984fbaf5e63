"""The time and the peak memory of a job's call."""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from ctypes import CDLL
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

from benchmarks.everything.jobs import Job

MOST_CALLS = 7
ENOUGH_SECONDS = 0.5


@dataclass(frozen=True)
class Cost:
    """`busy` is processor time. `mebibytes` is the peak, beyond what the process held before a call."""

    seconds: float
    busy: float
    mebibytes: float | None = None

    def time(self, busy: bool) -> float:
        return self.busy if busy else self.seconds


def clocks() -> tuple[float, float]:
    """Seconds by the wall, and of processor time with that of finished children."""
    times = os.times()
    return perf_counter(), process_time() + times.children_user + times.children_system


def since(start: tuple[float, float]) -> tuple[float, float]:
    seconds, busy = clocks()
    return seconds - start[0], busy - start[1]


def once(call: Callable[[], Any]) -> tuple[Any, Cost]:
    before, start = _restart_peak(), clocks()
    result = call()
    seconds, busy = since(start)
    return result, Cost(seconds, busy, None if before is None else _peak() - before)


def least_cost(prepare: Callable[[], Job], *earlier: Cost) -> tuple[Job, Any, Cost]:
    """Repeats a short call. Also gives the last job and its result."""
    costs: list[Cost] = []
    gc.collect()
    gc.freeze()  # or a collection during a call would pay for all that earlier features imported
    while len(costs) < MOST_CALLS and sum(cost.busy for cost in costs) < ENOUGH_SECONDS:
        job, result = prepare(), None
        result, cost = once(job.call)
        costs.append(cost)
    gc.unfreeze()
    costs += earlier
    seconds, busy = min(cost.seconds for cost in costs), min(cost.busy for cost in costs)
    return job, result, Cost(seconds, busy, costs[0].mebibytes)


def _restart_peak() -> float | None:
    """Returns freed memory to the system, so that each call pays for its own. It needs Linux and glibc."""
    with suppress(OSError, AttributeError):
        CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return _peak()
    return None


def _peak() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
