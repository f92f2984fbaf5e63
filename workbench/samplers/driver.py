"""The one driver of our chains: their starts, their turns, and their state."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from threading import Event
from time import perf_counter

import numpy as np

from cython_kernels.density import Density
from cython_kernels.samplers.chain import Chain
from cython_kernels.samplers.transition import Adaptation, Transition
from cython_kernels.samplers.watch import Watched
from workbench.compiler.densities import Posterior
from workbench.compiler.functions import split
from workbench.compiler.rewrites.noncentre import Centring
from workbench.errors import InputError
from workbench.language.cells import listing
from workbench.language.folding import Array
from workbench.samplers.pace import TURN_SECONDS, Halt, Pace, TimeLimit, take_turns
from workbench.samplers.propriety import ProprietyCheck
from workbench.samplers.runner import Attributes, Draws, Request, Runner, State
from workbench.samplers.starts import find_starts
from workbench.samplers.strand import Strand

LEAST_WATCHED_COST = 200
"""Nanoseconds for a step. Below this even the deepest tree is soon done, and watching would show."""
SAVING_SHARE = 0.005
"""The most of a chain's time that goes to copying its state."""

STATISTIC_TYPES = {
    "diverging": bool,
    "reached_max_treedepth": bool,
    "n_steps": np.int64,
    "tree_depth": np.int64,
}


@dataclass(frozen=True)
class Stage:
    """The density that chains run on, their starts in it, and the evaluations spent to choose it."""

    posterior: Posterior
    starts: Array
    evaluations: int = 0
    rewrites: Sequence[str] = ()
    """Those that the sampler chose, beyond the posterior's own."""
    check: Callable[[], None] | None = None
    """Raises if the work of choosing the next stage should stop."""


@dataclass(frozen=True)
class Recipe:
    """How to run one of our samplers.

    `make` is given a chain's density, generator and start, which it may move. `stage` may
    reparametrise the model first. `outcome` says what warm-up made of the chains: the method that they
    ended with, and in words their kernel.
    """

    method: str
    description: str
    warmup: int
    make: Callable[[Density, np.random.Generator, Array], tuple[Transition, Adaptation]]
    stage: Callable[[Stage, np.random.Generator], Stage] = lambda stage, _: stage
    outcome: Callable[[Sequence[Chain]], tuple[str, str]] | None = None
    attributes: dict[str, int] = field(default_factory=dict)
    calls_python: bool = False
    posterior: Posterior | None = None
    """In place of the model's own."""
    joint: Posterior | None = None
    """The one that `stage` moves to, if it does more than to centre."""
    recentred: Callable[[Posterior], "Recipe"] | None = None
    """For a posterior with centrings, if `make` serves only the one that it was made for."""
    uses_gradient: bool = True
    steps: int = 1
    """For each draw, before any thinning."""


@dataclass
class _Alarm:
    """What chains ask in a long iteration. They do not ask the driver, which would then outlive its run."""

    limit: TimeLimit = field(default_factory=TimeLimit)
    stop: Event = field(default_factory=Event)

    def __call__(self) -> None:
        if self.stop.is_set() or self.limit.is_up:
            raise Halt


class Driver(Runner):
    def __init__(self, request: Request, recipe: Recipe) -> None:
        self.description = "; ".join([recipe.description, *_integration(recipe.posterior)])
        self._request = request
        self._recipe = recipe
        self._generator = np.random.Generator(request.bit_generator(0))
        posterior = recipe.posterior or request.model.posterior
        self._stage = Stage(
            posterior, find_starts(request.model, request.settings.chains, self._generator, posterior)
        )
        self._strands: list[Strand] = []
        self._saved: list[State | None] = []
        self._values = self._statistics = np.empty((0, 0, 0))
        self._alarm = _Alarm()
        self._height: str | None = None

    @property
    def chains(self) -> list[Chain]:
        return [strand.chain for strand in self._strands]

    def compile(self) -> None:
        self._stage.posterior.compile(self._request.nodes, self._recipe.uses_gradient)

    def _begin(self, stage: Stage) -> None:
        request, recipe, posterior = self._request, self._recipe, stage.posterior
        if recipe.recentred and posterior.centrings:
            recipe = recipe.recentred(posterior)
        width, thin = sum(node.size for node in request.nodes), request.settings.thin * recipe.steps
        # The cost of the joint density says little of a Gibbs block's, or that of a graph of a user's code.
        is_watched = (
            recipe.joint or request.model.foreign or posterior.cost + posterior.size >= LEAST_WATCHED_COST
        )
        strands = []
        for number, start in enumerate(stage.starts):
            bits = [request.bit_generator(number + 1)]
            if posterior.integrated:
                bits.append(request.bit_generator(len(stage.starts) + 2 + number))
            density: Density = posterior.density(recipe.uses_gradient)
            density = Watched(density, self._alarm) if is_watched else density
            parts = recipe.make(density, np.random.Generator(bits[0]), start)
            chain = Chain(*parts, posterior.recorder(request.nodes), bits[0], recipe.warmup, thin, *bits[1:])
            chain.position = start
            strands.append(Strand(chain, bits, width))
        self._stage, self._saved, self._strands = stage, [None] * len(strands), strands

    def _make_room(self, count: int) -> None:
        first, chains = self._strands[0], len(self._strands)
        values = np.empty((chains, count, first.values.shape[1]))
        statistics = np.empty((chains, len(first.statistic_names), count))
        for number, strand in enumerate(self._strands):
            strand.move_to(values[number], statistics[number])
        self._values, self._statistics = values, statistics

    def draw(self, count: int, pace: Pace, judged: int = 0) -> Draws:
        self._alarm.limit = pace.limit
        self._alarm.stop.clear()
        if not self._strands:
            first = replace(self._stage, check=self._alarm)
            self._begin(self._recipe.stage(first, self._generator))
        self._make_room(count)
        strands, chains, check_propriety = self._strands, self.chains, ProprietyCheck(self._stage.posterior)
        threads, dues = min(pace.cores, len(chains)), [0.0] * len(chains)
        # Many chains take shorter turns, so that none waits long for its first.
        seconds = TURN_SECONDS * min(1, sqrt(4 * threads / len(chains)))
        self._height = self._first_height() if pace.keeper else None

        def save(number: int) -> None:
            started = perf_counter()
            self._saved[number] = strands[number].save()
            dues[number] = started + (perf_counter() - started) * len(chains) / threads / SAVING_SHARE

        def turn(number: int) -> int | None:
            pace.limit.check()
            chain, is_done = chains[number], strands[number].advance(seconds)
            if chain.iteration < chain.warmup:
                check_propriety(chain.position)
            if pace.keeper:
                if perf_counter() > dues[number]:
                    save(number)
                pace.keeper.offer()
            planned = sum(each.warmup + count * each.thin for each in chains)
            pace.progress(sum(each.iteration for each in chains), planned)
            return None if is_done else chain.iteration

        # Ctrl-C lands on the main thread, and a kernel that calls Python there could not pass it on.
        is_inline = threads == 1 and not self._recipe.calls_python
        try:
            steps = [chain.iteration for chain in chains]
            take_turns(turn, steps, 0 if is_inline else threads, self._alarm.stop)
        finally:
            for number, chain in enumerate(chains) if pace.keeper else ():
                if not chain.is_spoilt:
                    save(number)
        check_propriety(
            max((chain.position for chain in chains), key=lambda point: abs(point).max(initial=0))
        )
        return self._first(count)

    def so_far(self) -> Draws | None:
        count = min([self._values.shape[1], *(chain.drawn for chain in self.chains)])
        return self._first(count) if count else None

    def _first(self, count: int) -> Draws:
        names = self._strands[0].statistic_names
        statistics = {name: self._statistics[:, row, :count] for row, name in enumerate(names)}
        return named_draws(self._request, self._values[:, :count], statistics)

    def _first_height(self) -> str:
        """The log density at the first start, to the bit. Another compiler or order of labels changes it."""
        density = self._stage.posterior.density(self._recipe.uses_gradient)
        return float(density.evaluate(self._stage.starts[:1], with_gradient=False)[0][0]).hex()

    def save(self) -> State:
        if self._height is None:
            return {}
        stage = self._stage
        return {
            "centrings": {name: vars(each) for name, each in stage.posterior.centrings.items()},
            "starts": stage.starts,
            "height": self._height,
            "evaluations": stage.evaluations,
            "rewrites": list(stage.rewrites),
            "chains": list(self._saved),
        }

    def load(self, state: State, keeps_rounds: bool = True) -> int:
        if not state:
            return 0
        posterior = self._recipe.joint or self._stage.posterior
        if centrings := {name: Centring(**each) for name, each in state["centrings"].items()}:
            posterior = posterior.recentred(centrings)
        starts = np.reshape(state["starts"], (self._request.settings.chains, posterior.size))
        self._begin(Stage(posterior, starts, int(state["evaluations"]), state["rewrites"]))
        self._height = self._first_height()
        if self._height != state["height"]:
            raise InputError(
                "The log density is not what it was at this checkpoint, so the draws would differ."
            )
        for number, (strand, saved) in enumerate(zip(self._strands, state["chains"], strict=True)):
            if saved:
                strand.load(saved)
                self._saved[number] = strand.save()
        return sum(chain.iteration for chain in self.chains)

    def attributes(self) -> Attributes:
        recipe, stage, chains = self._recipe, self._stage, self.chains
        method, kernel = recipe.outcome(chains) if recipe.outcome else (recipe.method, recipe.description)
        return {
            "method": method,
            "description": "; ".join([kernel, *_integration(stage.posterior), *stage.rewrites]),
            "kernel": kernel,
            "rewrites": json.dumps([*stage.posterior.fired, *stage.rewrites]),
            "warmup": max(chain.warmup for chain in chains),
            "evaluations": stage.evaluations + sum(chain.transition.density.evaluations for chain in chains),
            **recipe.attributes,
        }


def _integration(posterior: Posterior | None) -> list[str]:
    names = [variable.name for variable in posterior.integrated] if posterior else []
    return [f"{listing(names)} integrated out and drawn afterwards"] if names else []


def named_draws(request: Request, values: Array, statistics: Mapping[str, Array]) -> Draws:
    """From the kept values side by side, (chains, draws, width), and statistics that are all doubles."""
    kept = request.kept
    return Draws(
        dict(zip(kept, split(values, [value.shape for value in kept.values()]), strict=True)),
        {
            name: each.astype(STATISTIC_TYPES.get(name, float), copy=False)
            for name, each in statistics.items()
        },
    )
