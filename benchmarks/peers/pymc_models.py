"""A posterior's forms as PyMC models, which nutpie, NumPyro and PyMC all sample."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import pymc as pm

from benchmarks.trials import Problem


def forms(problem: Problem) -> dict[str, Callable[[dict[str, Any]], None]]:
    return dict(import_module(f"benchmarks.programs.{problem.name}.pymc_forms").FORMS)


def build(problem: Problem, form: str) -> Any:
    with pm.Model(check_bounds=False) as model:
        forms(problem)[form](problem.data)
    return model


def stored_values(problem: Problem, model: Any) -> list[Any]:
    """The stored variables, as expressions of the unconstrained ones."""
    return list(model.replace_rvs_by_values([model[name] for name in problem.stored]))
