"""Writing a report, and saying so."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rich.console import Console

from workbench.experiments.folder import tidied
from workbench.experiments.ownership import own_files, refuse_others
from workbench.experiments.progress import progress_bar, say
from workbench.stored import REPORT, read_summary


def make_report(directory: Path, console: Console, write: Callable[[], Path]) -> Path:
    with progress_bar(console, "Drawing the report"):
        path = write()
    say(console, f"Report: {path}")
    return path


@contextmanager
def holding_for_report(directory: Path) -> Iterator[None]:
    """No run may be writing in the folder, and a `report.html` there must be the workbench's."""
    with tidied(directory) if os.path.isdir(directory) else nullcontext():
        with read_summary(directory):
            refuse_others(directory, [REPORT], own_files(directory, [REPORT]))
        yield
