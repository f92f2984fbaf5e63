"""PyMC's Metropolis, with its default tuning."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pymc as pm

from benchmarks.trials import CHAINS, DIRECT, Output, Problem, Request, Variant, timed

ORDER = 2


def variants(problem: Problem) -> Iterator[Variant]:
    with pm.Model(check_bounds=False) as model:
        pm.Binomial("heads", problem.data["n"], pm.Beta("p", 2, 2), observed=problem.data["heads"])
        step = pm.Metropolis()
    sample = partial(_sample, model, step)
    rehearsal = Request(seed=0, draws=10, rehearsal=True)
    _, first = timed(partial(sample, rehearsal))
    # `pm.sample` compiles a few functions anew on every call: a call with next to no draws measures that.
    overhead = min(timed(partial(sample, rehearsal))[1] for _ in range(3))
    yield Variant("PyMC", DIRECT, "Metropolis", sample, partial(_read, overhead), first)


def _sample(model: Any, step: Any, request: Request) -> Any:
    tree = pm.sample(
        request.draws,
        model=model,
        step=step,
        chains=CHAINS,
        cores=1,
        random_seed=request.seed,
        quiet=True,
        compute_convergence_checks=False,
        **({"tune": 10} if request.rehearsal else {}),
    )
    if tree["posterior"]["p"].shape != (CHAINS, request.draws):  # PyMC swallows Ctrl-C
        raise KeyboardInterrupt
    return tree


def _read(overhead: float, tree: Any) -> Output:
    p = tree["posterior"]["p"].values
    return Output(
        {"p": p}, p.size + CHAINS * tree["posterior"].attrs["tuning_steps"], compile_seconds=overhead
    )
