"""What the command line asks for, and what a comparison gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from benchmarks import machine

PARTS = ("python", "command", "growth")


@dataclass(frozen=True)
class Plan:
    """`peers` says whether they are measured now or read from `out`; `ours`, whether the workbench runs.

    `features`, `parts` and `busy`, which asks for processor time, are for the comparison `everything`.
    """

    posteriordb: Path | None
    posteriors: tuple[str, ...]
    seeds: int
    cap: float
    peers: Literal["measure", "saved"]
    ours: bool
    out: Path
    features: tuple[str, ...] = ()
    parts: tuple[str, ...] = PARTS
    busy: bool = False
    measured: set[str] = field(default_factory=set)  # the peers' figures that this run has saved so far

    @property
    def few_seeds(self) -> int:
        """For what is slow, or varies little."""
        return min(self.seeds, 3)

    def require_ours(self, cores: int = 1) -> None:
        if not self.ours:
            raise Skipped("only the peers were asked for.")
        if len(machine.CORES) < cores:
            raise Skipped(f"it needs {cores} cores.")


@dataclass(frozen=True)
class Section:
    """`figures` is saved as JSON. `wrong` says that the workbench failed a check of its answers."""

    paragraphs: Sequence[str]
    figures: Any
    wrong: bool = False

    @property
    def markdown(self) -> str:
        return "\n\n".join(filter(None, self.paragraphs))


class Skipped(Exception):
    """A comparison cannot be made, for the reason given."""
