"""One of our samplers against a field of peers, and the tables that show it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from benchmarks import ours
from benchmarks.checks import disagreement
from benchmarks.contest import Field, Result, run_field, run_seeds
from benchmarks.plan import Plan
from benchmarks.plugins import modules
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.trials import Problem, Variant

BUSY = 0.9  # a run that got less of its core than this was disturbed
NO_PEER = "none was right in time"


@dataclass(frozen=True)
class Match:
    ours: Result | None
    field: Field

    @property
    def wrong(self) -> bool:
        return self.ours is not None and any(self.ours.faults)

    @property
    def finalists(self) -> list[Result]:
        """Ours, then the peers that ran on every seed, from the fastest down."""
        peers = sorted(self.field.results, key=lambda result: -result.rate)
        return [result for result in (self.ours, *peers) if result and result.trials]

    def ratio(self, *, direct: bool = False) -> float | None:
        best = self.field.best(direct=direct)
        return self.ours.rate / best.rate if self.ours and best else None


def play(plan: Plan, problem: Problem, sampler: str, peers: str) -> Match:
    """`peers` names a package in `benchmarks.peers`."""

    def variants() -> Iterator[Variant]:
        for peer in modules(f"benchmarks.peers.{peers}"):
            yield from peer.variants(problem)

    name = f"{peers}-{problem.name}"
    field = Field.from_json(
        peer_figures(plan, name, lambda: run_field(problem, variants(), plan.seeds, plan.cap))
    )
    return challenge(plan, problem, sampler, field)


def challenge(plan: Plan, problem: Problem, sampler: str, field: Field) -> Match:
    if not plan.ours:
        return Match(None, field)
    variant = ours.variant(problem, sampler)
    return Match(run_seeds(problem, variant, field.reference, plan.seeds, Result.of(variant)), field)


def ratio_table(matches: Mapping[str, Match]) -> str:
    rows = []
    for name, match in matches.items():
        row = [name, figure(match.ours.rate if match.ours else None)]
        for direct in (True, False):
            best = match.field.best(direct=direct)
            row += [best.name, figure(best.rate)] if best else [NO_PEER, "-"]
            row.append(figure(match.ratio(direct=direct), "x"))
        rows.append(row)
    peer = ("ESS/s", "ratio")
    return table(["posterior", "our ESS/s", "best direct form", *peer, "best of all forms", *peer], rows)


def target_table(matches: Mapping[str, Match], target: float) -> str:
    """Each match's ratio to the best peer of any form."""
    rows = []
    for name, match in matches.items():
        best = match.field.best()
        peer = [best.name, figure(best.rate)] if best else [NO_PEER, "-"]
        rows.append(
            [name, figure(match.ours.rate if match.ours else None), *peer, *held(match.ratio(), target)]
        )
    return table(["posterior", "our ESS/s", "best peer", "ESS/s", "ratio", "target", "result"], rows)


def detail_table(matches: Mapping[str, Match], evaluation: str | None) -> str:
    """`evaluation` names what the samplers count, and is None if their counts cannot be compared."""
    counts = (
        [f"{evaluation}s per effective draw", f"µs per {evaluation}", "divergences"] if evaluation else []
    )
    rows = [
        [name, *_speed(result), *(_counts(result) if counts else ()), _seeds_right(result)]
        for name, match in matches.items()
        for result in match.finalists
    ]
    return table(["posterior", "sampler", "ESS/s", "seconds", "least ESS", *counts, "seeds right"], rows)


def notes(matches: Mapping[str, Match]) -> str:
    return "\n".join(f"- {name}: {note}." for name, match in matches.items() for note in _notes(match))


def _speed(result: Result) -> list[str]:
    return [result.name, figure(result.rate), figure(result.seconds), figure(result.ess)]


def _counts(result: Result) -> list[str]:
    evaluations = result.evaluations
    divergences = [trial.divergences for trial in result.trials if trial.divergences is not None]
    return [
        figure(evaluations / result.ess if evaluations and result.ess else None),
        figure(1e6 * result.seconds / evaluations if evaluations else None),
        str(sum(divergences)) if divergences else "-",
    ]


def _seeds_right(result: Result) -> str:
    return f"{result.faults.count(None)} of {len(result.faults)}"


def _notes(match: Match) -> Iterator[str]:
    dropped = [_screening(result, match.field) for result in match.field.results if not result.trials]
    yield f"checked against {match.field.reference_source}" + (
        f". Dropped in screening: {'; '.join(dropped)}" if dropped else ""
    )
    for result in match.finalists:
        for trial, fault in zip(result.trials, result.faults, strict=True):
            if fault:
                yield f"**{result.name} failed its check** on seed {trial.seed}: {fault}"
    disturbed = [result.name for result in match.finalists if min(t.cpu_share for t in result.trials) < BUSY]
    if disturbed:
        yield f"**the core was busy with other work** during runs of {'; '.join(disturbed)}"


def _screening(result: Result, field: Field) -> str:
    if result.screening is None:
        return f"{result.name} (stopped at {result.stopped_after:.3g} s)"
    fault = disagreement(result.screening.moments, field.reference)
    return f"{result.name} ({figure(result.screening.rate)} ESS/s{f', and {fault}' if fault else ''})"
