"""From a sampler's name to what runs it."""

from collections.abc import Callable
from typing import Any

from workbench.samplers.driver import Driver, Recipe
from workbench.samplers.exact import Exact
from workbench.samplers.hamiltonian import hmc, nuts
from workbench.samplers.metropolis import metropolis, slice_sampler
from workbench.samplers.runner import Request, Runner

RECIPES: dict[str, Callable[[Request, Any], Recipe]] = {
    "auto": nuts,
    "nuts": nuts,
    "hmc": hmc,
    "metropolis": metropolis,
    "slice": slice_sampler,
}


def runner_for(request: Request) -> Runner:
    name = request.sampler.name
    if name.startswith("pymc."):
        from workbench.samplers.pymc import PymcRunner

        return PymcRunner(request)
    if name in ("exact", "auto"):
        exact = Exact(request)
        if exact.forms or name == "exact":
            return exact
    return Driver(request, RECIPES[name](request, request.sampler.options))
