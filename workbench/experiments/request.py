"""How an experiment is to be run, whatever its kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from workbench.tasks.executor import Executor, InTurn


@dataclass(frozen=True)
class RunRequest:
    out: str | Path | None
    force: bool
    resume: bool
    report: bool
    cores: int
    console: Console
    scheduler: Any = None
    """The address of a Dask scheduler, or a client of one."""

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        from workbench.tasks.local import OnCores, can_have_children

        yield OnCores(self.cores) if self.cores > 1 and can_have_children() else InTurn()
