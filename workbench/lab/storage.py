"""An outcome's files: `summary.json`, and `arrays.npz` for `numpy.load`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.lab.outcome import Entry, Outcome
from workbench.stored import ARRAYS, load_arrays, read_summary, save_arrays, strict, with_nans, write_summary

_OF_THE_SUMMARY = ("format", "kind", "seed", "made_with", "runs")
_OF_A_RUN = ("label", "status", "problems", "notes")


def save_outcome(directory: Path, kind: str, seed: int, outcome: Outcome) -> None:
    save_arrays(outcome.arrays, directory / ARRAYS)
    runs = [{**{key: getattr(run, key) for key in _OF_A_RUN}, **run.figures} for run in outcome.runs]
    write_summary(directory, kind, seed, {"runs": runs, **outcome.entries})


def as_stored(outcome: Outcome) -> Outcome:
    """As `load_outcome` would give it back, which is what a report expects."""
    runs = tuple(replace(run, figures=with_nans(strict(run.figures))) for run in outcome.runs)
    return replace(outcome, runs=runs, entries=with_nans(strict(outcome.entries)))


def load_outcome(directory: Path) -> Outcome:
    with read_summary(directory) as summary:
        runs = tuple(map(_entry, summary["runs"]))
        entries = _others(summary, _OF_THE_SUMMARY)
    return Outcome(runs, entries, load_arrays(directory / ARRAYS))


def _entry(run: dict[str, Any]) -> Entry:
    ending = run["status"] if run["status"] in ("failed", "partial") else ""
    return Entry(
        str(run["label"]), _others(run, _OF_A_RUN), tuple(run["problems"]), tuple(run["notes"]), ending
    )


def _others(entry: dict[str, Any], own: tuple[str, ...]) -> dict[str, Any]:
    return {key: with_nans(value) for key, value in entry.items() if key not in own}
