"""What became of each variant in a contest, and which of them leads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, Self

from benchmarks.checks import disagreement
from benchmarks.posteriordb import Moments
from benchmarks.trials import (
    PLAIN,
    Trial,
    Variant,
    variant_name,
)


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
        return variant_name(self.sampler, self.form, self.setting)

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
    unlisted: int = 0  # how many variants the survey ruled out

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return replace(cls(**saved), results=tuple(map(Result.from_json, saved["results"])))

    def best(self, *, plain: bool = False) -> Result | None:
        """None if no variant gave the right answer on most seeds."""
        rivals = [result for result in rivals_among(self.results, plain) if result.rate > 0]
        return max(rivals, key=lambda result: result.rate, default=None)

    def rate_of(self, sampler: str, *, plain: bool) -> float:
        """A peer's best over the seeds, or in screening if it went no further. 0 if it was never right."""
        results = [result for result in rivals_among(self.results, plain) if result.sampler == sampler]
        finalists = [result.rate for result in results if result.trials]
        return max(finalists) if finalists else leading_rate(results, "", self.reference)


def rivals_among(results: Sequence[Result], plain: bool) -> list[Result]:
    return [result for result in results if result.form in PLAIN or not plain]


def leading_rate(results: Sequence[Result], form: str, reference: Moments) -> float:
    """The best screening of those that a form competes with, leaving out answers known to be wrong."""
    trials = [result.screening for result in rivals_among(results, form in PLAIN) if result.screening]
    right = [trial for trial in trials if not (reference and disagreement(trial.moments, reference))]
    return max((trial.busy_rate for trial in right), default=0.0)
