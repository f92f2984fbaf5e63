"""`wb.monte_carlo`, and the result that it gives."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import isnan, prod
from pathlib import Path
from typing import Any

import numpy as np

from workbench import limits
from workbench.display import Displayed
from workbench.errors import did_you_mean
from workbench.lab.monte_carlo.experiment import Config, MonteCarlo, prepare
from workbench.lab.outcome import Entry, Outcome
from workbench.lab.study import Inputs
from workbench.language.folding import Array, Shape
from workbench.language.traversal import walk
from workbench.library import is_model_text
from workbench.samplers.pace import no_progress
from workbench.schema import chosen_seed, usable_cores

MOST_PRINTED = 20
MOST_KEPT = 100_000  # elements in an array of a model that is remembered
_OF_ONE_CALL = ("seed", "draws", "error", "relative_error", "max_draws")


@dataclass(frozen=True)
class Estimate:
    """One expression by one method. Numbers are arrays if it is one. `se` is NaN unless `verdict` is `ok`."""

    mean: float | Array
    se: float | Array
    interval_68: tuple[float, float] | Array
    interval_95: tuple[float, float] | Array
    verdict: str | Array
    draws: int


@dataclass(frozen=True, repr=False)
class Expectations(Displayed):
    """`mean`, `se`, the intervals, `verdict` and `draws` are those of the first expression and method.

    `result["sobol"]` is a method's figures, as in `summary.json`.
    """

    seed: int
    shapes: Mapping[str, Shape]
    outcome: Outcome = field(compare=False)

    def estimate(self, expression: str | None = None, method: str | None = None) -> Estimate:
        """By default, the first of each."""
        run = self.runs[0] if method is None else self.outcome[method]
        start = 0
        for name, shape in self.shapes.items():
            size = prod(shape)
            if expression is None or " ".join(expression.split()) in (name, " ".join(name.split())):
                rows = list(run.figures["estimates"].values())[start : start + size]
                keys = ("mean", "se", "interval_68", "interval_95", "verdict")
                mean, se, narrow, wide, verdict = (_shaped([row[key] for row in rows], shape) for key in keys)
                return Estimate(mean, se, narrow, wide, verdict, run.figures["draws"])
            start += size
        raise KeyError(
            f"`{expression}` is not one of the expressions.{did_you_mean(str(expression), self.shapes)}"
        )

    @property
    def mean(self) -> float | Array:
        return self.estimate().mean

    @property
    def se(self) -> float | Array:
        return self.estimate().se

    @property
    def interval_68(self) -> tuple[float, float] | Array:
        return self.estimate().interval_68

    @property
    def interval_95(self) -> tuple[float, float] | Array:
        return self.estimate().interval_95

    @property
    def verdict(self) -> str | Array:
        return self.estimate().verdict

    @property
    def draws(self) -> int:
        return self.estimate().draws

    @property
    def runs(self) -> tuple[Entry, ...]:
        return self.outcome.runs

    def __getitem__(self, label: str) -> Mapping[str, Any]:
        return self.outcome[label].figures

    def __repr__(self) -> str:
        lines = []
        for run in self.runs:
            rows = run.figures["estimates"]
            lines.append(f"{run.label}, {run.figures['draws']:,} draws")
            lines += [f"  {name}: {_spelled(row)}" for name, row in list(rows.items())[:MOST_PRINTED]]
            lines += [f"  and {len(rows) - MOST_PRINTED:,} more"] * (len(rows) > MOST_PRINTED)
            lines += [f"  {remark}" for remark in (*run.problems, *run.notes)]
        return "\n".join([*lines, *self.outcome.entries.get("notices", ()), f"seed {self.seed}"])


def _shaped(cells: list[Any], shape: Shape) -> Any:
    """An interval's two ends lie along the first axis."""
    if not shape:
        return tuple(cells[0]) if isinstance(cells[0], list) else cells[0]
    array = np.array(cells).T
    return array.reshape(*array.shape[:-1], *shape)


def _spelled(row: Mapping[str, Any]) -> str:
    mean, error = row["mean"], row["se"]
    if isnan(error):
        return f"{mean:.6g} ({row['verdict']})"
    digits = int(np.log10(abs(mean) / error)) + 3 if abs(mean) > error > 0 else 2 if error else 15
    return f"{mean:.{digits}g} +/- {error:.2g}"


@lru_cache(maxsize=32)
def _remembered(settings: str) -> tuple[MonteCarlo, bool]:
    """With whether it is too large to keep."""
    study = prepare(Config.parse(dict(json.loads(settings))), Inputs(0))
    graph = study.question.graph
    nodes = [*(node for term in graph.terms for node in term.nodes), *(v.node for v in graph.named.values())]
    return study, any(node.size > MOST_KEPT for node in walk(nodes))


def _study(config: Config, data: Any) -> MonteCarlo:
    """Reading a model costs more than 100,000 draws, so one that needs no file or data is remembered."""
    seed = chosen_seed(config.seed)
    keys = {key: getattr(config, key) for key in config.model_fields_set if key not in _OF_ONE_CALL}
    if data is not None or not isinstance(config.model, str) or not is_model_text(config.model):
        return prepare(config, Inputs(seed, data))
    try:
        settings = json.dumps(sorted(keys.items()))
    except (TypeError, ValueError):
        return prepare(config, Inputs(seed))
    study, is_large = _remembered(settings)
    if is_large:
        _remembered.cache_clear()
    return replace(study, seed=seed, goal=config.goal())


@limits.within_means()
def monte_carlo(
    model: str | Path, expect: Any = None, data: Any = None, *, cores: int | None = None, **keys: Any
) -> Expectations:
    """Estimates the expectation of each expression in `expect` under `model`.

    The keywords are the keys of a `monte_carlo` config. Any problem gives a `SuspectRunWarning`.
    """
    config = Config.parse({"model": model, "expect": expect, **keys})
    workers, study = usable_cores(cores), _study(config, data)
    outcome = study.run(workers, no_progress)
    outcome.warn()
    return Expectations(
        study.seed, {name: v.shape for name, v in study.question.expressions.items()}, outcome
    )
