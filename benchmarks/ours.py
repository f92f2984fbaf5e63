"""The workbench, called as a user would call it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import workbench as wb
from benchmarks.fits import Fit, Task
from benchmarks.timing import timed
from benchmarks.trials import Output, Problem, Request, Variant
from cython_kernels.tape.tape import Tape


def variant(problem: Problem, sampler: str, cores: int = 1) -> Variant:
    model, seconds = timed(lambda: wb.Model(problem.model, problem.data))
    sample = partial(_sample, problem, model, sampler, cores=cores)
    return Variant("workbench", "", sampler, sample, _read, seconds)


def on_pymc(problem: Problem, form: str, pymc_model: Any) -> Variant:
    """Loading includes a rehearsal, which compiles the function of what is stored."""
    model, seconds = timed(lambda: wb.Model(pymc_model))
    sample = partial(_sample, problem, model, "auto")
    seconds += timed(lambda: sample(Request(seed=0, draws=10, rehearsal=True)))[1]
    return Variant("workbench", form, "auto", sample, _read, seconds)


def load_seconds(problem: Problem, sampler: str) -> float:
    """From the model's text to the moment that sampling can start."""
    loaded = variant(problem, sampler)
    tree = loaded.sample(Request(seed=1, draws=10, rehearsal=True))
    return loaded.load_seconds + float(tree.attrs["prepare_seconds"])


def text_to_draws_seconds(problem: Problem, sampler: str, seed: int) -> float:
    request = Request(seed, problem.draws)
    return timed(lambda: _sample(problem, wb.Model(problem.model, problem.data), sampler, request))[1]


def fit(task: Task, **options: Any) -> Fit:
    model, load_seconds = timed(lambda: wb.Model(task.model, task.data))
    estimate, seconds = timed(lambda: wb.fit(model, method="em", seed=1, cores=1, diagnose=False, **options))
    return Fit(estimate.values, estimate.log_likelihood, estimate.iterations, seconds, load_seconds)


def iterate(task: Task, count: int) -> Fit:
    return fit(task, restarts=1, max_iterations=count, tolerance=0)


def density(task: Task) -> tuple[int, Callable[[Any], Any]]:
    """What `nuts` calls: its dimension, and a function from rows of points to log densities and gradients."""
    posterior = wb.Model(task.model, task.data).posterior
    return posterior.size, Tape(posterior.program).evaluate


def _sample(problem: Problem, model: Any, sampler: str, request: Request, cores: int = 1) -> Any:
    return wb.sample(
        model,
        sampler=sampler,
        chains=request.chains,
        draws=request.draws,
        warmup=request.draws if request.rehearsal else problem.warmup,
        seed=request.seed,
        keep=list(problem.stored),
        cores=cores,
        diagnose=False,
    )


def _read(tree: Any) -> Output:
    draws = {name: variable.values for name, variable in tree["posterior"].data_vars.items()}
    statistics = tree.get("sample_stats", ())  # exact draws have none
    divergences = int(statistics["diverging"].sum()) if "diverging" in statistics else None
    return Output(draws, int(tree.attrs.get("evaluations", 0)), divergences)
