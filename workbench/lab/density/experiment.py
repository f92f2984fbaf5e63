"""`kind: density`: from its keys to estimates, and from those to what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.choices import labelled
from workbench.data.columns import Dataset
from workbench.errors import InputError, Key
from workbench.lab.columns import complete_columns, expression_of, read_data_for
from workbench.lab.density.estimate import Smooth
from workbench.lab.density.kernels import KERNELS
from workbench.lab.density.options import Config, KernelChoice
from workbench.lab.density.selection import Sample
from workbench.lab.outcome import Entry, Outcome
from workbench.lab.study import Inputs
from workbench.language.cells import listing, show
from workbench.language.folding import Array
from workbench.language.syntax import Statement
from workbench.samplers.pace import Progress

__all__ = ["Config", "prepare"]

FEWEST_ROWS = 5
SHOWN_ROWS = 2000
LARGEST = 1e100  # of a range, a bandwidth or their inverses, so that the squares of densities are finite


@dataclass(frozen=True)
class Job:
    """One kernel. `bandwidth` is (axes,), and `candidates` (count, axes)."""

    label: str
    kernel: str
    criterion: str
    bandwidth: Array | None
    candidates: Array | None

    def run(self, sample: Sample) -> Smooth:
        if self.bandwidth is not None:
            return Smooth(sample, self.kernel, self.bandwidth)
        chosen = sample.select(KERNELS[self.kernel], self.criterion, self.candidates)
        return Smooth(sample, self.kernel, chosen.curve.best, chosen.curve, chosen.problems, chosen.notes)


@dataclass(frozen=True)
class DensityStudy:
    sample: Sample
    response: str | None
    jobs: Sequence[Job]
    at: Array | None
    notices: Sequence[str]

    @property
    def columns(self) -> dict[str, Any]:
        response = {} if self.response is None else {self.response: self.sample.response}
        return dict(zip(self.sample.names, self.sample.rows, strict=True)) | response

    def describe(self) -> list[str]:
        names, count = listing(self.sample.names), self.sample.rows.shape[1]
        what = f"Regression of `{self.response}` on" if self.response else "Density of"
        kernels = [
            f"{job.label}: {job.kernel} kernel, bandwidth "
            + (
                "as given"
                if job.bandwidth is not None
                else f"by leave-one-out {job.criterion.replace('_', ' ')}"
            )
            for job in self.jobs
        ]
        return [
            f"{what} {names}, from {count:,} rows",
            *kernels,
            *(f"Notice: {each}" for each in self.notices),
        ]

    def run(self, cores: int, progress: Progress) -> Outcome:
        sample, count = self.sample, self.sample.rows.shape[1]
        runs: list[Entry] = []
        shown = np.unique(np.linspace(0, count - 1, SHOWN_ROWS).astype(int))
        arrays = {"rows": sample.rows[:, shown]}
        if sample.response is not None:
            arrays["response"] = sample.response[shown]
        elif len(sample.rows) == 1:
            arrays |= _histogram(sample)
        for job in self.jobs:
            progress(len(runs), len(self.jobs))
            smooth = job.run(sample)
            runs.append(Entry(job.label, self._figures(job, smooth), smooth.problems, smooth.notes))
            own = {f"grid{axis}": points for axis, points in enumerate(smooth.grid)} | {
                "values": smooth.values
            }
            if smooth.curve is not None:
                own |= {"bandwidths": smooth.curve.bandwidths, "scores": smooth.curve.scores}
            arrays |= {f"{job.label}/{name}": values for name, values in own.items()}
        entries: dict[str, Any] = {"variables": sample.names, "rows": count, "notices": self.notices}
        entries |= {} if self.response is None else {"response": self.response}
        return Outcome(tuple(runs), entries | ({} if self.at is None else {"at": self.at}), arrays)

    def _figures(self, job: Job, smooth: Smooth) -> dict[str, Any]:
        figures: dict[str, Any] = {"kernel": job.kernel, "bandwidth": smooth.bandwidth}
        if smooth.curve is not None:
            figures |= {"criterion": job.criterion, "score": float(smooth.curve.scores.min())}
        return figures if self.at is None else figures | {"values": smooth(*self.at.T).tolist()}


def _histogram(sample: Sample) -> dict[str, Array]:
    """Between the outermost 0.5% of rows. Each bar holds a whole number of steps of rounding."""
    (column,), (ties,) = sample.rows, sample.ties
    low, high = np.quantile(column, (0.005, 0.995), method="nearest")
    low, high = (low, high) if low < high else (column[0], column[-1])
    width = (high - low) / min(2 * len(column) ** (1 / 3) + 8, 80)
    width = max(round(width / ties.step), 1) * ties.step if ties.step else width
    edges = low - ties.step / 2 + width * np.arange((high - low + ties.step / 2) // width + 2)
    return {"edges": edges, "heights": np.histogram(column, edges)[0] / (len(column) * width)}


def prepare(config: Config, inputs: Inputs) -> DensityStudy:
    if inputs.data is None:
        raise InputError("`data` is missing.", key=("data",))
    answers = [] if config.response is None else [inputs.source(("response",), config.response)]
    sources = [inputs.source(("variables", i), text) for i, text in enumerate(config.variables or ())]
    dataset = read_data_for(inputs.data, [*sources, *answers], takes_rest=not sources)
    response = [expression_of(source, dataset) for source in answers]
    sources = sources or [inputs.source(("variables",), _only_column(dataset, response))]
    variables = [expression_of(source, dataset) for source in sources]
    columns, left_out = complete_columns([*variables, *response], dataset)
    for each, column in zip((*variables, *response), columns, strict=True):
        _check_column(each, column)
    names, rows = [each.name for each in variables], np.array(columns[: len(variables)])
    sample = Sample(names, rows, columns[-1] if response else None)
    jobs = [
        _job(choice, config, names) for choice in labelled(config.kernels, KernelChoice.parse, ("kernels",))
    ]
    if not jobs:
        raise InputError("`kernels` is empty. Name one, or leave the key out.", key=("kernels",))
    at = None if config.at is None else _for_each_axis(config.at, names, ("at",))
    notices = [*dataset.notices, *left_out]
    return DensityStudy(sample, response[0].name if response else None, jobs, at, notices)


def _only_column(dataset: Dataset, response: Sequence[Statement]) -> str:
    names = [name for name in dataset.columns if not any(name in each.uses for each in response)]
    if len(names) != 1:
        known = f" The data has {listing(dataset.columns)}." if dataset.columns else ""
        raise InputError(f"`variables` is missing: name one column, or two.{known}", key=("variables",))
    return names[0]


def _check_column(expression: Statement, column: Array) -> None:
    name, place = expression.name, expression.place
    if len(column) < FEWEST_ROWS:
        raise InputError(
            f"`{name}` has {len(column)} complete rows, and at least {FEWEST_ROWS} are needed.", place
        )
    spread = float(column.max()) - float(column.min())
    if spread <= 4 * np.spacing(np.abs(column).max()):
        raise InputError(
            f"`{name}` is {show(column[0].item())} in every row, so there is nothing to smooth.", place
        )
    if not 1 / LARGEST < spread < LARGEST:
        raise InputError(f"`{name}` has a range of {spread:.3g}. Change its units, or take its log.", place)


def _job(choice: KernelChoice, config: Config, names: Sequence[str]) -> Job:
    own = choice.options
    settings, key = (own, choice.key) if own.bandwidth or own.candidates else (config, ())
    criterion = own.criterion or config.criterion or "least_squares"
    if settings.bandwidth and settings.candidates:
        raise InputError(
            "Give `bandwidth` or `candidates` to choose it from, not both.", key=(*key, "candidates")
        )
    if config.response is not None and criterion == "likelihood":
        place = (*choice.key, "criterion") if own.criterion else ("criterion",)
        raise InputError("A regression has no likelihood: its `criterion` is `least_squares`.", key=place)

    def bandwidths(listed: list[list[float]], name: str) -> Array:
        each = [widths * len(names) if len(widths) == 1 else widths for widths in listed]
        values = _for_each_axis(each, names, (*key, name))
        if values.min() < 1 / LARGEST or values.max() > LARGEST:
            raise InputError(f"`{name}` must lie between {1 / LARGEST:g} and {LARGEST:g}.", key=(*key, name))
        return values

    return Job(
        choice.label,
        choice.name,
        criterion,
        bandwidths([settings.bandwidth], "bandwidth")[0] if settings.bandwidth else None,
        bandwidths(settings.candidates, "candidates") if settings.candidates else None,
    )


def _for_each_axis(listed: list[list[float]], names: Sequence[str], key: Key) -> Array:
    if any(len(entry) != len(names) for entry in listed):
        form = "one number, as there is one variable" if len(names) == 1 else f"a pair, for {listing(names)}"
        hint = " To choose among several, list them as `candidates`." * (key[-1] == "bandwidth")
        subject = "`bandwidth`" if key[-1] == "bandwidth" else f"Each entry of `{key[-1]}`"
        raise InputError(f"{subject} must be {form}.{hint}", key=key)
    return np.array(listed, np.float64).reshape(-1, len(names))
