"""Finding the swept keys that made no difference, as when another setting overrules one."""

import re
from math import prod
from typing import Any

from workbench.experiments.sweep.grid import Grid
from workbench.experiments.sweep.journal import Journal
from workbench.experiments.sweep.rows import Rows
from workbench.language.cells import listing

_INCIDENTAL = re.compile("second|cost|resumed_from")
"""The columns in which two runs of one config can differ."""


def idle_notices(grid: Grid, journal: Journal) -> list[str]:
    if not journal.finished or journal.counts()["partial"]:
        return []
    idle = (axis for axis, length in enumerate(grid.shape) if length > 1 and _is_idle(grid, journal, axis))
    return [
        f"Varying {listing([swept.key for swept in grid.keys if swept.axis == axis])} changed no figure in "
        "the table, times aside."
        for axis in idle
    ]


def _is_idle(grid: Grid, journal: Journal, axis: int) -> bool:
    """Whether each combination is like the one before it on this axis."""
    stride = prod(grid.shape[axis + 1 :])
    later = [number for number in range(len(grid)) if number // stride % grid.shape[axis]]
    pairs = zip(journal.rows(later), journal.rows(number - stride for number in later), strict=True)
    return all(_figures(one) == _figures(other) for (_, one), (_, other) in pairs)


def _figures(labelled: list[Rows]) -> list[Any]:
    return [
        (rows.label, rows.status, variable, name, cell)
        for rows in labelled
        for variable, cells in {"": rows.figures, **rows.variables}.items()
        for name, cell in cells.items()
        if not _INCIDENTAL.search(name)
    ]
