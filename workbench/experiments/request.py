"""How an experiment is to be run, whatever its kind."""

from dataclasses import dataclass
from pathlib import Path

from rich.console import Console


@dataclass(frozen=True)
class RunRequest:
    out: str | Path | None
    force: bool
    resume: bool
    report: bool
    cores: int
    console: Console
