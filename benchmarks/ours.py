"""The workbench, called as a user would call it."""

from functools import partial
from typing import Any

import workbench as wb
from benchmarks.trials import CHAINS, Output, Problem, Request, Variant, timed


def variant(problem: Problem, sampler: str) -> Variant:
    model, seconds = timed(lambda: wb.Model(problem.model, problem.data))
    return Variant("workbench", "", sampler, partial(_sample, problem, model, sampler), _read, seconds)


def load_seconds(problem: Problem, sampler: str) -> float:
    """From the model's text to the moment that sampling can start."""
    loaded = variant(problem, sampler)
    tree = loaded.sample(Request(seed=1, draws=10, rehearsal=True))
    return loaded.load_seconds + float(tree.attrs["prepare_seconds"])


def _sample(problem: Problem, model: Any, sampler: str, request: Request) -> Any:
    return wb.sample(
        model,
        sampler=sampler,
        chains=CHAINS,
        draws=request.draws,
        seed=request.seed,
        keep=list(problem.stored),
        cores=1,
        diagnose=False,
    )


def _read(tree: Any) -> Output:
    draws = {name: variable.values for name, variable in tree["posterior"].data_vars.items()}
    statistics = tree["sample_stats"]
    divergences = int(statistics["diverging"].sum()) if "diverging" in statistics else None
    return Output(draws, int(tree.attrs["evaluations"]), divergences)
