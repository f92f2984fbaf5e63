"""Predictions as groups of the DataTree: their draws, the new rows, and a summary of each."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.errors import SamplingError
from workbench.language.dimensions import Dimensions
from workbench.language.folding import Array
from workbench.language.labels import Value
from workbench.quiet import ignoring_warnings
from workbench.results.predictions import CONSTANTS, DRAWS, STATISTICS, SUMMARY
from workbench.results.tree_files import slabs
from workbench.workflow.fitted import Fitted
from workbench.workflow.predict.predictor import Block
from workbench.workflow.predict.rows import NewRows
from workbench.workflow.predict.targets import Target

SORTED_AT_ONCE = 2**17  # values, which stay in the processor's cache
FEWEST_SORTED = 8  # cells, or a line of that cache
LONGEST_PAST = 600


class Record:
    """`draws` are the numbers of those that are used, in each chain."""

    def __init__(self, fitted: Fitted, rows: NewRows, targets: Mapping[str, Target], draws: Array) -> None:
        self._groups, self._rows, self._targets = fitted.groups, rows, targets
        for group in (DRAWS, CONSTANTS, SUMMARY):
            fitted.groups.clear(group)
        self._dimensions = Dimensions([*targets, *rows.own])
        self._row = {self._dimensions.unused("row"): np.arange(rows.count)}
        self._axes = {name: self._row | self._cell_axes(name, t.value) for name, t in targets.items()}
        samples = {"chain": np.arange(fitted.chains), "draw": draws}
        self._draws = {
            name: fitted.groups.allocate(DRAWS, name, samples | self._axes[name]) for name in targets
        }
        self._chances = {
            name: np.zeros((*target.value.shape, len(target.levels)))
            for name, target in targets.items()
            if target.levels is not None
        }

    def _cell_axes(self, name: str, value: Value) -> dict[str, Array]:
        return {
            self._dimensions.unused(f"{name}_cell" if labels is None else _plain(labels.name)): (
                np.arange(length) if labels is None else labels.values
            )
            for length, labels in zip(value.shape[1:], value.axes[1:], strict=True)
        }

    def add(self, block: Block, cells: Mapping[str, Array], chain: int, start: int) -> None:
        """Numbered levels are stored as those numbers, and text as its position among the levels."""
        for name, is_own in cells.items():
            draws, levels = block.draws[name], self._targets[name].levels
            if levels is not None:
                self._chances[name][is_own] += block.chances[name][is_own]
            if levels is not None and levels.dtype != object:
                draws = np.append(levels, np.nan)[np.nan_to_num(draws, nan=-1).astype(np.intp)]
            place = (chain, slice(start, start + len(draws)))
            self._draws[name][place] = (
                draws if is_own.all() else np.where(is_own, draws, self._draws[name][place])
            )

    def finish(self, pasts: Mapping[str, Array]) -> dict[str, Any]:
        """The step's figures, which say what is stored under which name. `pasts` are series so far."""
        statistic = {self._dimensions.unused("statistic"): np.array(STATISTICS, object)}
        variables: dict[str, dict[str, Any]] = {}
        for name, target in self._targets.items():
            entry = variables[name] = {"kind": target.kind}
            if name in pasts:
                entry["past"], past = self._dimensions.unused(f"{name}_past"), pasts[name][-LONGEST_PAST:]
                steps = {self._dimensions.unused(f"{name}_step"): np.arange(1 - len(past), 1)}
                self._groups.add(SUMMARY, entry["past"], steps, past.copy())
            levels, axes, chances = target.levels, self._axes[name], None
            if levels is not None:
                with np.errstate(invalid="ignore"):
                    chances = self._chances[name] / self._chances[name].sum(axis=-1, keepdims=True)
                entry |= {
                    "levels": levels.tolist(),
                    "probabilities": self._dimensions.unused(f"{name}_probability"),
                }
                classes = {self._dimensions.unused(f"{name}_class"): levels}
                self._groups.add(SUMMARY, entry["probabilities"], axes | classes, chances)
            if levels is not None and (levels.dtype == object or target.kind == "class"):
                continue
            summary = _summary(self._draws[name])
            if np.isnan(summary).all():
                raise SamplingError(f"`{name}` could not be computed for the new rows in any draw.")
            if levels is not None and chances is not None:
                summary[..., 0] = mean = chances @ levels
                summary[..., 1] = np.sqrt((chances * (levels - mean[..., None]) ** 2).sum(axis=-1))
            self._groups.add(SUMMARY, name, axes | statistic, summary)
        return {"rows": self._rows.count, "variables": variables, "columns": self._add_columns()}

    def _add_columns(self) -> dict[str, str]:
        """For each header, the name under which its column is stored."""
        stored = {}
        for name, column in self._rows.own.items():
            values = column.values
            is_plain = name.isidentifier() and name not in ("chain", "draw")
            stored[name] = name if is_plain else self._dimensions.unused(_plain(name))
            axes = {self._dimensions.unused(f"{stored[name]}_column"): np.arange(n) for n in values.shape[1:]}
            if values.dtype == object:
                values = np.where(values.astype(bool), values, "")
            self._groups.add(CONSTANTS, stored[name], self._row | axes, values)
        return stored


def _plain(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")[:100] or "column"


def _summary(draws: Any) -> Array:
    """Of an array (chain, draw, row, ...), which may be on disk. Draws that failed are left out."""
    summary, count = np.empty((*draws.shape[2:], len(STATISTICS))), draws.shape[0] * draws.shape[1]
    step = max(SORTED_AT_ONCE // count, FEWEST_SORTED)
    for slab in slabs(draws.shape):
        cells = draws[:, :, *slab].reshape(count, -1)
        found = [_statistics(cells[:, start : start + step]) for start in range(0, cells.shape[1], step)]
        summary[slab] = np.concatenate(found).reshape(summary[slab].shape)
    return summary


def _statistics(cells: Array) -> Array:
    """From (draws, cells) to (cells, STATISTICS)."""
    ordered = cells.copy().T.copy()  # read down the whole slab, a cell would miss the cache at every draw
    ordered.sort()
    count = (~np.isnan(ordered)).sum(axis=-1, keepdims=True)
    mean, spread = (np.mean, np.std) if count.min() == len(cells) else (np.nanmean, np.nanstd)
    # Each quantile is one of the draws, so that those of a count are counts.
    ranks = np.maximum(np.ceil(count * np.array([0.05, 0.5, 0.95])).astype(np.intp) - 1, 0)
    with ignoring_warnings(RuntimeWarning):
        moments = mean(ordered, axis=-1), spread(ordered, axis=-1)
    return np.column_stack([*moments, np.take_along_axis(ordered, ranks, -1)])
