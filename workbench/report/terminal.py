"""The results of an experiment in the terminal: estimates, costs, agreement, and last the verdict."""

from collections.abc import Mapping, Sequence

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from workbench.report.findings import agreement_sentences, overall, reassurance
from workbench.report.formats import printable
from workbench.report.marginals import Marginals, marginals
from workbench.report.selection import best_run, choose, tabulated
from workbench.report.tables import MOST_ROWS, estimate_cells, has_truth, sampler_cells, scale_of
from workbench.results.agreement import compare
from workbench.results.summary import Run

MOST_COMPARED_ROWS = 30  # over all runs, for them to share one table
STYLES = {"ok": "green", "suspect": "yellow", "partial": "yellow", "failed": "red", "no": "red"}
SAMPLER_COLUMNS = ("sampler", "verdict", "prepare", "sample", "ESS", "ESS/s", "ESS/eval", "accept", "agree")


def print_results(runs: Sequence[Run], console: Console) -> None:
    """Fits 80 columns. Labels are never read as markup."""
    if not runs:
        return
    agreement = compare(runs)
    if finished := [run for run in runs if run.estimates]:
        singles = marginals(finished)
        # The marginals of a net say all that its means and quantiles would.
        if singles.source.estimates.keys() - {marginal.name for marginal in singles.listed}:
            _print_estimates(finished, console)
        _print_marginals(singles, console)
        columns = SAMPLER_COLUMNS if agreement.comparisons else SAMPLER_COLUMNS[:-1]
        console.print(_table(columns, [sampler_cells(run, agreement) for run in runs]))
        console.print()
    status, headline = overall(runs, agreement)
    console.print(Text(headline, f"bold {STYLES[status]}"))
    for sentence in agreement_sentences(agreement):
        console.print(Text(printable(sentence)))
    alike: dict[tuple[str, tuple[str, ...]], list[Run]] = {}
    for run in runs:
        alike.setdefault((run.status, (*run.problems, *run.notes)), []).append(run)
    for (status, sentences), group in alike.items():
        if len(runs) == 1 and status == "ok":
            console.print(Text(printable(" ".join([reassurance(group[0]), *group[0].notes]))))
        elif sentences:
            console.print()
            print_remarks(", ".join(run.label for run in group), status, sentences, console)


def print_remarks(label: str, status: str, sentences: Sequence[str], console: Console) -> None:
    console.print(Text.assemble((printable(label), "bold"), ": ", (status, STYLES[status])))
    for sentence in sentences:
        _print_item(sentence, console)


def _print_item(sentence: str, console: Console) -> None:
    text = Text("\n".join(map(printable, sentence.splitlines())))
    for number, line in enumerate(text.wrap(console, max(console.width - 4, 1))):
        line.rstrip()
        console.print(Text("    " if number else "  - ") + line)


def _print_estimates(runs: Sequence[Run], console: Console) -> None:
    best = best_run(runs)
    total = len(tabulated(best))
    shown = runs if total * len(runs) <= MOST_COMPARED_ROWS else [best]
    names = choose(shown, MOST_ROWS, constants=total <= MOST_ROWS)
    rows = []
    for name in names:
        group = [
            estimate_cells(run.estimates[name], scale_of(best.estimates.get(name, run.estimates[name])))
            | {"sampler": run.label}
            for run in shown
            if name in run.estimates
        ]
        rows += [group[0], *(row | {"variable": "", "true": ""} for row in group[1:])]
    columns = ["variable", *["true"] * has_truth(shown), *["sampler"] * (len(shown) > 1)]
    console.print(_table([*columns, "mean", "sd", "5%", "95%", "ESS", "R-hat"], rows))
    remarks = []
    if len(shown) < len(runs):
        remarks.append(f"These are the estimates of `{best.label}`.")
    if len(names) < total:
        remarks.append(
            f"{len(names)} of {total:,} elements are shown: the top level and the least well mixed."
        )
    if remarks:
        console.print(Text(printable(" ".join([*remarks, "All are in summary.json."])), "dim"))
    console.print()


def _print_marginals(singles: Marginals, console: Console) -> None:
    if singles.listed:
        table = Table(box=None, pad_edge=False, header_style="bold")
        table.add_column("variable", overflow="fold")
        for heading in ("value", "exact probability" if singles.is_exact else "probability", *singles.labels):
            table.add_column(Text(printable(heading)), justify="right", overflow="fold")
        for marginal in singles.listed:
            for number, row in enumerate(marginal.rows(singles.labels)):
                table.add_row(*map(Text, ["" if number else printable(marginal.name), *row]))
        console.print(table)
    sentences = [marginal.sentence for marginal in singles.each if not marginal.is_listed]
    if len(singles.each) < singles.total:
        sentences.append(f"{len(singles.each)} of {singles.total:,} discrete variables are shown.")
    for sentence in filter(None, [*sentences, singles.evidence]):
        console.print(Text(printable(sentence)))
    if singles.each or singles.evidence:
        console.print()


def _table(columns: Sequence[str], rows: Sequence[Mapping[str, str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        is_name = column in ("variable", "sampler")
        justify: JustifyMethod = "left" if is_name or column == "verdict" else "right"
        table.add_column(column, justify=justify, overflow="fold", no_wrap=not is_name)
    for row in rows:
        styles = {column: STYLES.get(row[column], "") for column in ("verdict", "agree") if column in row}
        table.add_row(*(Text(printable(row[column]), styles.get(column, "")) for column in columns))
    return table
