"""Screen the peers' variants on one seed, run those near the best on every seed, and check their answers."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, Self

from benchmarks.checks import disagreement
from benchmarks.posteriordb import Moments
from benchmarks.trials import CHAINS, DIRECT, Problem, Request, Trial, Variant, rehearse, run_trial

NEAR = 0.5  # of the best ESS per second in screening, which one seed gives only roughly
SCREENING_SEED = 1000
REFERENCE_SEED = 2000
REFERENCE_LENGTH = 4  # times a timed run's draws


@dataclass(frozen=True)
class Result:
    """What became of a variant. `faults` has an entry for each trial: None where the answer is right."""

    sampler: str
    form: str
    setting: str
    load_seconds: float
    screening: Trial | None = None
    stopped_after: float | None = None
    trials: tuple[Trial, ...] = ()
    faults: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, variant: Variant) -> Self:
        return cls(variant.sampler, variant.form, variant.setting, variant.load_seconds)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        screening = saved["screening"] and Trial(**saved["screening"])
        trials = tuple(Trial(**trial) for trial in saved["trials"])
        return replace(cls(**saved), screening=screening, trials=trials, faults=tuple(saved["faults"]))

    @property
    def name(self) -> str:
        return ", ".join(part for part in (self.sampler, self.form, self.setting) if part)

    @property
    def rate(self) -> float:
        """The median ESS per second, in which a wrong answer counts as none."""
        rates = [0.0 if fault else trial.rate for trial, fault in zip(self.trials, self.faults, strict=True)]
        return median(rates or [0.0])

    @property
    def seconds(self) -> float:
        return median(trial.seconds for trial in self.trials)

    @property
    def ess(self) -> float:
        return median(trial.ess for trial in self.trials)

    @property
    def evaluations(self) -> float | None:
        """From the timed runs if they were counted, else from screening."""
        counts = [trial.evaluations for trial in self.trials if trial.evaluations]
        if counts:
            return median(counts)
        return self.screening.evaluations if self.screening else None


@dataclass(frozen=True)
class Field:
    """The peers' results on a problem, and the answer that they were held to."""

    results: tuple[Result, ...]
    reference: Moments
    reference_source: str

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return replace(cls(**saved), results=tuple(map(Result.from_json, saved["results"])))

    def best(self, *, direct: bool = False) -> Result | None:
        """None if no variant gave the right answer on most seeds."""
        rivals = [result for result in _rivals(self.results, direct) if result.rate > 0]
        return max(rivals, key=lambda result: result.rate, default=None)


def run_field(problem: Problem, variants: Iterable[Variant], seeds: int, cap: float) -> Field:
    screened: list[tuple[Variant, Result]] = []
    for variant in variants:
        earlier = [result for _, result in screened]
        screened.append((variant, _screen(problem, variant, earlier, cap)))
    reference, source = problem.reference, "the known answer"
    if not reference:
        reference, source = _peer_reference(problem, screened)
    results = [result for _, result in screened]
    for place, (variant, result) in enumerate(screened):
        bar = NEAR * _leading_rate(results, result.form, reference)
        if result.screening and result.screening.rate >= bar:
            results[place] = run_seeds(problem, variant, reference, seeds, result)
    return Field(tuple(results), reference, source)


def run_seeds(problem: Problem, variant: Variant, reference: Moments, seeds: int, result: Result) -> Result:
    rehearse(variant)
    runs = (run_trial(problem, variant, Request(seed, problem.draws)) for seed in range(1, seeds + 1))
    trials = tuple(filter(None, runs))
    faults = tuple(disagreement(trial.moments, reference) for trial in trials)
    result = replace(result, trials=trials, faults=faults)
    _tell(problem, result, f"{result.rate:,.0f} ESS/s, right on {faults.count(None)} of {seeds} seeds")
    return result


def _screen(problem: Problem, variant: Variant, earlier: Sequence[Result], cap: float) -> Result:
    leading = _leading_rate(earlier, variant.form, problem.reference)
    if leading:
        # By then even an ESS of one and a half times its draws would leave it behind the best.
        cap = min(cap, max(1.0, 1.5 * CHAINS * problem.draws / leading))
    rehearse(variant)
    trial = run_trial(problem, variant, Request(SCREENING_SEED, problem.draws, count=True), cap)
    result = replace(Result.of(variant), screening=trial, stopped_after=None if trial else cap)
    _tell(problem, result, f"{trial.rate:,.0f} ESS/s in screening" if trial else f"stopped at {cap:.1f} s")
    return result


def _rivals(results: Sequence[Result], direct: bool) -> list[Result]:
    return [result for result in results if result.form == DIRECT or not direct]


def _leading_rate(results: Sequence[Result], form: str, reference: Moments) -> float:
    """The best screening of those that a form competes with, leaving out answers known to be wrong."""
    trials = [result.screening for result in _rivals(results, form == DIRECT) if result.screening]
    right = [trial for trial in trials if not (reference and disagreement(trial.moments, reference))]
    return max((trial.rate for trial in right), default=0.0)


def _peer_reference(problem: Problem, screened: Sequence[tuple[Variant, Result]]) -> tuple[Moments, str]:
    """A long run of the variant that mixed best."""
    variant, result = max(screened, key=lambda pair: pair[1].screening.ess if pair[1].screening else 0.0)
    request = Request(REFERENCE_SEED, REFERENCE_LENGTH * problem.draws)
    trial = run_trial(problem, variant, request) if result.screening else None
    return (trial.moments, f"a long run of {result.name}") if trial else ({}, "nothing")


def _tell(problem: Problem, result: Result, news: str) -> None:
    print(f"{problem.name}: {result.name}: {news}", file=sys.stderr, flush=True)
