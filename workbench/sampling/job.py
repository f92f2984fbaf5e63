"""A sampler, from its settings to its DataTree."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench import limits
from workbench.compiler.symmetry.relabelling import Labelling, matched_truth
from workbench.errors import ClusterError, InputError, Place
from workbench.language.cells import listing
from workbench.model import Model
from workbench.results.diagnostics import forget, has_converged
from workbench.results.elements import UNKEPT
from workbench.results.labellings import labelling_attributes
from workbench.results.origin import origin_attributes, software_attributes
from workbench.results.stops import Stop, stop_by
from workbench.results.tree import build_tree
from workbench.samplers.catalogue import holds_latents, runner_for
from workbench.samplers.completion import Completed, Completion
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.pace import Halt, Pace
from workbench.samplers.relay import Turn, get_ready
from workbench.samplers.remedies import Remedial
from workbench.samplers.runner import Attributes, Draws, Request, State
from workbench.sampling.keeping import MOST_NAMED_ELEMENTS, kept_attributes, kept_values
from workbench.sampling.rounds import FIRST_DRAWS, Rounds, bytes_of_a_draw
from workbench.schema import chosen_seed
from workbench.workflow.fitted import needed_parameters
from workbench.workflow.steps import Workflow

if TYPE_CHECKING:
    import xarray

_COPIES = 2.5  # of the draws, at the peak of diagnosing and storing them
_VECTORS = 100  # of the position's size, that a chain holds


class Job:
    """A sampler that is ready to run, once."""

    def __init__(self, request: Request, workflow: Workflow) -> None:
        started = perf_counter()
        self._request, self._workflow = request, workflow
        # The steps that follow need every parameter, whatever is stored.
        needed = needed_parameters(request.model) if workflow.steps else []
        self._unstored = {v.name: v.shown or v.value for v in needed if v.name not in request.kept}
        self._wanted = request.kept | self._unstored
        self.draws = request.sampler.options.draws or request.settings.draws
        workflow.require(request.settings.chains, self.draws or FIRST_DRAWS)
        self._holds_latents = holds_latents(request.model, request.sampler.name)
        self._completion = completion = Completion(request, self._wanted, self._holds_latents)
        width = sum(value.node.size for value in (self._wanted | completion.recorded).values())
        draw_bytes = bytes_of_a_draw(request.settings.chains, width)
        check_memory = partial(_check_memory, request, draw_bytes * (self.draws or FIRST_DRAWS))
        check_memory(arena=0)
        runner = runner_for(replace(request, kept=completion.recorded))
        if runner.has_chains and not request.model.foreign:  # or the density need never be lowered
            check_memory(arena=request.model.posterior.program.arena_size)
        chained = [
            name for name in completion.following if self._holds_latents and name not in self._unstored
        ]
        is_enough = partial(_has_converged, completion.following, chained)
        self._rounds = Rounds(runner, completion, self.draws, draw_bytes, is_enough)
        self.description, self._is_serving = self._described(runner.description), False
        self._prepare_seconds = perf_counter() - started

    def explain(self) -> str:
        """How it will run. `auto` chooses in warm-up, so where that is quick, one chain's is tried."""
        runner = self._rounds.runner
        trial = runner.rehearse() if isinstance(runner, Remedial) else None
        return f"{self.description}. A trial warm-up chose: {trial}" if trial else self.description

    def _described(self, description: str) -> str:
        latents = [latent.name for symmetry in self._completion.symmetries for latent in symmetry.latents]
        return f"{description}; states of {listing(latents)} relabelled" if latents else description

    def save(self) -> State:
        return self._rounds.save()

    def load(self, state: State) -> None:
        self._rounds.load(state)

    @property
    def resumed_from(self) -> int | None:
        """The steps, over all chains, that a loaded state spares."""
        return self._rounds.resumed_from

    @property
    def has_chains(self) -> bool:
        return self._rounds.runner.has_chains

    def serve(self, turn: Turn) -> Any:
        """On a worker, in place of `run`."""
        if not self._is_serving:
            self._rounds.runner.compile()
            self._is_serving = True
        return None if turn.state is None else self._rounds.runner.serve(turn)

    def run(
        self, pace: Pace | None = None, like: Sequence[Labelling] = (), folder: Path | None = None
    ) -> "xarray.DataTree":
        """After Ctrl-C or at the time limit, the tree has the draws so far, and the attribute `stopped`.

        `like` are the labellings of an earlier run of this model, whose order of states this one follows.
        Large results of the workflow wait in `folder`.
        """
        pace = pace or Pace()
        draws, completed, stop = self._draw(pace, like)
        if pace.keeper:
            pace.keeper.store()
        runner = self._rounds.runner
        own: Attributes = {"description": runner.description, "method": self._request.sampler.name}
        own |= runner.attributes() if completed.draws else {}
        # On long data the chains' memory is large, and so is that of what follows.
        del runner, self._rounds.runner
        try:
            tree = self._tree(draws, completed, own, stop)
        except KeyboardInterrupt:
            tree = self._tree(draws, completed, own, stop := "interrupted")
        if not stop:
            unstored = {name: completed.draws[name] for name in self._unstored}
            try:
                self._workflow.run(tree, unstored, pace.cores, pace.progress, folder)
            except KeyboardInterrupt:
                tree.attrs["stopped"] = "interrupted"
        return tree

    def _draw(self, pace: Pace, like: Sequence[Labelling]) -> tuple[Draws, Completed, Stop | None]:
        rounds, request, started = self._rounds, self._request, perf_counter()
        try:
            rounds.runner.compile()
            if pace.workers and self.has_chains:
                get_ready(pace.workers, request.sampler.label, request.settings.chains)
            pace.limit.extend(compiling := perf_counter() - started)
            self._prepare_seconds += compiling
            # A user's code holds the GIL, and may not be safe on threads or in a fork.
            at_once = replace(pace, cores=1) if request.model.posterior.calls_python else pace
            return (*rounds.run(at_once, like), None)
        except (KeyboardInterrupt, Halt) as cause:
            stop = stop_by(cause)
        except ClusterError:
            if pace.keeper:
                pace.keeper.store()
            raise
        if so_far := rounds.runner.so_far():
            return so_far, self._completion(so_far.posterior, like), stop
        return Draws({}), Completed({}), stop

    def _tree(
        self, draws: Draws, completed: Completed, own: Attributes, stop: Stop | None
    ) -> "xarray.DataTree":
        request, completion, rounds = self._request, self._completion, self._rounds
        unkept = completion.unkept | {
            name: value for name, value in self._unstored.items() if value.node.size <= MOST_NAMED_ELEMENTS
        }
        if values := completed.draws:
            truth = matched_truth(request.model.graph, completion.symmetries, completed.labellings)
            own = own | labelling_attributes(completion.symmetries, completed.labellings)
            own["truth"] = json.dumps({name: truth[name].tolist() for name in truth if name in self._wanted})
        else:
            empty = (request.settings.chains, 0)
            values = {name: np.empty(empty + value.shape) for name, value in (request.kept | unkept).items()}
        started = perf_counter()
        states = completion.states(completed, is_hurried=stop == "interrupted")
        seconds = rounds.seconds + perf_counter() - started
        if_any = {"draw_cap": rounds.cap, "resumed_from": rounds.resumed_from, "stopped": stop}
        attributes = {
            **kept_attributes(request, unkept, completion),
            **own,
            "description": self._described(str(own["description"])),
            "chained_states": int(self._holds_latents and own["method"] != "exact"),
            "prepare_seconds": request.model.load_seconds + self._prepare_seconds,
            "sample_seconds": seconds,
            **{name: value for name, value in if_any.items() if value is not None},
            **origin_attributes(request.model),
            **software_attributes(),
        }
        observed = {variable.name: variable.value for variable in request.model.graph.observed}
        constants = {"observed_data": observed, "latent_states": states}
        if request.model.foreign:
            constants["constant_data"] = request.model.foreign.constants
        sampled = {"posterior": request.kept, UNKEPT: unkept}
        return build_tree(values, draws.statistics, sampled, constants, attributes)


def _check_memory(request: Request, stored: int, arena: int) -> None:
    """`stored` are the bytes of the draws themselves, and `arena` the doubles of a chain's tape."""
    chains = 8 * request.settings.chains * (_VECTORS * request.model.posterior.size + arena)
    limits.require_memory(chains, "The chains", "Ask for fewer `chains`.", ("chains",))
    own = ("draws",) if request.sampler.options.draws is None else (*request.sampler.key, "draws")
    remedy = "Ask for fewer `draws` with a larger `thin`, or list fewer names in `keep`."
    limits.require_memory(chains + _COPIES * stored, "The draws", remedy, own)


def _has_converged(
    following: Sequence[str], chained: Sequence[str], completed: Completed, cores: int
) -> bool:
    """Of the values `following` states, those not `chained` have converged when the parameters have."""
    rest = {name: draws for name, draws in completed.draws.items() if name not in following}
    states = {name: completed.draws[name] for name in chained}
    return has_converged(rest, cores=cores) and has_converged(states, follows_states=True, cores=cores)


def prepare(model: Model, sampler: Sampler, settings: Settings, workflow: Workflow | None = None) -> Job:
    """Finds whatever is bad input, without drawing anything."""
    if not model.posterior.size and not model.graph.latents:
        place = Place(model.source.file, model.source.first_line)
        raise InputError("The model has no parameters, so there is nothing to sample.", place)
    forget()
    seed = chosen_seed(settings.seed)
    return Job(
        Request(model, sampler, settings, seed, kept_values(model, settings.keep)),
        workflow or Workflow(model, {}),
    )
