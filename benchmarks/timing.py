"""How long a call takes."""

from collections.abc import Callable
from time import perf_counter, process_time


def timed[T](call: Callable[[], T], clock: Callable[[], float] = perf_counter) -> tuple[T, float]:
    start = clock()
    result = call()
    return result, clock() - start


def processor_seconds(call: Callable[[], object], calls: int = 1) -> float:
    """The mean over so many calls, with the freeing of what each returns."""
    start = process_time()
    for _ in range(calls):
        call()
    return (process_time() - start) / calls
