"""nutpie on PyMC models compiled by Numba, with its default warm-up."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import nutpie
import pymc as pm

from benchmarks.trials import CHAINS, Output, Problem, Request, Variant, timed

ORDER = 2
METRICS = ("low_rank", "diag")

# Said of a run that is stopped before it has any draws.
warnings.filterwarnings("ignore", "Found chain dimension to be longer than draw dimension")


def variants(problem: Problem) -> Iterator[Variant]:
    for form in _forms(problem):
        compiled, seconds = timed(partial(compile_form, problem, form))
        for metric in METRICS:
            yield Variant("nutpie", form, metric, partial(_sample, compiled, metric), _read, seconds)


def compile_form(problem: Problem, form: str) -> Any:
    with pm.Model(check_bounds=False) as model:
        _forms(problem)[form](problem.data)
    return nutpie.compile_pymc_model(model, backend="numba", freeze_model=True, var_names=problem.stored)


def _forms(problem: Problem) -> dict[str, Callable[[dict[str, Any]], None]]:
    return dict(import_module(f"benchmarks.programs.{problem.name}.pymc_forms").FORMS)


def _sample(compiled: Any, metric: str, request: Request) -> Any:
    tree = nutpie.sample(
        compiled,
        chains=CHAINS,
        cores=1,
        draws=request.draws,
        seed=request.seed,
        adaptation=metric,
        progress_bar=False,
        save_warmup=request.count,
        **({"tune": 10, "maxdepth": 3} if request.rehearsal else {}),
    )
    # nutpie swallows Ctrl-C and returns what it has, with NaN for the draws that it never made.
    steps = tree["sample_stats"]["step_size"].values
    if steps.shape != (CHAINS, request.draws) or not (steps[:, -1] > 0).all():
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
