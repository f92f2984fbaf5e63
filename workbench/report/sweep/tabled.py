"""A sweep's table, with each measure arranged over the swept keys and the seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from workbench.language.folding import Array
from workbench.report.sweep.factors import Factor, factors_of
from workbench.report.sweep.measures import ESTIMATES, SCORES, Measure
from workbench.report.sweep.wishes import LABEL, Wishes

type Rows = NDArray[np.bool_]


def mean_of_known(values: Array) -> Array:
    """Over the last axis. NaN where nothing is known."""
    with np.errstate(all="ignore"):
        return np.asarray(np.nansum(values, -1) / np.isfinite(values).sum(-1))


def error_of_mean(values: Array) -> Array:
    """Over the last axis. NaN where fewer than two are known."""
    with np.errstate(all="ignore"):
        squares = mean_of_known((values - mean_of_known(values)[..., None]) ** 2)
        return np.asarray(np.sqrt(squares / (np.isfinite(values).sum(-1) - 1)))


@dataclass(frozen=True, eq=False)
class Grid:
    """One measure of one variable. `values` have an axis for each of the `factors`, and last the seeds.

    The other arrays are without that. A cell is `suspect` if a run in it is, and `lacking` if one gave no
    value. `beside` has the means of related columns. Along `rivals`, the values are of the same task.
    """

    measure: Measure
    variable: str
    factors: tuple[Factor, ...]
    values: Array
    suspect: Rows
    lacking: Rows
    rivals: tuple[Factor, ...]
    beside: Mapping[str, Array] = field(default_factory=dict)

    @cached_property
    def means(self) -> Array:
        return mean_of_known(self.values)

    @cached_property
    def errors(self) -> Array:
        return error_of_mean(self.values) if self.seeds > 1 else self.beside.get("error", self.means * np.nan)

    @property
    def seeds(self) -> int:
        return int(self.values.shape[-1])

    @property
    def is_relative(self) -> bool:
        """Whether the values are differences from the best on the same data."""
        return self.measure.topic == SCORES and bool(self.rivals)

    @property
    def name(self) -> str:
        if not self.variable:
            return self.measure.title
        title, word, rest = self.measure.title.partition(" from ")
        return f"{title} of `{self.variable}`{word}{rest}"

    @property
    def title(self) -> str:
        if self.measure.name == "mean" and self.variable:
            return self.variable
        return self.name.replace("`", "") + ", less the best" * self.is_relative


class Tabled:
    """`keys` are the factors but for the `seeds`, of which the first gives the error bars."""

    def __init__(self, table: pandas.DataFrame, summary: Mapping[str, Any]) -> None:
        self.kind, self.wishes = str(summary["of"]), Wishes.parse(summary.get("plot") or {})
        self.table = table
        self.labels, self.variables = (self.text(name) for name in (LABEL, "variable"))
        self.combinations = pandas.factorize(table["folder"])[0]
        swept = factors_of(table, summary["keys"])
        self.swept = {key for factor in swept for key in factor.keys}
        varied = [factor for factor in swept if len(factor) > 1] or swept[:1]
        asked = {self.wishes.x, self.wishes.lines}
        # Runs on one simulated data set are not independent, so the data's seed comes first.
        self.seeds = sorted(
            (factor for factor in varied if factor.is_seed and not asked & {*factor.keys}),
            key=lambda factor: "simulate.seed" not in factor.keys,
        )
        if len(self.seeds) == len(varied) and not self._has_rival_labels(self.labels != ""):
            del self.seeds[:1]
        self.keys = [factor for factor in varied if factor not in self.seeds]
        self.statuses = self.text("status")
        self._columns: dict[str, Array] = {}

    def text(self, name: str) -> NDArray[Any]:
        if name not in self.table:
            return np.full(len(self.table), "", object)
        return self.table[name].fillna("").astype(str).to_numpy(object)

    def column(self, name: str) -> Array:
        """As numbers, with NaN for all that is not a finite one."""
        if name not in self._columns:
            values = self._derived(name)
            self._columns[name] = np.where(np.isfinite(values), values, np.nan)
        return self._columns[name]

    def _stored(self, name: str) -> Array:
        name = f"run.{name}" if name in self.swept else name
        if name not in self.table:
            return np.full(len(self.table), np.nan)
        return np.asarray(pandas.to_numeric(self.table[name], errors="coerce"), float)

    def _first_known(self, *names: str) -> Array:
        found = np.full(len(self.table), np.nan)
        for name in names:
            found = np.where(np.isnan(found), self._stored(name), found)
        return found

    def _derived(self, name: str) -> Array:
        match name:
            case "mean":
                return self._first_known("mean", "estimate")
            case "error":
                return np.abs(self.column("mean") - self.column("truth"))
            case "mle_gap":
                found = np.where(
                    np.isin(self.text("sampler"), ("mle", "em")), self._stored("estimate"), np.nan
                )
                mle = pandas.Series(found).groupby([self.combinations, self.variables]).transform("first")
                # Monte Carlo error would hide a small gap.
                return np.abs(self._first_known("exact_mean", "mean") - mle.to_numpy())
        return self._stored(name)

    def has(self, name: str) -> Rows:
        return np.isfinite(self.column(name))

    def is_by_variable(self, measure: Measure) -> bool:
        """Whether the rows of one run differ in it."""
        runs = pandas.Series(self.column(measure.name)).groupby([self.combinations, self.labels])
        is_own = measure.name in ("mean", "median", "sd", "error", "mle_gap")
        return is_own or bool((runs.min() < runs.max()).any())

    def _has_rival_labels(self, rows: Rows) -> bool:
        return bool((pandas.Series(self.labels[rows]).groupby(self.combinations[rows]).nunique() > 1).any())

    def grids(self, wanted: Sequence[tuple[Measure, str]]) -> list[Grid]:
        """Those of these measures and variables that have values, all over the same factors."""
        chosen = [
            (measure, variable, rows)
            for measure, variable in wanted
            if (rows := self.has(measure.name) & ((self.variables == variable) | (not variable))).any()
        ]
        if not chosen:
            return []
        names = pandas.unique(self.labels[np.any([rows for *_, rows in chosen], axis=0)])
        if any(self._has_rival_labels(rows) for *_, rows in chosen):
            labels = Factor((LABEL,), tuple(names), pandas.Index(names).get_indexer(self.labels))
        else:
            labels = Factor((LABEL,), (", ".join(names[:3]),), np.zeros(len(self.table), np.intp))
        return [self._grid(*each, (*self.keys, labels)) for each in chosen]

    def _grid(self, measure: Measure, variable: str, rows: Rows, factors: tuple[Factor, ...]) -> Grid:
        axes = (*factors, *self.seeds)
        shape = (*map(len, factors), len(self.seeds[0]) if self.seeds else 1, -1)

        def spread(column: Any, own: Rows = rows) -> Array:
            found = np.full([*map(len, axes)], np.nan)
            found[tuple(axis.places[own] for axis in axes)] = column[own]
            return found.reshape(shape)

        def anywhere(own: Rows) -> Rows:
            return np.isfinite(spread(np.zeros(len(own)), own))

        values, unsound = spread(self.column(measure.name)), self.statuses != "ok"
        is_known = np.isfinite(values)
        is_lost = np.isin(self.statuses, ("failed", "partial"))
        lost = anywhere(is_lost & (factors[-1].places >= 0) & (self.labels != ""))
        lost |= anywhere(is_lost & (self.labels == "")).any(len(factors) - 1, keepdims=True)
        lacking = (~is_known & (lost | is_known.any((-2, -1), keepdims=True))).any((-2, -1))
        rivals = [factor for factor in factors if len(factor) > 1 and not factor.is_seed]
        if measure.topic == SCORES:
            data = spread(pandas.factorize(self.text("outcomes_hash"))[0])
            rivals = [f for f in rivals if f in self.keys and _is_level(data, factors.index(f))]
            if rivals:
                along = tuple(map(factors.index, rivals))
                values = values - measure.better * np.fmax.reduce(
                    measure.better * values, along, keepdims=True
                )
        elif any(factor.is_of_sampling for factor in rivals):
            rivals = [factor for factor in rivals if factor.is_of_sampling]
            if any(factor.keys[0].startswith("samplers.") for factor in rivals):
                rivals = [factor for factor in rivals if factor in self.keys]
        related = {"error": self._first_known(*measure.errors)}
        if measure.topic == ESTIMATES:
            related |= {name: self.column(name) for name in ("q5", "q95", "truth", "exact_mean")}
        return Grid(
            measure,
            variable,
            factors,
            mean_of_known(values),
            anywhere(rows & unsound).any((-2, -1)),
            lacking,
            tuple(rivals),
            {name: mean_of_known(mean_of_known(spread(column))) for name, column in related.items()},
        )


def _is_level(values: Array, axis: int) -> bool:
    return not (np.fmin.reduce(values, axis) < np.fmax.reduce(values, axis)).any()
