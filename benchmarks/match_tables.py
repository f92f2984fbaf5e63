"""Matches as Markdown tables and notes."""

from collections.abc import Iterator, Mapping
from statistics import geometric_mean

from benchmarks.checks import disagreement
from benchmarks.matches import Match
from benchmarks.standings import Field, Result
from benchmarks.tables import figure, held, table

BUSY = 0.9  # a run that got less of its core than this was disturbed
NO_PEER = "none was right in time"


def ratio_table(matches: Mapping[str, Match]) -> str:
    rows = []
    for name, match in matches.items():
        row = [name, figure(match.ours.rate if match.ours else None)]
        for plain in (True, False):
            best = match.field.best(plain=plain)
            row += [best.name, figure(best.rate)] if best else [NO_PEER, "-"]
            row.append(figure(match.ratio(plain=plain), "x"))
        rows.append(row)
    peer = ("ESS/s", "ratio")
    return table(["posterior", "our ESS/s", "best plain form", *peer, "best of all forms", *peer], rows)


def summary_rows(
    matches: Mapping[str, Match], mean_target: float, least_target: float | None, *, plain: bool = False
) -> list[list[str]]:
    """The geometric mean of the ratios that were measured and, if it has a target, the least of them."""
    ratios = [ratio for match in matches.values() if (ratio := match.ratio(plain=plain)) is not None]
    least = min(ratios, default=None)
    mean = geometric_mean(ratios) if least else least
    rows = [[f"geometric mean of {len(ratios)}", *held(mean, mean_target)]]
    return [*rows, [f"least of {len(ratios)}", *held(least, least_target)]] if least_target else rows


def summary_table(matches: Mapping[str, Match], mean_target: float, least_target: float) -> str:
    rows = [
        [against, *row]
        for against, plain in (("the best plain form", True), ("the best of all forms", False))
        for row in summary_rows(matches, mean_target, least_target, plain=plain)
    ]
    return table(["against", "ratio", "measured", "target", "result"], rows)


def factor_table(matches: Mapping[str, Match]) -> str:
    """ESS per second is the reciprocal of the product of the two factors."""
    rows = []
    for name, match in matches.items():
        sides = [match.ours, match.field.best(plain=True), match.field.best()]
        cells = [_counts(result)[:2] if result and result.trials else ["-", "-"] for result in sides]
        rows.append([name, *(side[factor] for factor in (0, 1) for side in cells)])
    others = ("best plain form", "best of all forms")
    return table(
        ["posterior", "gradients per effective draw: ours", *others, "µs per gradient: ours", *others], rows
    )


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


def fault_notes(results: Mapping[str, Result]) -> str:
    return "\n".join(f"- {name}: {note}." for name, result in results.items() for note in _faults(result))


def _faults(result: Result) -> Iterator[str]:
    for trial, fault in zip(result.trials, result.faults, strict=True):
        if fault:
            yield f"**{result.name} failed its check** on seed {trial.seed}: {fault}"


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
    unlisted = f". The survey ruled out {match.field.unlisted} variants" if match.field.unlisted else ""
    yield f"checked against {match.field.reference_source}{unlisted}" + (
        f". Dropped in screening: {'; '.join(dropped)}" if dropped else ""
    )
    for result in match.finalists:
        yield from _faults(result)
    disturbed = [result.name for result in match.finalists if min(t.cpu_share for t in result.trials) < BUSY]
    if disturbed:
        yield f"**the core was busy with other work** during runs of {'; '.join(disturbed)}"


def _screening(result: Result, field: Field) -> str:
    if result.screening is None:
        return f"{result.name} (stopped at {result.stopped_after:.3g} s)"
    fault = disagreement(result.screening.moments, field.reference)
    return f"{result.name} ({figure(result.screening.rate)} ESS/s{f', and {fault}' if fault else ''})"
