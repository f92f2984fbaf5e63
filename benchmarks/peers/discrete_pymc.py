"""PyMC sampling discrete latents, with the step methods that it assigns."""

from importlib import import_module

import pymc as pm
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers

from benchmarks.peers import pymc_steps
from benchmarks.trials import Problem, Variant


def variant(problem: Problem) -> Variant:
    with pm.Model(check_bounds=False) as model:
        import_module(f"benchmarks.programs.{problem.name}.discrete").fill(problem.data)
        steps = instantiate_steppers(model, *assign_step_methods(model))
    return pymc_steps.variant(problem, model, steps, " and ".join(type(step).__name__ for step in steps))
