"""Screen the peers' variants on one seed, run those near the best on every seed, and check their answers."""

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from benchmarks.checks import disagreement, pooled
from benchmarks.posteriordb import Moments
from benchmarks.standings import Field, Result, leading_rate, rivals_among
from benchmarks.trials import (
    PLAIN,
    Problem,
    Request,
    Trial,
    Variant,
    rehearse,
    run_trial,
)

NEAR, NEAR_IF_SLOW = 0.5, 0.75  # of the best median so far: one seed gives ESS per second only roughly
SCREENING_SEED = 1000
REFERENCE_SEED = 2000
MOST_ESS = 1.5  # for each draw: tail ESS hardly ever exceeds 1
SLOW = 1  # seconds. A longer screening is not slowed by counting gradients, so it serves as the first seed.
QUICK = 0.3  # seconds. A shorter chain is surveyed on all chains, lest the cost of a call decide.
ALSO_RAN_SECONDS = 4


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
        best = max(rival.rate for rival in rivals_among(results, result.form in PLAIN))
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


def long_run(problem: Problem, variant: Variant, factor: int) -> Moments:
    """A reference, from so many times the usual draws."""
    trial = run_trial(problem, variant, Request(REFERENCE_SEED, factor * problem.draws))
    return trial.moments if trial else {}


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
        best = leading_rate(results, result.form, reference)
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
    if leading := leading_rate(earlier, variant.form, problem.reference):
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


def _tell(problem: Problem, result: Result, news: str) -> None:
    print(f"{problem.name}: {result.name}: {news}", file=sys.stderr, flush=True)
