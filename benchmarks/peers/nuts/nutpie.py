"""nutpie on PyMC models compiled by Numba, with its default warm-up."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import nutpie

from benchmarks.peers import pymc_models
from benchmarks.shortlist import EVERY_VARIANT, Shortlist
from benchmarks.timing import timed
from benchmarks.trials import Output, Problem, Request, Variant

METRICS = ("diag", "low_rank")

# Said of a run that is stopped before it has any draws.
warnings.filterwarnings("ignore", "Found chain dimension to be longer than draw dimension")


def variants(problem: Problem, shortlist: Shortlist = EVERY_VARIANT) -> Iterator[Variant]:
    for form, metrics in shortlist.select("nutpie", pymc_models.forms(problem), METRICS):
        compiled, seconds = timed(partial(compile_form, problem, form))
        for metric in metrics:
            yield Variant("nutpie", form, metric, partial(_sample, problem, compiled, metric), _read, seconds)


def compile_form(problem: Problem, form: str) -> Any:
    model = pymc_models.build(problem, form)
    return nutpie.compile_pymc_model(model, backend="numba", freeze_model=True, var_names=problem.stored)


def _sample(problem: Problem, compiled: Any, metric: str, request: Request) -> Any:
    tree = nutpie.sample(
        compiled,
        chains=request.chains,
        cores=1,
        draws=request.draws,
        seed=request.seed,
        adaptation=metric,
        progress_bar=False,
        save_warmup=request.count,
        **({"tune": 10, "maxdepth": 3} if request.rehearsal else {"tune": problem.warmup}),
    )
    # nutpie swallows Ctrl-C and returns what it has, with NaN for the draws that it never made.
    steps = tree["sample_stats"]["step_size"].values
    if steps.shape != (request.chains, request.draws) or not (steps[:, -1] > 0).all():
        raise KeyboardInterrupt
    return tree


def _read(tree: Any) -> Output:
    draws = {name: variable.values for name, variable in tree["posterior"].data_vars.items()}
    evaluations = None
    if "warmup_sample_stats" in tree:
        evaluations = sum(
            int(tree[group]["n_steps"].sum()) for group in ("warmup_sample_stats", "sample_stats")
        )
    return Output(draws, evaluations, int(tree["sample_stats"]["diverging"].sum()))
