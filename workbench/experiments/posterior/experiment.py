"""From a posterior's config to a folder of results, the table and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from workbench.errors import SamplingError, did_you_mean
from workbench.experiments.configs.opening import Opened
from workbench.experiments.folders.folder import Folder, hold_folder
from workbench.experiments.folders.identity import resumed_identity
from workbench.experiments.posterior.chains import workers_for
from workbench.experiments.posterior.conduct import Conduct
from workbench.experiments.posterior.config import Experiment, read_experiment
from workbench.experiments.posterior.plan import check as check
from workbench.experiments.posterior.plan import make_plan, model_of
from workbench.experiments.posterior.resuming import Stock, identity_of, marks_of
from workbench.experiments.posterior.training import save_training
from workbench.experiments.progress import say
from workbench.experiments.reporting import finish, make_report
from workbench.experiments.request import RunRequest
from workbench.experiments.status import ExitStatus
from workbench.report.fit_tables import print_fits
from workbench.report.terminal import print_results
from workbench.results.agreement import compare
from workbench.results.fits import Fit
from workbench.results.stops import Stop
from workbench.results.storage import load, load_fits
from workbench.results.summary import Run
from workbench.stored import read_summary

if TYPE_CHECKING:
    from xarray import DataTree

GROWING = {"draws": None}
"""What a resumed run may ask more of, with its default."""


@dataclass(frozen=True)
class Results:
    """`results["nuts"]` is a run's DataTree, and `results.estimates["em"]` a fit.

    `stopped` says why the experiment is unfinished, if it is.
    """

    directory: Path
    seed: int
    runs: tuple[Run, ...]
    report: Path | None = None
    estimates: Mapping[str, Fit] = field(default_factory=dict)
    stopped: Stop | None = None

    @property
    def exit_status(self) -> ExitStatus:
        statuses = {run.status for run in self.runs} | {fit.status for fit in self.estimates.values()}
        return ExitStatus.of(
            self.stopped,
            has_failed="failed" in statuses or any(run.failed_steps for run in self.runs),
            is_suspect=statuses != {"ok"} or bool(self.stopped or compare(self.runs).disagreements),
        )

    def __getitem__(self, label: str) -> "DataTree":
        runs = {run.label: run for run in self.runs}
        if label not in runs:
            raise KeyError(f"No run has the label `{label}`.{did_you_mean(str(label), runs)}")
        tree = runs[label].tree
        if tree is None:
            verb = "failed" if runs[label].status == "failed" else "is unfinished"
            raise SamplingError(f"`{label}` {verb}: {runs[label].problems[0]}")
        return tree

    def _repr_html_(self) -> str:
        from workbench.report.notebook import of_posterior

        remarks = [f"Seed: {self.seed}. The results are in `{self.directory.name}`."]
        return of_posterior(self.runs, list(self.estimates.values()), "summary.json", remarks)


def model_marks(opened: Opened) -> list[str]:
    return marks_of(model_of(read_experiment(opened)))


def run(opened: Opened, request: RunRequest) -> Results:
    """After Ctrl-C or at the time limit, the results are those so far."""
    experiment = read_experiment(opened)
    labels = [sampler.label for sampler in experiment.samplers]
    with hold_folder(opened, request.out, request.force, labels, request.resume) as folder:
        if stored := resumed_identity(folder):
            experiment = read_experiment(opened)
        plan = make_plan(experiment)
        stock, identity = Stock(plan, folder.path), identity_of(plan)
        if stored:
            identity.require(stored, folder.directory)
            stock.take_up(stored)
        with workers_for(plan, request) as workers:
            folder.start(experiment.resolved())
            identity.save(folder.path)
            if experiment.samplers and plan.model.foreign is None:
                save_training(folder.path, experiment, plan.model)
            say(request.console, *plan.describe(), f"Seed: {experiment.seed}")
            conduct = Conduct(stock, request, workers)
            conduct.run()
        return _conclude(folder, experiment, conduct, request)


def _conclude(folder: Folder, experiment: Experiment, conduct: Conduct, request: RunRequest) -> Results:
    runs, fits, stop, console = conduct.runs, conduct.fits, conduct.stop, request.console
    has_results = any(run.tree is not None for run in runs) or any(fit.values for fit in fits)
    is_whole = has_results and not stop and not any(run.lacked_room for run in runs)
    directory = folder.publish() if is_whole else folder.path
    if not console.quiet:
        print_fits(fits, console)
        print_results(runs, console, fits)
    tables = [f"{title}: {directory / name}" for title, name in conduct.tables.items()]
    say(console, "", f"Results: {directory}", *tables)
    page, stop = finish(
        folder, request, stop, lambda: _report(directory, runs, fits, experiment.name, console)
    )
    return Results(directory, experiment.seed, tuple(runs), page, {fit.label: fit for fit in fits}, stop)


def stored_results(directory: Path) -> Results:
    with read_summary(directory) as summary:
        seed = int(summary["seed"])
    return Results(
        directory, seed, tuple(load(directory)), None, {fit.label: fit for fit in load_fits(directory)}
    )


def rebuild_report(directory: Path, kind: str, console: Console) -> Path:
    runs, fits = load(directory), load_fits(directory)
    print_fits(fits, console)
    print_results(runs, console, fits)
    return _report(directory, runs, fits, directory.resolve().name, console)


def _report(directory: Path, runs: Sequence[Run], fits: Sequence[Fit], title: str, console: Console) -> Path:
    from workbench.report.page import write_report

    return make_report(directory, console, lambda: write_report(directory, runs, title, fits))
