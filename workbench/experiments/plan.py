"""All that can be found wrong with an experiment before a draw is made."""

from dataclasses import dataclass

from workbench.errors import InputError, SamplingError
from workbench.experiments.config import Experiment, placing
from workbench.model import Model
from workbench.results.summary import Run, failed
from workbench.samplers.options import Sampler
from workbench.sampling import Job, prepare


@dataclass(frozen=True)
class Plan:
    """The model and, by label, each sampler's job, or its failed run if it could not be prepared."""

    experiment: Experiment
    model: Model
    jobs: dict[str, Job | Run]

    def describe(self) -> list[str]:
        return [*self.model.describe(), *(f"Notice: {notice}" for notice in self.model.notices)]

    def explain(self) -> list[str]:
        """How the model and each sampler will be run."""
        jobs = [
            f"{label}: {job.problems[0] if isinstance(job, Run) else job.description}"
            for label, job in self.jobs.items()
        ]
        return [*self.model.explain(), *jobs]


def make_plan(experiment: Experiment) -> Plan:
    document = experiment.document
    try:
        with placing(document, experiment.source):
            model = Model(
                experiment.source,
                experiment.data or None,
                observed=experiment.observed,
                simulate=experiment.simulate,
                rewrites=experiment.rewrites,
            )
            jobs = {sampler.label: _job(model, sampler, experiment) for sampler in experiment.samplers}
    except MemoryError:
        raise InputError("The model and its data do not fit in memory.", document.place(("model",))) from None
    return Plan(experiment, model, jobs)


def _job(model: Model, sampler: Sampler, experiment: Experiment) -> Job | Run:
    try:
        return prepare(model, sampler, experiment.settings)
    except InputError:
        raise
    except Exception as error:
        return failure(sampler, error)


def failure(sampler: Sampler, error: Exception) -> Run:
    cause = str(error) if isinstance(error, SamplingError) else f"{type(error).__name__}: {error}"
    return failed(sampler.label, sampler.name, cause)
