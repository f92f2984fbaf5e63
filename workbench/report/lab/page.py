"""An outcome in the terminal and as a page."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.text import Text

from workbench.lab.outcome import Entry, Outcome
from workbench.report.console import STYLES, print_remarks, print_tables
from workbench.report.formats import listing
from workbench.report.headlines import Conclusion, headline, remarks
from workbench.report.parts import Table
from workbench.stored import REPORT

MOST_NAMED = 4


def conclusion_of(runs: Sequence[Entry]) -> Conclusion:
    status, sentence = headline([run.status for run in runs])
    doubtful = listing([f"`{run.label}`" for run in runs if run.problems][:MOST_NAMED])
    others = " and the other suspect runs" * (sum(bool(run.problems) for run in runs) > MOST_NAMED)
    advice = [f"Do not rely on {doubtful}{others} until what is said above is dealt with."] * bool(doubtful)
    return Conclusion(status, sentence, remarks(runs), next_steps=advice)


def print_outcome(kind: str, outcome: Outcome, console: Console) -> None:
    print_tables(tables_of(kind, outcome), console)
    conclusion = conclusion_of(outcome.runs)
    console.print()
    console.print(Text(conclusion.headline, f"bold {STYLES[conclusion.status]}"))
    for remark in conclusion.remarks:
        print_remarks(remark.label, remark.word, remark.sentences, console)


def write_outcome(directory: Path, kind: str, outcome: Outcome, title: str, config: str) -> Path:
    from workbench.report.canvas import drawing
    from workbench.report.colophon import colophon, of_folder
    from workbench.report.templates import write_page

    with drawing():
        plots = list(import_module(f"workbench.report.lab.{kind}_plots").plots(outcome))
    contents = {
        "title": title,
        "conclusion": conclusion_of(outcome.runs),
        "looks": {},
        "tables": tables_of(kind, outcome),
        "plots": plots,
        "config": config,
        "colophon": colophon([of_folder(directory)]),
    }
    return write_page(directory / REPORT, "lab/page.html", contents)


def tables_of(kind: str, outcome: Outcome) -> list[Table]:
    return list(import_module(f"workbench.report.lab.{kind}").tables(outcome))
