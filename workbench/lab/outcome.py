"""What an experiment of the lab found, as it is stored and reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from workbench.errors import did_you_mean, warn_of


@dataclass(frozen=True)
class Entry:
    """One method, generator or analysis.

    `figures` is JSON data. A number that does not exist is NaN, which `summary.json` holds as null and which
    a report sees as NaN again, as it does None. Names in `problems` and `notes` stand between backticks.
    `ending` is `failed` or `partial`, for a run that did not finish.
    """

    label: str
    figures: Mapping[str, Any] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    ending: str = ""

    @property
    def status(self) -> str:
        return self.ending or ("suspect" if self.problems else "ok")


@dataclass(frozen=True)
class Outcome:
    """`entries` is JSON data about the whole experiment. `arrays` hold numbers or strings, not objects."""

    runs: tuple[Entry, ...]
    entries: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False, compare=False)

    def __getitem__(self, label: str) -> Entry:
        runs = {run.label: run for run in self.runs}
        if label not in runs:
            raise KeyError(f"No run has the label `{label}`.{did_you_mean(str(label), runs)}")
        return runs[label]

    def warn(self) -> None:
        """Tell the caller of a Python function about any problems."""
        warn_of(dict.fromkeys(problem for run in self.runs for problem in run.problems))
