"""`wb.resample`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from workbench import limits
from workbench.display import Displayed
from workbench.errors import did_you_mean
from workbench.lab.outcome import Entry, Outcome
from workbench.lab.resample.experiment import Config, prepare
from workbench.lab.study import Inputs
from workbench.samplers.pace import no_progress
from workbench.schema import chosen_seed


def shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value[:8]))}{', ...' * (len(value) > 8)}]"
    if isinstance(value, dict):
        return ", ".join(f"{name}: {shown(item)}" for name, item in value.items())
    return f"{value:.6g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, repr=False)
class Analysed(Displayed):
    """One analysis. Its figures and arrays are attributes, such as `p_value` and `distribution`."""

    label: str
    status: str
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    figures: Mapping[str, Any]
    arrays: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name] if name in self.arrays else self.figures[name]

    def __getattr__(self, name: str) -> Any:
        known = [*vars(self).get("figures", ()), *vars(self).get("arrays", ())]
        if name not in known:
            raise AttributeError(f"This analysis has no `{name}`.{did_you_mean(name, known)}")
        return self[name]

    def __repr__(self) -> str:
        lines = [f"{name:<20}{shown(value)}" for name, value in self.figures.items()]
        return "\n  ".join([f"{self.label}: {self.status}", *lines, *self.problems, *self.notes])


@dataclass(frozen=True, repr=False)
class Resampled(Displayed):
    """`result["label"]` or `result[0]` is an analysis."""

    seed: int
    outcome: Outcome

    @property
    def runs(self) -> tuple[Entry, ...]:
        return self.outcome.runs

    @property
    def notices(self) -> list[str]:
        """On how the data was read."""
        return list(self.outcome.entries["notices"])

    @property
    def rejected(self) -> dict[str, list[str]]:
        """For `bonferroni` and `holm`, the labels of the tests that it rejects."""
        return dict(self.outcome.entries["rejected"])

    def __getitem__(self, which: str | int) -> Analysed:
        run = self.outcome[which] if isinstance(which, str) else self.runs[which]
        named = ((name.rpartition("."), array) for name, array in self.outcome.arrays.items())
        arrays = {name: array for (label, _, name), array in named if label == run.label}
        return Analysed(run.label, run.status, run.problems, run.notes, run.figures, arrays)

    def __iter__(self) -> Iterator[Analysed]:
        return map(self.__getitem__, range(len(self.runs)))

    def __repr__(self) -> str:
        return "\n".join([*self.notices, *map(repr, self), f"seed: {self.seed}"])


def _is_bare_column(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Number | np.bool_ | None)
    return getattr(data, "ndim", None) == 1


def _named(data: Any) -> Any:
    if isinstance(data, list | tuple) and len(data) == 2 and all(map(_is_bare_column, data)):
        return dict(zip("xy", data, strict=True))
    return {"x": data} if _is_bare_column(data) else data


@limits.within_means()
def resample(data: Any = None, analyses: Any = "bootstrap", **settings: Any) -> Resampled:
    """Run the analyses of `kind: resample`, spelled as in YAML. Nothing is written.

    `data` is a mapping, a DataFrame, a path or a list of these, or one or two bare columns, which are named
    `x` and `y`. The other keywords are `seed`, `resamples`, `level` and `alpha`.
    """
    config = Config.parse({"analyses": analyses, **settings})
    inputs = Inputs(chosen_seed(config.seed), _named(data))
    outcome = prepare(config, inputs).run(1, no_progress)
    outcome.warn()
    return Resampled(inputs.seed, outcome)
