"""The report of a results folder."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from workbench.experiments.folder import writing
from workbench.experiments.progress import progress_bar, say
from workbench.report.estimates import print_fits
from workbench.report.terminal import print_results
from workbench.results.estimates import Fit
from workbench.results.storage import load, load_fits
from workbench.results.summary import Run


def make_report(
    directory: Path, runs: Sequence[Run], fits: Sequence[Fit], title: str, console: Console
) -> Path:
    from workbench.report.page import write_report

    with writing(directory), progress_bar(console, "Drawing the report"):
        path = write_report(directory, runs, title, fits)
    say(console, f"Report: {path}")
    return path


def rebuild_report(directory: Path, console: Console) -> Path:
    """Print the table and write the report again, from the stored draws."""
    runs, fits = load(directory), load_fits(directory)
    print_fits(fits, console)
    print_results(runs, console)
    return make_report(directory, runs, fits, directory.resolve().name, console)
