"""The kind `posterior`: each sampler and each estimate in turn, then the table and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from workbench.errors import SamplingError, WriteError, cause_of, did_you_mean
from workbench.estimators.options import Estimator
from workbench.experiments.config import read_experiment
from workbench.experiments.folder import Folder, hold_folder
from workbench.experiments.opening import Opened
from workbench.experiments.plan import Plan, failure, make_plan
from workbench.experiments.progress import progress_bar, say
from workbench.experiments.reporting import make_report
from workbench.experiments.request import RunRequest
from workbench.experiments.status import ExitStatus
from workbench.experiments.training import save_training
from workbench.report.estimates import print_fits
from workbench.report.selection import best_run
from workbench.report.terminal import print_results
from workbench.results.agreement import compare
from workbench.results.estimates import Fit, failed_fit
from workbench.results.labellings import leading_labellings
from workbench.results.portraits.estimated import save_portraits
from workbench.results.portraits.portray import portray
from workbench.results.predictions import write_predictions
from workbench.results.storage import load, load_fits, save_run, save_summary
from workbench.results.summary import Run, summarise
from workbench.samplers.options import Sampler
from workbench.stored import PREDICTIONS

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True)
class Results:
    """A finished experiment. `results["nuts"]` is a run's DataTree, and `results.estimates["em"]` a fit."""

    directory: Path
    seed: int
    runs: tuple[Run, ...]
    report: Path | None = None
    estimates: Mapping[str, Fit] = field(default_factory=dict)

    @property
    def exit_status(self) -> ExitStatus:
        statuses = {run.status for run in self.runs} | {fit.status for fit in self.estimates.values()}
        if "failed" in statuses or any(run.failed_steps for run in self.runs):
            return ExitStatus.FAILED
        is_fine = statuses == {"ok"} and not compare(self.runs).disagreements
        return ExitStatus.FINE if is_fine else ExitStatus.SUSPECT

    def __getitem__(self, label: str) -> "DataTree":
        runs = {run.label: run for run in self.runs}
        if label not in runs:
            raise KeyError(f"No run has the label `{label}`.{did_you_mean(str(label), runs)}")
        tree = runs[label].tree
        if tree is None:
            raise SamplingError(f"`{label}` failed: {runs[label].problems[0]}")
        return tree

    def _repr_html_(self) -> str:
        from workbench.report.notebook import of_posterior

        remarks = [f"Seed: {self.seed}. The results are in `{self.directory.name}`."]
        return of_posterior(self.runs, list(self.estimates.values()), "summary.json", remarks)


def check(opened: Opened) -> list[str]:
    plan = make_plan(read_experiment(opened))
    return [*plan.describe(), *plan.explain()]


def run(opened: Opened, request: RunRequest) -> Results:
    """A sampler or an estimate that fails gets the status `failed`, and the others go on."""
    plan = make_plan(read_experiment(opened))
    with hold_folder(opened, request.out, request.force, plan.jobs) as folder:
        return _run_in(folder, plan, request)


def _run_in(folder: Folder, plan: Plan, request: RunRequest) -> Results:
    cores, console, experiment, directory = request.cores, request.console, plan.experiment, folder.path
    folder.start(experiment.resolved())
    if experiment.samplers and plan.model.foreign is None:
        save_training(directory, experiment, plan.model)
    say(console, *plan.describe(), f"Seed: {experiment.seed}")

    runs: list[Run] = []
    fits: list[Fit] = []
    try:
        for sampler in experiment.samplers:
            finished = _run_sampler(plan, sampler, runs, directory, cores, console)
            save_summary(directory, experiment.seed, [*runs, finished])
            runs.append(finished)
        has_predictions = _save_predictions(directory, runs)
        for estimator in experiment.estimators:
            fit = _run_estimator(plan, estimator, runs, cores, console)
            save_summary(directory, experiment.seed, runs, [*fits, fit])
            fits.append(fit)
        if all(run.tree is None for run in runs):
            save_portraits(directory, plan.model, fits)
        if any(run.tree is not None for run in runs) or any(fit.values for fit in fits):
            directory = folder.publish()
        print_fits(fits, console)
        print_results(runs, console, fits)
        say(
            console,
            "",
            f"Results: {directory}",
            *[f"Predictions: {directory / PREDICTIONS}"] * has_predictions,
        )
        page = _report(directory, runs, fits, experiment.name, console) if request.report else None
    except KeyboardInterrupt:
        labels = [run.label for run in runs if run.tree is not None] + [
            fit.label for fit in fits if fit.values
        ]
        kept = ", ".join(labels) or "none"
        say(console, f"Runs that finished and are kept in {directory}: {kept}.")
        raise
    return Results(directory, experiment.seed, tuple(runs), page, {fit.label: fit for fit in fits})


def _save_predictions(directory: Path, runs: Sequence[Run]) -> bool:
    """Those of the most trusted run, if there are any."""
    done = [run for run in runs if "predict" in run.findings and "predict" not in run.failed_steps]
    if not done or (tree := best_run(done).tree) is None:
        return False
    write_predictions(tree, directory / PREDICTIONS)
    return True


def rebuild_report(directory: Path, kind: str, console: Console) -> Path:
    runs, fits = load(directory), load_fits(directory)
    print_fits(fits, console)
    print_results(runs, console, fits)
    return _report(directory, runs, fits, directory.resolve().name, console)


def _report(directory: Path, runs: Sequence[Run], fits: Sequence[Fit], title: str, console: Console) -> Path:
    from workbench.report.page import write_report

    return make_report(directory, console, lambda: write_report(directory, runs, title, fits))


def _run_sampler(
    plan: Plan, sampler: Sampler, earlier: Sequence[Run], directory: Path, cores: int | None, console: Console
) -> Run:
    job = plan.jobs[sampler.label]
    if isinstance(job, Run):
        return job
    try:
        with progress_bar(console, f"Running {sampler.label}") as progress:
            tree = job.run(cores, progress, leading_labellings(earlier), directory)
            tree.attrs["data_hash"] = plan.model.data_hash
            finished = summarise(portray(plan.model, tree))
            save_run(directory, finished)
    except WriteError:
        raise
    except Exception as error:
        return failure(sampler, error)
    return finished


def _run_estimator(
    plan: Plan, estimator: Estimator, runs: Sequence[Run], cores: int | None, console: Console
) -> Fit:
    fitting = plan.fittings[estimator.label]
    if isinstance(fitting, Fit):
        return fitting
    try:
        with progress_bar(console, f"Running {estimator.label}"):
            return fitting.run(cores, leading_labellings(runs), plan.experiment.settings.relabel).diagnosed()
    except Exception as error:
        return failed_fit(estimator.label, estimator.name, cause_of(error))
