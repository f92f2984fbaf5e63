"""All that can be found wrong with an experiment before a draw is made."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench import limits
from workbench.errors import InputError, cause_of
from workbench.estimators.options import Estimator
from workbench.experiments.configs.opening import Opened, placing
from workbench.experiments.configs.resolved import plain
from workbench.experiments.posterior.config import Experiment, read_experiment
from workbench.model import Model
from workbench.results.fits import Fit, failed_fit
from workbench.results.summary import Run, failed
from workbench.samplers.options import Sampler
from workbench.sampling.job import Job, prepare
from workbench.workflow.steps import Workflow

if TYPE_CHECKING:
    from workbench.estimators.fitting import Fitting


@dataclass(frozen=True)
class Plan:
    """The model and, by label, each sampler's job and each estimate's, or its failure to be prepared."""

    experiment: Experiment
    model: Model
    workflow: Workflow
    jobs: dict[str, Job | Run]
    fittings: dict[str, "Fitting | Fit"]

    def describe(self) -> list[str]:
        return [*self.model.describe(), *(f"Notice: {notice}" for notice in self.model.notices)]

    def explain(self) -> list[str]:
        """How the model and each sampler and estimate will be run."""
        jobs = [
            f"{label}: {job.problems[0] if isinstance(job, Run) else job.explain()}"
            for label, job in self.jobs.items()
        ]
        fittings = [
            f"{label}: {each.problems[0] if isinstance(each, Fit) else each.description}"
            for label, each in self.fittings.items()
        ]
        steps = [f"{name}: {step.description}" for name, step in self.workflow.steps.items()]
        return [*self.model.explain(), *jobs, *fittings, *steps]


def model_of(experiment: Experiment) -> Model:
    return Model(
        experiment.source,
        experiment.data or None,
        observed=experiment.observed,
        simulate=experiment.simulate,
        rewrites=experiment.rewrites,
        **experiment.density,
    )


def _shared_model(experiment: Experiment) -> Model:
    built: dict[str, Model] = experiment.part.models if experiment.part else {}
    if (key := repr(plain(experiment.simulate))) not in built:
        built.clear()
        built[key] = model_of(experiment)
    return built[key]


def make_plan(experiment: Experiment) -> Plan:
    document = experiment.document
    with limits.within_means(document.place(("model",))), placing(document):
        model = _shared_model(experiment)
        workflow = Workflow(model, experiment.steps)
        jobs = {sampler.label: _job(workflow, sampler, experiment) for sampler in experiment.samplers}
        fittings = {each.label: _fitting(model, each, experiment) for each in experiment.estimators}
    return Plan(experiment, model, workflow, jobs, fittings)


def _job(workflow: Workflow, sampler: Sampler, experiment: Experiment) -> Job | Run:
    try:
        return prepare(workflow.model, sampler, experiment.settings, workflow)
    except InputError:
        raise
    except Exception as error:
        return failure(sampler, error)


def _fitting(model: Model, estimator: Estimator, experiment: Experiment) -> "Fitting | Fit":
    from workbench.estimators.fitting import Fitting

    try:
        return Fitting(model, estimator, experiment.seed)
    except InputError:
        raise
    except Exception as error:
        return failed_fit(estimator.label, estimator.name, cause_of(error))


def failure(sampler: Sampler, error: Exception) -> Run:
    return failed(sampler.label, sampler.name, cause_of(error))


def check(opened: Opened) -> list[str]:
    plan = make_plan(read_experiment(opened))
    return [*plan.model.describe_data(), *plan.describe(), *plan.explain()]
