"""One sampler on one model: what to keep, how long to go on, and the DataTree that results."""

import json
import os
import secrets
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.errors import InputError, Place, did_you_mean
from workbench.language.dimensions import SAMPLE_DIMENSIONS
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.graph import Variable
from workbench.language.labels import Value
from workbench.language.missing import first_gap
from workbench.model import Model
from workbench.results.diagnostics import has_converged
from workbench.results.tree import build_tree
from workbench.samplers.catalogue import holds_latents, runner_for
from workbench.samplers.completion import Completion
from workbench.samplers.options import Sampler, Settings, usable_cores
from workbench.samplers.runner import Draws, Progress, Request

if TYPE_CHECKING:
    import xarray

MOST_NAMED_ELEMENTS = 200
FIRST_DRAWS = 1000
MOST_DRAWS = 64_000
MOST_EVALUATIONS = 10_000_000
MOST_GROWN_BYTES = 2**30
_MODEL_KEYWORDS = ("observed", "simulate", "rewrites")
_STATISTICS = 10


class SuspectRunWarning(UserWarning):
    """The diagnostics say that a run's draws should not be trusted."""


class Job:
    """A sampler that is ready to run, once."""

    def __init__(self, request: Request) -> None:
        started = perf_counter()
        self._request = request
        self._draws = request.sampler.options.draws or request.settings.draws
        self._check_memory(self._draws or FIRST_DRAWS)
        self._completion = Completion(request, holds_latents(request.model, request.sampler.name))
        self._runner = runner_for(replace(request, kept=self._completion.recorded))
        self._prepare_seconds = perf_counter() - started

    @property
    def description(self) -> str:
        return self._runner.description

    def _bytes(self, draws: int) -> int:
        width = sum(value.node.size for value in self._request.kept.values())
        return 8 * self._request.settings.chains * draws * (width + _STATISTICS)

    def _check_memory(self, draws: int) -> None:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if self._bytes(draws) > memory // 2:
            raise InputError(
                f"The draws would take {self._bytes(draws) / 1e9:,.1f} GB, over half of the memory. "
                "Ask for fewer `draws` with a larger `thin`, or list fewer names in `keep`.",
                key=("draws",),
            )

    def run(self, cores: int | None = None, progress: Progress | None = None) -> "xarray.DataTree":
        """`cores` is how many chains run at once; by default, as many as there are cores."""
        request, runner = self._request, self._runner
        workers = usable_cores(cores)
        started = perf_counter()
        runner.compile()
        prepare_seconds = request.model.load_seconds + self._prepare_seconds + perf_counter() - started

        seconds = 0.0

        def more(count: int) -> Draws:
            nonlocal seconds
            started = perf_counter()
            draws = runner.draw(count, workers, progress or (lambda done, planned: None))
            seconds += perf_counter() - started
            return draws

        count = self._draws or FIRST_DRAWS
        draws, cap = more(count), {}
        if self._draws is None:
            cap = {"draw_cap": MOST_DRAWS}
            while runner.attributes()["method"] != "exact" and not has_converged(draws.posterior):
                is_spent = int(runner.attributes().get("evaluations", 0)) > MOST_EVALUATIONS
                if count >= MOST_DRAWS or is_spent or self._bytes(2 * count) > MOST_GROWN_BYTES:
                    cap = {"draw_cap": count}
                    break
                draws, count = draws.followed_by(more(count)), 2 * count

        started = perf_counter()
        completed = self._completion(draws.posterior)
        seconds += perf_counter() - started
        attributes = {
            **_attributes(request),
            "description": runner.description,
            **runner.attributes(),
            "prepare_seconds": prepare_seconds,
            "sample_seconds": seconds,
            **cap,
        }
        observed = {variable.name: variable.value for variable in request.model.graph.observed}
        constants = {"observed_data": observed, "latent_states": completed.states}
        return build_tree(completed.posterior, draws.statistics, request.kept, constants, attributes)


def _fixed_elements(variable: Variable) -> list[int]:
    """Those that are constant by construction."""
    shape, distribution = variable.node.shape, variable.law.distribution
    if distribution is DISTRIBUTIONS["LKJCholesky"]:
        rows, columns = np.indices(shape)[-2:]
        return np.flatnonzero((columns > rows) | (rows == 0)).tolist()
    return (
        list(range(variable.node.size))
        if distribution is DISTRIBUTIONS["Dirichlet"] and shape[-1] == 1
        else []
    )


def _attributes(request: Request) -> dict[str, str | int]:
    graph, kept = request.model.graph, request.kept
    parameters = [variable for variable in graph.parameters if variable.name in kept]
    return {
        "sampler": request.sampler.name,
        "label": request.sampler.label,
        "seed": request.seed,
        "thin": request.settings.thin,
        "model": request.model.source.text,
        "parameters": json.dumps([variable.name for variable in parameters]),
        "latents": json.dumps([variable.name for variable in graph.latents]),
        "fixed": json.dumps({v.name: fixed for v in parameters if (fixed := _fixed_elements(v))}),
        "flat_priors": json.dumps([variable.name for variable in graph.parameters if variable.is_improper]),
        "truth": json.dumps({name: values.tolist() for name, values in graph.truth.items() if name in kept}),
    }


def _kept(model: Model, keep: list[str] | None) -> dict[str, Value]:
    parameters = {variable.name: variable.shown or variable.value for variable in model.graph.parameters}
    values = parameters | {name: value for name, value in model.graph.named.items() if value.node.size}
    if keep is None:
        continuous = [variable.name for variable in model.graph.continuous]
        small = [name for name, value in values.items() if value.node.size <= MOST_NAMED_ELEMENTS]
        rest = [name for name in small if name not in continuous and not first_gap(values[name].node)]
        keep = [*continuous, *rest] or list(parameters)
    elif not keep:
        raise InputError("`keep` must name something to store.", key=("keep",))
    for name in keep:
        if name not in values:
            cause = f"`keep` lists `{name}`, which is neither a parameter nor computed from one."
            raise InputError(cause + did_you_mean(name, values), key=("keep",))
        if name in SAMPLE_DIMENSIONS:
            statement = model.outline.random.get(name) or model.outline.named[name]
            raise InputError(
                f"Results have an axis called `{name}`, so this needs another name.", statement.place
            )
    return {name: values[name] for name in keep}


def prepare(model: Model, sampler: Sampler, settings: Settings) -> Job:
    """Finds whatever is bad input, without drawing anything."""
    if not model.posterior.size and not model.graph.latents:
        place = Place(model.source.file, model.source.first_line)
        raise InputError("The model has no parameters, so there is nothing to sample.", place)
    seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    return Job(Request(model, sampler, settings, seed, _kept(model, settings.keep)))


def sample(
    model: Model | str | Path,
    data: Any = None,
    *,
    sampler: str | Mapping[str, Any] = "auto",
    cores: int | None = None,
    diagnose: bool = True,
    progress: Progress | None = None,
    **settings: Any,
) -> "xarray.DataTree":
    """Draws from the posterior of a `Model`, or of model text, a path or a library name with `data`.

    `sampler` and the other keywords (`chains`, `draws`, `warmup`, `thin`, `seed`, `keep`, `observed`,
    `simulate`, `rewrites`) are spelled as in a config. `diagnose` warns if the run is suspect.
    `progress` is called with the iterations done and planned.
    """
    keywords = {key: settings.pop(key) for key in _MODEL_KEYWORDS if key in settings}
    chosen, shared = Sampler.parse(sampler), Settings.parse(settings)
    if not isinstance(model, Model):
        model = Model(model, data, **keywords)
    elif data is not None or keywords:
        raise InputError(
            f"A `Model` is already built: give `{next(iter(keywords), 'data')}` to `Model` instead."
        )
    tree = prepare(model, chosen, shared).run(cores, progress)
    if diagnose:
        from workbench.results.verdict import judge

        if problems := judge(tree).problems:
            warnings.warn("\n".join(problems), SuspectRunWarning, stacklevel=2)
    return tree
