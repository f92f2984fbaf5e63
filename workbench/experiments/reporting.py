"""Writing a report, and saying so."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from workbench.experiments.progress import progress_bar, say
from workbench.stored import writing


def make_report(directory: Path, console: Console, write: Callable[[], Path]) -> Path:
    with writing(directory), progress_bar(console, "Drawing the report"):
        path = write()
    say(console, f"Report: {path}")
    return path
