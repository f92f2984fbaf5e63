"""A sweep as a page."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas

from workbench.report.canvas import drawing
from workbench.report.colophon import colophon
from workbench.report.headlines import Conclusion, headline
from workbench.report.parts import Table
from workbench.report.sweep import layout
from workbench.report.sweep.answers import MOST_ANSWERED, best_table, means_table, sentences_of
from workbench.report.sweep.plots import Drawing, draw_curves, draw_heat_maps
from workbench.report.sweep.tabled import Tabled
from workbench.report.sweep.topics import Topic, topics_of
from workbench.report.sweep.troubles import troubles_table
from workbench.report.templates import write_page
from workbench.stored import REPORT

MOST_LISTED_VALUES = 12


@dataclass(frozen=True)
class _Section:
    topic: Topic
    drawings: list[Drawing]
    winners: list[Table]
    numbers: Table | None


def write_sweep(
    directory: Path, title: str, table: pandas.DataFrame, summary: Mapping[str, Any], config: str
) -> Path:
    """`table` is `sweep.csv`, and `config` the text of `config.yaml`."""
    tabled = Tabled(table, summary)
    topics = topics_of(tabled)
    statuses = [status for status, number in summary["statuses"].items() for _ in range(number)]
    with drawing():
        sections = [_section(tabled, topic) for topic in topics]
    contents = {
        "title": title,
        "conclusion": Conclusion(*headline(statuses, noun="combination"), []),
        "looks": {},
        "answers": [*summary.get("notices", ()), *sentences_of(tabled, topics)],
        "has_seeds": bool(tabled.seeds),
        "sections": sections,
        "troubles": troubles_table(tabled),
        "keys": _keys_table(summary),
        "config": config,
        "colophon": colophon([summary]),
    }
    return write_page(directory / REPORT, "sweep/page.html", contents)


def _section(tabled: Tabled, topic: Topic) -> _Section:
    seeds = tabled.seeds[0].name if tabled.seeds else ""
    drawings = [draw_curves(topic.title, layout.curves(topic.grids, tabled.wishes), seeds)]
    if topic.is_asked and (maps := layout.heat_maps(topic.grids, tabled.wishes)):
        drawings.append(draw_heat_maps(f"{topic.title}, as heat maps", maps, seeds))
    winners = [
        table for grid in topic.grids[:MOST_ANSWERED] if topic.is_asked and (table := best_table(grid))
    ]
    return _Section(topic, drawings, winners, means_table(topic))


def _keys_table(summary: Mapping[str, Any]) -> Table:
    rows, leaders = [], dict[int, str]()
    for key in summary["keys"]:
        values = [value if isinstance(value, str) else f"{value:.6g}" for value in key["values"]]
        if len(values) > MOST_LISTED_VALUES:
            values[MOST_LISTED_VALUES - 2 : -1] = ["\N{HORIZONTAL ELLIPSIS}"]
        leader = leaders.setdefault(key["axis"], key["key"])
        number = f"{len(key['values']):,}" if leader == key["key"] else f"with {leader}"
        rows.append([key["key"], ", ".join(values), number])
    return Table("What was swept", ["key", "values", "count"], rows, names=2)
