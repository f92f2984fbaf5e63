"""One sampler on one model: what to keep, how long to go on, and the DataTree that results."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.compiler.symmetry.relabelling import Labelling, matched_truth
from workbench.errors import InputError, Place, SuspectRunWarning, did_you_mean
from workbench.foreign import log_density
from workbench.language.cells import listing
from workbench.language.dimensions import SAMPLE_DIMENSIONS
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.graph import Variable
from workbench.language.labels import Value
from workbench.language.missing import first_gap
from workbench.model import Model
from workbench.results.diagnostics import forget, has_converged
from workbench.results.elements import UNKEPT
from workbench.results.labellings import labelling_attributes
from workbench.results.origin import origin_attributes, software_attributes
from workbench.results.tree import build_tree
from workbench.samplers.catalogue import holds_latents, runner_for
from workbench.samplers.completion import Completed, Completion
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.remedies import Remedial
from workbench.samplers.runner import Draws, Progress, Request, Runner
from workbench.schema import chosen_seed, usable_cores
from workbench.workflow.fitted import needed_parameters
from workbench.workflow.function import warn
from workbench.workflow.steps import KEYS, Workflow, read_steps

if TYPE_CHECKING:
    import xarray

MOST_NAMED_ELEMENTS = 200
FIRST_DRAWS = 1000
MOST_DRAWS = 64_000
MOST_EVALUATIONS = 10_000_000
MOST_GROWN_BYTES = 2**30
_MODEL_KEYWORDS = ("observed", "simulate", "rewrites", *log_density.KEYS)
_STATISTICS = 10


class Job:
    """A sampler that is ready to run, once."""

    def __init__(self, request: Request, workflow: Workflow) -> None:
        started = perf_counter()
        self._workflow, self._kept = workflow, request.kept
        # The steps that follow need every parameter, whatever is stored.
        needed = needed_parameters(request.model) if workflow.steps else []
        self._unstored = {v.name: v.shown or v.value for v in needed if v.name not in request.kept}
        self._request = request = replace(request, kept=request.kept | self._unstored)
        self._draws = request.sampler.options.draws or request.settings.draws
        workflow.require(request.settings.chains, self._draws or FIRST_DRAWS)
        self._holds_latents = holds_latents(request.model, request.sampler.name)
        self._completion = Completion(request, self._holds_latents)
        self._check_memory(self._draws or FIRST_DRAWS)
        self._runner = runner_for(replace(request, kept=self._completion.recorded))
        self.description = self._described(self._runner.description)
        self._prepare_seconds = perf_counter() - started

    def explain(self) -> str:
        """How it will run. `auto` chooses in warm-up, so where that is quick, one chain's is tried."""
        trial = self._runner.rehearse() if isinstance(self._runner, Remedial) else None
        return f"{self.description}. A trial warm-up chose: {trial}" if trial else self.description

    def _described(self, description: str) -> str:
        latents = [latent.name for symmetry in self._completion.symmetries for latent in symmetry.latents]
        return f"{description}; states of {listing(latents)} relabelled" if latents else description

    def _has_converged(self, completed: Completed) -> bool:
        """States that are drawn exactly, given the parameters, have converged when those have."""
        following = self._completion.following
        rest = {name: draws for name, draws in completed.draws.items() if name not in following}
        states = {name: completed.draws[name] for name in following if self._holds_latents}
        states = {name: draws for name, draws in states.items() if name not in self._unstored}
        return has_converged(rest) and has_converged(states, follows_states=True)

    def _bytes(self, draws: int) -> int:
        width = sum(value.node.size for value in (self._request.kept | self._completion.recorded).values())
        return 8 * self._request.settings.chains * draws * (width + _STATISTICS)

    def _check_memory(self, draws: int) -> None:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if self._bytes(draws) > memory // 2:
            raise InputError(
                f"The draws would take {self._bytes(draws) / 1e9:,.1f} GB, over half of the memory. "
                "Ask for fewer `draws` with a larger `thin`, or list fewer names in `keep`.",
                key=("draws",),
            )

    def run(
        self,
        cores: int | None = None,
        progress: Progress | None = None,
        like: Sequence[Labelling] = (),
        folder: Path | None = None,
    ) -> "xarray.DataTree":
        """`cores` is how many chains run at once; by default, as many as there are cores.

        `like` are the labellings of an earlier run of this model, whose order of states this one follows.
        Large results of the workflow wait in `folder`.
        """
        request, runner, completion = self._request, self._runner, self._completion
        workers = usable_cores(cores)
        started = perf_counter()
        runner.compile()
        prepare_seconds = request.model.load_seconds + self._prepare_seconds + perf_counter() - started

        # A user's code holds the GIL, and may not be safe on threads or in a fork.
        at_once, seconds = 1 if request.model.posterior.calls_python else workers, 0.0

        def more(runner: Runner, count: int, earlier: Draws | None = None) -> tuple[Draws, Completed]:
            nonlocal seconds
            started = perf_counter()
            draws = runner.draw(count, at_once, progress or (lambda done, planned: None))
            draws = earlier.followed_by(draws) if earlier else draws
            completed = completion(draws.posterior, like)
            seconds += perf_counter() - started
            return draws, completed

        count = self._draws or FIRST_DRAWS
        (draws, completed), cap = more(runner, count), {}
        if self._draws is None:
            cap = {"draw_cap": MOST_DRAWS}
            while runner.attributes()["method"] != "exact" and not self._has_converged(completed):
                is_spent = int(runner.attributes().get("evaluations", 0)) > MOST_EVALUATIONS
                if count >= MOST_DRAWS or is_spent or self._bytes(2 * count) > MOST_GROWN_BYTES:
                    cap = {"draw_cap": count}
                    break
                (draws, completed), count = more(runner, count, draws), 2 * count

        own = {"description": runner.description, **runner.attributes()}
        # On long data the chains' memory is large, and so is that of what follows.
        del runner, self._runner
        started = perf_counter()
        states = completion.states(completed)
        seconds += perf_counter() - started
        truth = matched_truth(request.model.graph, completion.symmetries, completed.labellings)
        unkept = completion.unkept | {
            name: value for name, value in self._unstored.items() if value.node.size <= MOST_NAMED_ELEMENTS
        }
        attributes = {
            **_attributes(replace(request, kept=self._kept), unkept, completion),
            **own,
            **labelling_attributes(completion.symmetries, completed.labellings),
            "description": self._described(str(own["description"])),
            "truth": json.dumps({name: truth[name].tolist() for name in truth if name in request.kept}),
            "chained_states": int(self._holds_latents and own["method"] != "exact"),
            "prepare_seconds": prepare_seconds,
            "sample_seconds": seconds,
            **cap,
            **origin_attributes(request.model),
            **software_attributes(),
        }
        observed = {variable.name: variable.value for variable in request.model.graph.observed}
        constants = {"observed_data": observed, "latent_states": states}
        if request.model.foreign:
            constants["constant_data"] = request.model.foreign.constants
        sampled = {"posterior": self._kept, UNKEPT: unkept}
        tree = build_tree(completed.draws, draws.statistics, sampled, constants, attributes)
        unstored = {name: completed.draws[name] for name in self._unstored}
        self._workflow.run(tree, unstored, workers, progress, folder)
        return tree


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


def _attributes(
    request: Request, unkept: Mapping[str, Value], completion: Completion
) -> dict[str, str | int]:
    graph, kept = request.model.graph, request.kept
    parameters = [variable for variable in graph.parameters if variable.name in kept]
    stored = [variable for variable in graph.parameters if variable.name in {**kept, **unkept}]
    return {
        "sampler": request.sampler.name,
        "label": request.sampler.label,
        "seed": request.seed,
        "thin": request.settings.thin,
        "model": request.model.source.text,
        "parameters": json.dumps([variable.name for variable in parameters]),
        "latents": json.dumps([variable.name for variable in graph.latents]),
        "follows_states": json.dumps(completion.following),
        "fixed": json.dumps({v.name: fixed for v in stored if (fixed := _fixed_elements(v))}),
        "flat_priors": json.dumps([variable.name for variable in request.model.posterior.improper]),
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
            statement = model.outline.random.get(name) or model.outline.named.get(name)
            cause = f"Results have an axis called `{name}`, so this needs another name."
            raise InputError(cause, statement.place if statement else None, ("model",))
    return {name: values[name] for name in keep}


def prepare(model: Model, sampler: Sampler, settings: Settings, workflow: Workflow | None = None) -> Job:
    """Finds whatever is bad input, without drawing anything."""
    if not model.posterior.size and not model.graph.latents:
        place = Place(model.source.file, model.source.first_line)
        raise InputError("The model has no parameters, so there is nothing to sample.", place)
    forget()
    seed = chosen_seed(settings.seed)
    return Job(
        Request(model, sampler, settings, seed, _kept(model, settings.keep)), workflow or Workflow(model, {})
    )


def model_of(model: Any, data: Any, settings: dict[str, Any]) -> Model:
    """Takes the model's own keywords out of `settings`."""
    keywords = {key: settings.pop(key) for key in _MODEL_KEYWORDS if key in settings}
    if not isinstance(model, Model):
        return Model(model, data, **keywords)
    if data is not None or keywords:
        raise InputError(
            f"A `Model` is already built: give `{next(iter(keywords), 'data')}` to `Model` instead."
        )
    return model


def sample(
    model: Any,
    data: Any = None,
    *,
    sampler: str | Mapping[str, Any] = "auto",
    cores: int | None = None,
    diagnose: bool = True,
    progress: Progress | None = None,
    **settings: Any,
) -> "xarray.DataTree":
    """Draws from the posterior of a `Model`, or of whatever `Model` takes, with `data`.

    `sampler` and the other keywords (`chains`, `draws`, `warmup`, `thin`, `seed`, `keep`, `relabel`,
    `checks`, `predict`, `do`, and those of `Model`) are spelled as in a config. `diagnose` warns if the run
    is suspect. `progress` is called with the iterations done and planned.
    """
    chosen, model = Sampler.parse(sampler), model_of(model, data, settings)
    steps = read_steps({key: settings.pop(key) for key in KEYS if key in settings})
    shared, workflow = Settings.parse(settings), Workflow(model, steps)
    tree = prepare(model, chosen, shared, workflow).run(cores, progress)
    warn(tree, workflow, only_failures=not diagnose)
    if diagnose:
        from workbench.results.verdict import judge

        if problems := judge(tree).problems:
            warnings.warn("\n".join(problems), SuspectRunWarning, stacklevel=2)
    return tree
