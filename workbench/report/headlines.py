"""The verdict on several runs, of any kind, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from workbench.report.formats import listing

_VERBS = {
    "failed": ("failed", "failed"),
    "partial": ("is unfinished", "are unfinished"),
    "suspect": ("is suspect", "are suspect"),
}


class Judged(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def problems(self) -> tuple[str, ...]: ...
    @property
    def notes(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Remark:
    """What the verdict says of a run or an estimate or, if `step` is given, of that step of the workflow."""

    label: str
    status: str
    sentences: tuple[str, ...]
    step: str = ""

    @property
    def word(self) -> str:
        return "warns" if self.step and self.status == "suspect" else self.status


@dataclass(frozen=True)
class Conclusion:
    """`status` is the worst of all. `sentences` are about the runs as a whole."""

    status: str
    headline: str
    remarks: Sequence[Remark]
    sentences: Sequence[str] = ()
    next_steps: Sequence[str] = ()
    shared_notes: Sequence[str] = ()


def headline(statuses: Sequence[str], *complaints: str, noun: str = "run") -> tuple[str, str]:
    """The worst status, and a sentence. `complaints` are clauses about anything but single runs."""
    total = len(statuses)
    counts = {status: count for status in _VERBS if (count := statuses.count(status))}
    clauses = [
        f"{_share(count, total, noun)} {_VERBS[status][count > 1]}" for status, count in counts.items()
    ]
    status = "failed" if "failed" in counts else "suspect" if counts or complaints else "ok"
    sentence = listing([*clauses, *complaints]) or f"{_share(total, total, noun)} passed every check"
    return status, f"{sentence[0].upper()}{sentence[1:]}."


def _share(count: int, total: int, noun: str) -> str:
    if count < total:
        return f"{count:,} of {total:,} {noun}s"
    return {1: f"the {noun}", 2: f"both {noun}s"}.get(total, f"all {total:,} {noun}s")


def remarks(runs: Sequence[Judged]) -> list[Remark]:
    """Once for all the runs that share them."""
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for run in runs:
        alike.setdefault((run.status, (*run.problems, *run.notes)), []).append(run.label)
    return [
        Remark(", ".join(labels), status, sentences)
        for (status, sentences), labels in alike.items()
        if sentences
    ]
