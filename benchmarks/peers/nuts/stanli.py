"""stanli in fast mode, with Stan's default warm-up."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import stanli

from benchmarks.checks import Draws
from benchmarks.problems import PROGRAMS
from benchmarks.shortlist import EVERY_VARIANT, Shortlist
from benchmarks.timing import timed
from benchmarks.trials import Output, Problem, Request, Variant

METRICS = ("diag_e", "dense_e")


def variants(problem: Problem, shortlist: Shortlist = EVERY_VARIANT) -> Iterator[Variant]:
    forms = sorted(file.stem for file in (PROGRAMS / problem.name).glob("*.stan"))
    for form, metrics in shortlist.select("stanli", forms, METRICS):
        file = PROGRAMS / problem.name / f"{form}.stan"
        options = {"data": problem.data, "include_paths": [str(PROGRAMS)], "fast_math": True}
        model, seconds = timed(partial(stanli.Model, stan_file=str(file), **options))
        for metric in metrics:
            yield Variant("stanli", form, metric, partial(_sample, problem, model, metric), _read, seconds)


def _sample(problem: Problem, model: Any, metric: str, request: Request) -> tuple[Any, Request]:
    fit = model.sample(
        chains=request.chains,
        parallel_chains=1,
        samples=request.draws,
        seed=request.seed,
        metric=metric,
        refresh=0,
        save_warmup=request.count,
        **({"warmup": 10, "max_depth": 3} if request.rehearsal else {"warmup": problem.warmup or 1000}),
    )
    return fit, request


def _read(result: tuple[Any, Request]) -> Output:
    fit, request = result
    kept = slice(-request.draws, None)
    # A name that is a keyword of Stan's ends in an underscore.
    draws: Draws = {name.removesuffix("_"): fit.draws(name)[:, kept] for name in fit.variables}
    evaluations = int(fit["n_leapfrog__"].sum()) if request.count else None
    return Output(draws, evaluations, int(fit["divergent__"].reshape(request.chains, -1)[:, kept].sum()))
