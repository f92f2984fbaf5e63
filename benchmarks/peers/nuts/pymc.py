"""PyMC's own NUTS, with its default warm-up.

`pm.sample` compiles functions on every call. So its step method is compiled once and driven from a loop, and
the stored variables are computed after the clock has stopped.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from benchmarks.peers import pymc_models
from benchmarks.shortlist import EVERY_VARIANT, Shortlist
from benchmarks.timing import timed
from benchmarks.trials import Output, Problem, Request, Variant

METRICS = ("adapt_diag", "adapt_full")

warnings.filterwarnings("ignore", "QuadPotentialFullAdapt is an experimental feature")


def variants(problem: Problem, shortlist: Shortlist = EVERY_VARIANT) -> Iterator[Variant]:
    for form, metrics in shortlist.select("PyMC", pymc_models.forms(problem), METRICS):
        model, building = timed(partial(pymc_models.build, problem, form))
        for metric in metrics:
            (centre, step), compiling = timed(partial(_compile, model, metric))
            sample = partial(_sample, problem, centre, step)
            yield Variant("PyMC", form, metric, sample, partial(_read, problem, model), building + compiling)


def _compile(model: Any, metric: str) -> tuple[dict[str, Any], Any]:
    points, step = pm.init_nuts(init=metric, model=model, random_seed=0, quiet=True)
    step.step(points[0])
    return points[0], step


def _sample(problem: Problem, centre: dict[str, Any], step: Any, request: Request) -> Any:
    if request.rehearsal:
        return None
    warmup, history = problem.warmup or 1000, []
    for random in np.random.default_rng(request.seed).spawn(request.chains):
        point = {name: value + random.uniform(-1, 1, value.shape) for name, value in centre.items()}
        step.setup_chain(random, warmup, request.draws)
        step.reset_tuning()
        step.tune, step.iter_count = True, 0
        for iteration in range(warmup + request.draws):
            if iteration == warmup:
                step.stop_tuning()
            point, (statistics,) = step.step(point)
            history.append((point, statistics["tree_size"], statistics["diverging"]))
    return history, request


def _read(problem: Problem, model: Any, result: Any) -> Output:
    history, request = result
    points, steps, diverging = np.array(history, dtype=object).T.reshape(3, request.chains, -1)
    kept = slice(-request.draws, None)
    outputs = pymc_models.stored_values(problem, model)
    stored = model.compile_fn(outputs, inputs=model.value_vars, on_unused_input="ignore")
    columns = zip(*map(stored, points[:, kept].flat), strict=True)
    draws = {
        name: np.reshape(column, (request.chains, request.draws, *np.shape(column[0])))
        for name, column in zip(problem.stored, columns, strict=True)
    }
    return Output(draws, int(steps.sum()), int(diverging[:, kept].sum()))
