"""PyMC's Metropolis, with its default tuning."""

from collections.abc import Iterator

import pymc as pm

from benchmarks.peers import pymc_steps
from benchmarks.trials import Problem, Variant


def variants(problem: Problem) -> Iterator[Variant]:
    with pm.Model(check_bounds=False) as model:
        pm.Binomial("heads", problem.data["n"], pm.Beta("p", 2, 2), observed=problem.data["heads"])
        step = pm.Metropolis()
    yield pymc_steps.variant(problem, model, step, "Metropolis")
