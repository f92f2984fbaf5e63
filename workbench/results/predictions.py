"""Stored predictions as a table with a line for each new row, and that table as a CSV file."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.language.folding import Array
from workbench.results.findings import findings_of
from workbench.stored import replacing

if TYPE_CHECKING:
    from xarray import DataArray, DataTree

DRAWS = "predictions"
CONSTANTS = "predictions_constant_data"
SUMMARY = "predictions_summary"
INTERVENTIONS = "interventions"
STATISTICS = ("mean", "sd", "q5", "median", "q95")
LINES_AT_ONCE = 10_000

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@\uff0b\uff0d\uff1d\uff20]")


@dataclass(frozen=True)
class Predicted:
    """One element of each row. `summary` is (rows, STATISTICS), and `chances` is (rows, levels)."""

    name: str
    kind: str
    summary: Array | None
    chances: Array | None
    levels: list[Any]


def _elements(name: str, array: "DataArray", spare: int) -> Iterator[tuple[str, Array]]:
    """Along the axes between the first and the `spare` last ones."""
    dimensions, values = array.dims[1 : array.ndim - spare], array.values
    for index in np.ndindex(*(array.sizes[dimension] for dimension in dimensions)):
        labels = ", ".join(str(array[dim].values[at]) for dim, at in zip(dimensions, index, strict=True))
        yield f"{name}[{labels}]" if index else name, values[(slice(None), *index)]


def new_columns(tree: "DataTree") -> dict[str, Array]:
    stored = findings_of(tree)["predict"].figures["columns"]
    group = tree.children[CONSTANTS]
    return dict(each for name, own in stored.items() for each in _elements(name, group.data_vars[own], 0))


def predicted(tree: "DataTree") -> list[Predicted]:
    found, group = [], tree.children[SUMMARY].data_vars
    for name, entry in findings_of(tree)["predict"].figures["variables"].items():
        summaries, chances = (
            dict(_elements(name, group[key], 1)) if key in group else {}
            for key in (name, entry.get("probabilities"))
        )
        found += [
            Predicted(
                element, entry["kind"], summaries.get(element), chances.get(element), entry.get("levels", [])
            )
            for element in summaries or chances
        ]
    return found


def level_text(level: Any) -> str:
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def prediction_table(tree: "DataTree") -> dict[str, Array]:
    """The new rows' own columns, and then the predictions, whose names give way to those."""
    table = new_columns(tree)
    for each in predicted(tree):
        names = [f"{each.name}_{statistic}" for statistic in STATISTICS if each.summary is not None]
        names += [f"P({each.name}={level_text(level)})" for level in each.levels]
        columns = [column for part in (each.summary, each.chances) if part is not None for column in part.T]
        for name, column in zip(names, columns, strict=True):
            while name in table:
                name += "_"
            table[name] = column
    return table


def as_cell(text: str) -> str:
    """With an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _cells(values: Array, is_own: bool) -> list[str]:
    if values.dtype.kind != "f":
        return [as_cell(str(value)) for value in values.tolist()]
    texts = (repr(x).removesuffix(".0") if is_own else f"{x:.10g}" for x in values.tolist())
    return ["" if text == "nan" else "'-inf" if text == "-inf" else text for text in texts]


def write_predictions(tree: "DataTree", path: Path, is_result: bool = True) -> None:
    table, own = prediction_table(tree), new_columns(tree).keys()
    with replacing(path, is_result) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_cell, table))
        for start in range(0, len(next(iter(table.values()))), LINES_AT_ONCE):
            part = (
                _cells(values[start : start + LINES_AT_ONCE], name in own) for name, values in table.items()
            )
            writer.writerows(zip(*part, strict=True))


def holds_predictions(path: Path) -> bool:
    """Whether a CSV file has the heading of a table of predictions."""
    with path.open("rb") as file:
        return re.search(rb'_median"?,.*_q95|(^|,)"?P\(.*=', file.readline(2**20)) is not None
