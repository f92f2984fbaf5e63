"""Models that EM fits, one timed fit, and the time of an iteration."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.made_up import SEED, chain_series, mixture_rows

type Values = Mapping[str, NDArray[np.float64]]

SLACK = 1e-6  # in the log likelihood, for each row

CHAIN = """\
init ~ Dirichlet(ones(K))
P[K] ~ Dirichlet(ones(K))
mu[K] ~ Normal(0, 20)
sigma[K] ~ HalfNormal(2)
z[len(y)] ~ MarkovChain(P, init=init)
y ~ Normal(mu[z], sigma[z])
"""
MIXTURE = """\
w ~ Dirichlet(ones(K))
mu[K, D] ~ Normal(0, 20)
S[K] ~ InverseWishart(D + 2, eye(D))
z[len(y)] ~ Categorical(w)
y ~ MvNormal(mu[z], S[z])
"""


@dataclass(frozen=True)
class Task:
    """`peer` names a module in `benchmarks.peers.em`."""

    name: str
    model: str
    data: dict[str, Any]
    peer: str

    @property
    def rows(self) -> int:
        return len(self.data["y"])


@dataclass(frozen=True)
class Fit:
    """`seconds` leaves out `load_seconds`. `log_likelihood` is what the fitter reports for `values`."""

    values: Values
    log_likelihood: float
    iterations: int
    seconds: float
    load_seconds: float = 0.0


@dataclass(frozen=True)
class Pace:
    """`fault` says why the times do not count, and is None if they do."""

    iteration_seconds: float
    call_seconds: float
    fault: str | None


def chain_task(rows: int, states: int) -> Task:
    """Neighbouring states overlap, so that EM is still climbing when it is stopped."""
    means = 2.0 * np.arange(states) - (states - 1)
    return Task(f"HMM, {states} states", CHAIN, {"K": states, "y": chain_series(rows, means)}, "hmmlearn")


def mixture_task(rows: int, components: int, dimensions: int) -> Task:
    """Centres are about three standard deviations apart, in any number of dimensions."""
    centres = np.random.default_rng(SEED).normal(0, 2 / np.sqrt(dimensions), (components, dimensions))
    data = {"K": components, "D": dimensions, "y": mixture_rows(rows, centres)}
    return Task(f"mixture, {components} components in {dimensions} dimensions", MIXTURE, data, "scikit_learn")


def misreport(task: Task, score: Callable[[Task, Values], float], fit: Fit) -> str | None:
    """None if `score` gives the fitted values the log likelihood that was reported."""
    expected = score(task, fit.values)
    if abs(fit.log_likelihood - expected) <= SLACK * task.rows:
        return None
    return f"the log likelihood at its fitted values is {expected:.10g}, not {fit.log_likelihood:.10g}"


def pace(
    iterate: Callable[[int], Fit], counts: tuple[int, int], repeats: int, check: Callable[[Fit], str | None]
) -> Pace:
    """`iterate` makes that many iterations from one fixed start, whose cost drops out of the difference."""

    def collected(count: int) -> Fit:
        gc.collect()
        return iterate(count)

    iterate(1)  # pays for imports and fresh memory, which would shrink the first difference
    pairs = [[collected(count) for count in counts] for _ in range(repeats)]
    short, long = pairs[0]
    extra = median(second.seconds - first.seconds for first, second in pairs)
    faults = {
        f"it made {short.iterations} and {long.iterations} iterations, not {counts[0]} and {counts[1]}": (
            (short.iterations, long.iterations) != counts
        ),
        "its log likelihood did not rise": not long.log_likelihood > short.log_likelihood,
    }
    return Pace(
        extra / (counts[1] - counts[0]),
        median(second.load_seconds + second.seconds for _, second in pairs),
        next((fault for fault, found in faults.items() if found), None) or check(long),
    )
