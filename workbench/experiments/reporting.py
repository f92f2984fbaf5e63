"""The report of a results folder."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from workbench.experiments.folder import writing
from workbench.experiments.progress import progress_bar, say
from workbench.report.terminal import print_results
from workbench.results.storage import load
from workbench.results.summary import Run


def make_report(directory: Path, runs: Sequence[Run], title: str, console: Console) -> Path:
    from workbench.report.page import write_report

    with writing(directory), progress_bar(console, "Drawing the report"):
        path = write_report(directory, runs, title)
    say(console, f"Report: {path}")
    return path


def rebuild_report(directory: Path, console: Console) -> Path:
    """Print the table and write the report again, from the stored draws."""
    runs = load(directory)
    print_results(runs, console)
    return make_report(directory, runs, directory.resolve().name, console)
