"""One of our samplers against a field of peers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks import ours
from benchmarks.contest import run_field, run_seeds
from benchmarks.peers import peers_of
from benchmarks.plan import Plan
from benchmarks.saved import peer_figures
from benchmarks.shortlist import Shortlist, read_survey
from benchmarks.standings import Field, Result
from benchmarks.trials import Problem, Variant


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

    def ratio(self, *, plain: bool = False) -> float | None:
        best = self.field.best(plain=plain)
        return self.ours.rate / best.rate if self.ours and best else None


def nuts_variants(problem: Problem, shortlist: Shortlist) -> Iterator[Variant]:
    for peer in peers_of("nuts"):
        yield from peer.variants(problem, shortlist)


def nuts_field(plan: Plan, problem: Problem, *, every_peer: bool = True) -> Field:
    def measure() -> Field:
        shortlist = Shortlist.of(read_survey().get(problem.name, {}), every_peer=every_peer)
        variants = nuts_variants(problem, shortlist)
        field = run_field(problem, variants, plan.seeds, plan.cap, shortlist.also_rans)
        return replace(field, unlisted=len(shortlist.dropped))

    return Field.from_json(peer_figures(plan, f"nuts-{problem.name}", measure))


def play(plan: Plan, problem: Problem, sampler: str) -> Match:
    """Against the peers' NUTS."""
    return challenge(plan, problem, sampler, nuts_field(plan, problem))


def challenge(plan: Plan, problem: Problem, sampler: str, field: Field) -> Match:
    return Match(
        run_ours(plan, replace(problem, reference=field.reference), sampler) if plan.ours else None, field
    )


def run_ours(plan: Plan, problem: Problem, sampler: str) -> Result:
    variant = ours.variant(problem, sampler)
    return run_seeds(problem, variant, problem.reference, plan.seeds, Result.of(variant))
