"""The runs of a sweep that are suspect, unfinished or failed."""

import re

import numpy as np
import pandas

from workbench.report.formats import shorten
from workbench.report.parts import Table
from workbench.report.sweep.tabled import Tabled
from workbench.results.wording import count

MOST_ROWS = 50
_ORDER = ("failed", "partial", "suspect")
_END_OF_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z`])|\n")


def troubles_table(tabled: Tabled) -> Table | None:
    """The seeds of one setting share a row. Failures come first."""
    rows = np.flatnonzero(tabled.statuses != "ok")
    if not len(rows):
        return None
    runs = pandas.DataFrame(
        {
            "status": [_ORDER.index(status) for status in tabled.statuses[rows]],
            **{str(number): factor.places[rows] for number, factor in enumerate(tabled.keys)},
            "label": tabled.labels[rows],
            "combination": tabled.combinations[rows],
            "row": rows,
        }
    ).drop_duplicates(["combination", "label"])
    groups = runs.groupby(list(runs.columns[:-2]))["row"].agg(["first", "size"])
    problems, folders = tabled.text("problems"), tabled.text("folder")
    seeds = int(np.prod([len(factor) for factor in tabled.seeds]))
    cells = [
        [
            folders[row],
            tabled.labels[row],
            tabled.statuses[row] + f" in {size} of {seeds}" * (seeds > 1),
            shorten(_END_OF_SENTENCE.split(problems[row].strip())[0].replace("`", ""), 300),
        ]
        for row, size in groups.to_numpy()[:MOST_ROWS].tolist()
    ]
    caption = f"{count(len(runs), 'run')} in all. "
    caption += f"The first {MOST_ROWS} of {len(groups):,} settings are listed. " * (len(groups) > MOST_ROWS)
    caption += "The cause and the folder are those of the first seed. " * (seeds > 1)
    columns = ["folder", "label", "status", "cause"]
    return Table(
        "Suspect and failed runs",
        columns,
        cells,
        f"{caption}`sweep.csv` has every cause in full.",
        len(columns),
    )
