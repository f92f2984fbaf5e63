"""Screen the peers' variants on one seed, run those near the best on every seed, and check their answers."""

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, Self

from benchmarks.checks import disagreement, pooled
from benchmarks.posteriordb import Moments
from benchmarks.trials import (
    PLAIN,
    Problem,
    Request,
    Trial,
    Variant,
    rehearse,
    run_trial,
    variant_name,
)

NEAR, NEAR_IF_SLOW = 0.5, 0.75  # of the best median so far: one seed gives ESS per second only roughly
SCREENING_SEED = 1000
REFERENCE_SEED = 2000
MOST_ESS = 1.5  # for each draw: tail ESS hardly ever exceeds 1
SLOW = 1  # seconds. A longer screening is not slowed by counting gradients, so it serves as the first seed.
QUICK = 0.3  # seconds. A shorter chain is surveyed on all chains, lest the cost of a call decide.
ALSO_RAN_SECONDS = 4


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
        rivals = [result for result in _rivals(self.results, plain) if result.rate > 0]
        return max(rivals, key=lambda result: result.rate, default=None)

    def rate_of(self, sampler: str, *, plain: bool) -> float:
        """A peer's best over the seeds, or in screening if it went no further. 0 if it was never right."""
        results = [result for result in _rivals(self.results, plain) if result.sampler == sampler]
        finalists = [result.rate for result in results if result.trials]
        return max(finalists) if finalists else _leading_rate(results, "", self.reference)


def run_field(
    problem: Problem, variants: Iterable[Variant], seeds: int, cap: float, also_rans: Collection[str] = ()
) -> Field:
    """`also_rans` names variants that are known to be hopeless, and get only a short screening."""
    entrants: list[Variant] = []
    results: list[Result] = []
    for variant in variants:
        request = Request(SCREENING_SEED, problem.draws, count=True, chains=problem.chains)
        limit = min(cap, ALSO_RAN_SECONDS) if variant.name in also_rans else cap
        results.append(_screen(problem, variant, request, results, limit, least_cap=1))
        entrants.append(variant)
    reference, source = problem.reference, "the known answer" if problem.reference else "nothing"
    places = sorted(range(len(results)), key=lambda place: -_screened(results[place]).busy_rate)
    if not reference and any(result.screening for result in results):
        enough = NEAR * max(_screened(result).ess for result in results)
        place = next(place for place in places if _screened(results[place]).ess >= enough)
        trials = tuple(_trials(problem, entrants[place], max(seeds, 2), results[place]))
        reference = pooled([trial.moments for trial in trials])
        source = f"{len(trials)} pooled runs of {results[place].name}"
        results[place] = _checked(problem, results[place], trials[:seeds], reference)
    for place in places:
        result = results[place]
        best = max(rival.rate for rival in _rivals(results, result.form in PLAIN))
        trial = _screened(result)
        near = NEAR_IF_SLOW if trial.seconds > SLOW else NEAR
        # A failed check may be one stuck chain, which says little about the median.
        hopeful = trial.busy_rate >= near * best or disagreement(trial.moments, reference)
        if result.screening and not result.trials and hopeful:
            results[place] = run_seeds(problem, entrants[place], reference, seeds, result, best)
    return Field(tuple(results), reference, source)


def run_seeds(
    problem: Problem, variant: Variant, reference: Moments, seeds: int, result: Result, to_beat: float = 0
) -> Result:
    """It stops once most of the seeds have fallen below `to_beat`, as their median then must."""
    seeds, trials = min(seeds, problem.most_seeds or seeds), []
    for trial in _trials(problem, variant, seeds, result):
        trials.append(trial)
        if sum(trial.rate < to_beat for trial in trials) > seeds / 2:
            break
    return _checked(problem, result, trials, reference)


def survey(problem: Problem, variants: Iterable[Variant], cap: float) -> dict[str, float]:
    """Each variant's ESS per second on one chain, as a share of the best that it competes with."""
    request = Request(SCREENING_SEED, problem.draws, chains=1)
    results: list[Result] = []
    for variant in variants:
        result = _screen(problem, variant, request, results, cap, least_cap=QUICK)
        if result.screening and result.screening.seconds * result.screening.cpu_share < QUICK:
            result = _screen(problem, variant, replace(request, chains=problem.chains), [], cap, QUICK)
        results.append(result)
    reference = problem.reference or max(map(_screened, results), key=lambda trial: trial.ess).moments
    shares = {}
    for result in results:
        trial = _screened(result)
        fault = disagreement(trial.moments, reference)
        if fault and result.screening:
            _tell(problem, result, fault)
        best = _leading_rate(results, result.form, reference)
        shares[result.name] = round(trial.busy_rate / best, 2) if best else 1.0
    return shares


def _trials(problem: Problem, variant: Variant, seeds: int, result: Result) -> Iterable[Trial]:
    first = 1
    if result.screening and result.screening.seconds > SLOW:
        first = 2
        yield result.screening
    else:
        rehearse(variant)
    requests = (Request(seed, problem.draws, chains=problem.chains) for seed in range(first, seeds + 1))
    yield from filter(None, (run_trial(problem, variant, request) for request in requests))


def _checked(problem: Problem, result: Result, trials: Sequence[Trial], reference: Moments) -> Result:
    faults = tuple(disagreement(trial.moments, reference) for trial in trials)
    result = replace(result, trials=tuple(trials), faults=faults)
    _tell(problem, result, f"{result.rate:,.1f} ESS/s, right on {faults.count(None)} of {len(trials)} seeds")
    return result


def _screen(
    problem: Problem,
    variant: Variant,
    request: Request,
    earlier: Sequence[Result],
    cap: float,
    least_cap: float,
) -> Result:
    if leading := _leading_rate(earlier, variant.form, problem.reference):
        # By then even the greatest ESS would leave it behind the best.
        cap = min(cap, max(least_cap, MOST_ESS * request.chains * request.draws / leading))
    rehearse(variant)
    trial = run_trial(problem, variant, request, cap)
    result = replace(Result.of(variant), screening=trial, stopped_after=None if trial else cap)
    news = f"stopped at {cap:.1f} s"
    if trial:
        news = f"{trial.busy_rate:,.1f} ESS/s and an ESS of {trial.ess:,.0f} in screening"
    _tell(problem, result, f"{news}, loaded in {variant.load_seconds:.1f} s")
    return result


def _screened(result: Result) -> Trial:
    """For a variant that was stopped, a run that achieved nothing."""
    return result.screening or Trial(SCREENING_SEED, 1.0, 1.0, 0.0, "", None, None, {})


def _rivals(results: Sequence[Result], plain: bool) -> list[Result]:
    return [result for result in results if result.form in PLAIN or not plain]


def _leading_rate(results: Sequence[Result], form: str, reference: Moments) -> float:
    """The best screening of those that a form competes with, leaving out answers known to be wrong."""
    trials = [result.screening for result in _rivals(results, form in PLAIN) if result.screening]
    right = [trial for trial in trials if not (reference and disagreement(trial.moments, reference))]
    return max((trial.busy_rate for trial in right), default=0.0)


def _tell(problem: Problem, result: Result, news: str) -> None:
    print(f"{problem.name}: {result.name}: {news}", file=sys.stderr, flush=True)
