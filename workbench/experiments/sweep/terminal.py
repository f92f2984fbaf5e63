"""A sweep in the terminal, from its stored table: what varies, the first runs, and what failed."""

import csv
from collections.abc import Callable, Mapping
from itertools import groupby, islice
from math import isnan, nan
from pathlib import Path
from typing import Any

from rich.console import Console

from workbench.experiments.progress import say
from workbench.experiments.sweep.grid import Grid
from workbench.experiments.sweep.names import short_keys
from workbench.report.console import print_remarks, text_table
from workbench.report.formats import compact, duration, figures, shorten
from workbench.results.wording import count
from workbench.stored import TABLE, reading

MOST_RUNS, MOST_VALUES, MOST_FAILURES, MOST_FIGURES = 20, 6, 5, 4
_FIGURES: dict[str, Callable[[float], str]] = {
    "mean": figures,
    "estimate": figures,
    "bic": compact,
    "loo": compact,
    "least_ess": compact,
    "ess_per_second": compact,
    "p_value": figures,
    "standard_error": figures,
    "se": figures,
    "bandwidth": figures,
    "seconds": duration,
}
"""The first few of these that have values are shown."""


def describe(grid: Grid) -> list[str]:
    lines = [f"Sweep: {count(len(grid), 'combination')}"]
    for swept in grid.keys:
        cells = [shorten(str(value.cell)) for value in swept.values]
        shown = cells if len(cells) <= MOST_VALUES else [*cells[: MOST_VALUES - 2], "...", cells[-1]]
        first = next(other for other in grid.keys if other.axis == swept.axis)
        size = count(len(cells), "value") if first is swept else f"together with {first.key}"
        lines.append(f"  {swept.key} ({size}): {', '.join(shown)}")
    return lines


def print_sweep(directory: Path, summary: Mapping[str, Any], console: Console) -> None:
    with reading(path := directory / TABLE), path.open(encoding="utf-8", newline="") as file:
        runs = groupby(csv.DictReader(file), lambda row: (row["folder"], row["label"]))
        rows = [next(own) for _, own in islice(runs, MOST_RUNS + 1)]
        keys = [each["key"] for each in summary["keys"]]
        names = [name for name in (*keys, "label", "variable") if any(row[name] for row in rows)]
        shown = [
            name
            for name in _FIGURES
            if name not in keys and not all(isnan(_number(row.get(name))) for row in rows)
        ][:MOST_FIGURES]
        cells = [
            [
                *(shorten(row[name]) for name in names),
                *(_FIGURES[n](_number(row[n])) for n in shown),
                row["status"],
            ]
            for row in rows[:MOST_RUNS]
        ]
    headings = [*short_keys(names), *shown, "verdict"]
    console.print()
    console.print(text_table(headings, cells, range(len(names)), [len(headings) - 1]))
    say(
        console,
        *[f"These are the first {MOST_RUNS} runs. {TABLE} has them all."] * (len(rows) > MOST_RUNS),
        "",
    )
    for each in summary["failures"][:MOST_FAILURES]:
        print_remarks(each["folder"], "failed", [each["cause"]], console)
    tally = ", ".join(f"{number:,} {status}" for status, number in summary["statuses"].items() if number)
    say(console, f"{count(summary['combinations'], 'combination')}: {tally}")


def _number(cell: str | None) -> float:
    try:
        return float(cell or nan)
    except ValueError:
        return nan
