"""A PyMC model sampled by given step methods, with compilation timed apart."""

from functools import partial
from typing import Any

import pymc as pm

from benchmarks.timing import timed
from benchmarks.trials import CHAINS, DIRECT, Output, Problem, Request, Variant


def variant(problem: Problem, model: Any, step: Any, setting: str) -> Variant:
    """It tunes for as many steps as it draws, up to PyMC's default of 1,000."""
    sample = partial(_sample, problem, model, step)
    rehearsal = Request(seed=0, draws=10, rehearsal=True)
    _, first = timed(partial(sample, rehearsal))
    # `pm.sample` compiles a few functions anew on every call: a call with next to no draws measures that.
    overhead = min(timed(partial(sample, rehearsal))[1] for _ in range(3))
    return Variant("PyMC", DIRECT, setting, sample, partial(_read, overhead), first)


def _sample(problem: Problem, model: Any, step: Any, request: Request) -> Any:
    tree = pm.sample(
        request.draws,
        tune=min(request.draws, 1000),
        model=model,
        step=step,
        var_names=problem.stored,
        chains=CHAINS,
        cores=1,
        random_seed=request.seed,
        quiet=True,
        compute_convergence_checks=False,
    )
    sizes = tree["posterior"].sizes
    if (sizes["chain"], sizes["draw"]) != (CHAINS, request.draws):  # PyMC swallows Ctrl-C
        raise KeyboardInterrupt
    return tree


def _read(overhead: float, tree: Any) -> Output:
    posterior = tree["posterior"]
    draws = {name: variable.values for name, variable in posterior.data_vars.items()}
    steps = CHAINS * (posterior.sizes["draw"] + posterior.attrs["tuning_steps"])
    return Output(draws, steps, compile_seconds=overhead)
