"""One timed run of one sampler."""

import gc
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import process_time
from typing import Any, Self

from benchmarks.checks import Draws, least_ess, moments
from benchmarks.posteriordb import Moments
from benchmarks.timing import timed

CHAINS, DRAWS = 4, 1000
TICK = 0.004  # seconds: processor time advances in such steps while a limit is set on it
DIRECT = "direct"
# Forms that sample the model's own parameters, centred or not, from the data as it is given.
PLAIN = {
    DIRECT,
    "noncentred",
    "mixed",
    "recentred",
    "doubling",
    "halving",
    "forward",
    "unscaled",
    "densities",
}


@dataclass(frozen=True)
class Problem:
    """A posterior to sample. ESS is taken over `parameters`; every sampler stores `stored`.

    `warmup`, `most_seeds` and `chains` are set only where a full run would take too long.
    """

    name: str
    model: str
    data: dict[str, Any]
    parameters: tuple[str, ...]
    stored: tuple[str, ...]
    draws: int
    reference: Moments
    warmup: int | None = None
    most_seeds: int | None = None
    chains: int = CHAINS

    @classmethod
    def of(cls, name: str, model: str, data: dict[str, Any], parameters: tuple[str, ...]) -> Self:
        """With the usual draws, nothing else to store, and no known answer."""
        return cls(name, model, data, parameters, parameters, DRAWS, {})


@dataclass(frozen=True)
class Request:
    """A `rehearsal` is as short as can be. `count` asks for evaluations even if counting them takes time."""

    seed: int
    draws: int
    rehearsal: bool = False
    count: bool = False
    chains: int = CHAINS


@dataclass(frozen=True)
class Output:
    """`evaluations` includes warm-up. `compile_seconds` is the part of the call that is not to be counted."""

    draws: Draws
    evaluations: int | None = None
    divergences: int | None = None
    compile_seconds: float = 0.0


@dataclass(frozen=True)
class Variant:
    """One way to run one sampler. Only `sample` is timed; `read` takes what it returns."""

    sampler: str
    form: str
    setting: str
    sample: Callable[[Request], Any]
    read: Callable[[Any], Output]
    load_seconds: float = 0.0

    @property
    def name(self) -> str:
        return variant_name(self.sampler, self.form, self.setting)


@dataclass(frozen=True)
class Trial:
    seed: int
    seconds: float
    cpu_share: float
    ess: float
    slowest: str
    evaluations: int | None
    divergences: int | None
    moments: Moments = field(repr=False)

    @property
    def rate(self) -> float:
        return self.ess / self.seconds

    @property
    def busy_rate(self) -> float:
        """For each second of processor time, so that other work cannot decide a screening."""
        return self.rate / self.cpu_share


def variant_name(sampler: str, form: str, setting: str) -> str:
    return ", ".join(part for part in (sampler, form, setting) if part)


def rehearse(variant: Variant) -> None:
    """Get imports and lazy compilation out of the way."""
    variant.sample(Request(seed=0, draws=10, rehearsal=True))


def run_trial(problem: Problem, variant: Variant, request: Request, cap: float | None = None) -> Trial | None:
    """None if the sampler was stopped after `cap` seconds of processor time, so not by other work."""
    gc.collect()
    with _time_limit(cap) as expired:
        cpu_start = process_time()
        result, seconds = timed(lambda: variant.sample(request))
        cpu_seconds = process_time() - cpu_start
    if expired:
        return None
    output = variant.read(result)
    ess, slowest = least_ess({name: output.draws[name] for name in problem.parameters})
    return Trial(
        seed=request.seed,
        seconds=seconds - output.compile_seconds,
        cpu_share=min(1, max(cpu_seconds, TICK) / seconds),
        ess=ess,
        slowest=slowest,
        evaluations=output.evaluations,
        divergences=output.divergences,
        moments=moments({name: output.draws[name] for name in problem.stored}),
    )


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[list[bool]]:
    """Press Ctrl-C after `seconds`, since native samplers heed nothing else. The list then holds True."""
    expired: list[bool] = []

    def interrupt(*_: object) -> None:
        expired.append(True)
        signal.raise_signal(signal.SIGINT)

    alarm = signal.signal(signal.SIGPROF, interrupt)
    # A process started in the background inherits an ignored SIGINT.
    keyboard = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, seconds or 0)
    try:
        yield expired
    except (KeyboardInterrupt, SystemError):  # Numba turns the one into the other
        if not expired:
            raise
    finally:
        with suppress(KeyboardInterrupt):  # the alarm may ring just as the sampler returns
            signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, alarm)
        signal.signal(signal.SIGINT, keyboard)
