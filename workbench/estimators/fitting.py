"""One method on one model: its restarts, the best of them, and the `Fit` that results."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from math import inf
from threading import Event
from time import perf_counter

import numpy as np

from workbench import limits
from workbench.compiler.symmetry.relabelling import Labelling, matched_truth, relabel
from workbench.errors import SamplingError
from workbench.estimators.ascent import MOST_PROBED
from workbench.estimators.boundaries import Bounds
from workbench.estimators.concavity import is_concave
from workbench.estimators.findings import describe
from workbench.estimators.options import Estimator
from workbench.estimators.problem import Problem, pose
from workbench.estimators.search import Climb, Search
from workbench.estimators.starts import Starts
from workbench.estimators.summits import shared_summit
from workbench.estimators.supports import CollapseError
from workbench.foreign.posterior import needs_language
from workbench.language.cells import listing
from workbench.language.folding import Array
from workbench.language.observations import infinite_cell
from workbench.model import Model
from workbench.results.fits import Fit, Restart
from workbench.samplers.pace import Stopwatch, TimeLimit
from workbench.schema import chosen_seed, usable_cores

RESTARTS = 16
RESTARTS_WITHOUT_LATENTS = 4
HEATS = (50, 150, 500)
"""After so many iterations, restarts that cannot catch up stop. After the last, only the best goes on."""
HEAT_TOLERANCE = 1e-7
PATIENCE = 1000
POLISHING_ROUNDS = 100
OPENING_ROUNDS = 5
"""Of EM, before L-BFGS takes over where each round would hold a numerical search of its own."""
LEAST_SHARED_COST = 50_000
"""Nanoseconds for a gradient. Below it, threads would mostly wait for each other's Python."""
SEARCH_BYTES, RESTART_BYTES = 800, 32  # for each parameter


class Fitting:
    """An estimate that is ready to run. Making one finds whatever is bad input."""

    def __init__(self, model: Model, estimator: Estimator, seed: int | None = None) -> None:
        started = perf_counter()
        if model.foreign:
            raise needs_language(estimator.name, model.foreign.kind, estimator.key)
        self.model, self.estimator = model, estimator
        self.problem = pose(model, estimator.name)
        self._search = Search(self.problem, has_closed_forms=not self.problem.has_priors)
        self._starts = Starts(model, self._search)
        options = estimator.options
        self.seed = chosen_seed(seed if options.seed is None else options.seed)
        self.restarts = options.restarts or _enough_restarts(self._search)
        needed = (SEARCH_BYTES + RESTART_BYTES * self.restarts) * model.posterior.size
        limits.require_memory(needed, "The search", "Use fewer `restarts` or parameters.", estimator.key)
        is_mixed = self._search.updates and self._search.numerical
        self._hands_over = bool(is_mixed and options.tolerance and estimator.name != "em")
        if self._hands_over:
            _ = self._numerical  # Lowered now, and not by several threads at once.
        self._stop, self._limit = Event(), TimeLimit()
        self._prepare_seconds = perf_counter() - started

    @property
    def description(self) -> str:
        numerical = [variable.name for variable in self._search.numerical]
        closed = [variable.name for variable in self.problem.variables if variable.name not in numerical]
        ways = (("closed-form", closed), ("numerical", numerical))
        steps = ", ".join(f"{kind} steps for {listing(names)}" for kind, names in ways if names)
        is_polished = closed and self.estimator.name != "em" and (numerical or self.problem.plan.steps)
        ending = ", then L-BFGS for all" if is_polished else ""
        return f"{steps}{ending}; {self.restarts} start{'s' * (self.restarts > 1)}"

    def _should_stop(self) -> bool:
        self._limit.check()
        return self._stop.is_set()

    def _start(self, restart: int) -> Array:
        return self._starts(restart, np.random.default_rng([self.seed, restart]))

    def _short_cut(self) -> list[Climb | str]:
        """None of the climbs, unless they all end on one summit. `em` keeps a trace of its rounds."""
        space, is_wanted = self._search.smooth_space, self.estimator.options.tolerance
        if not (space and is_wanted and 0 < space.size <= MOST_PROBED and self.estimator.name != "em"):
            return []
        starts = list(map(self._start, range(self.restarts)))
        if (found := shared_summit(space, starts, self._should_stop)) is None:
            return []
        summit, surfaces = found
        climbs = [Climb(self._search, start) for start in starts]
        for climb, surface in zip(climbs, surfaces, strict=True):
            climb.end_at(surface, summit)
        return [*climbs]

    def _advanced(self, restart: int, climb: Climb | None, iterations: int, tolerance: float) -> Climb | str:
        """Or the name of what collapsed at the start."""
        try:
            climb = climb or Climb(self._search, self._start(restart))
        except CollapseError as collapse:
            return collapse.name
        if self._hands_over and climb.search.updates:
            climb.advance(min(iterations, OPENING_ROUNDS), tolerance, self._should_stop)
            if _outcome(climb) == "finished" and len(climb.trace) < iterations:
                climb = self._handed_over(climb)
        if not climb.collapsed:
            climb.advance(iterations, tolerance, self._should_stop)
        return climb

    @cached_property
    def _numerical(self) -> Search:
        return Search(self.problem, has_closed_forms=False)

    def _handed_over(self, climb: Climb) -> Climb:
        """Goes on by L-BFGS for all the parameters."""
        later = Climb(self._numerical, climb.values)
        later.trace = climb.trace
        return later

    def _heats(self, cores: int) -> list[Climb | str]:
        """Each heat ends before the next begins, so that the order of the threads changes nothing."""
        options = self.estimator.options
        heat_ends, tolerance = [options.max_iterations], options.tolerance * self.problem.rows
        if tolerance and (self.restarts > 1 or self.estimator.name != "em"):
            heat_ends = sorted({min(end, options.max_iterations) for end in HEATS})
            tolerance = max(tolerance, HEAT_TOLERANCE * self.problem.rows)
        heats: dict[int, Climb | str] = {}
        running: dict[int, Climb | None] = dict.fromkeys(range(self.restarts))
        with ThreadPoolExecutor(min(cores, self.restarts)) as pool:
            each = pool.map if min(cores, self.restarts) > 1 else map
            try:
                for end in heat_ends:
                    advanced = partial(self._advanced, iterations=end, tolerance=tolerance)
                    heats |= zip(running, each(advanced, running, running.values()), strict=True)
                    standing = _standing(heats.values())
                    highest = max((climb.height for climb in standing.values()), default=inf)
                    running = {
                        number: climb
                        for number, climb in standing.items()
                        if climb.remaining >= tolerance and climb.might_reach(highest, PATIENCE)
                    }
            except BaseException:
                self._stop.set()
                pool.shutdown(cancel_futures=True)
                raise
        return list(heats.values())

    def _finish(self, climb: Climb) -> Climb:
        options = self.estimator.options
        iterations, tolerance = options.max_iterations, options.tolerance * self.problem.rows
        is_exact = not (self._search.numerical or climb.remaining)
        if (
            self.estimator.name != "em"
            and climb.search.updates
            and not is_exact
            and len(climb.trace) < iterations
        ):
            climb = self._handed_over(climb)
        if tolerance and not climb.search.updates:
            iterations = min(iterations, len(climb.trace) + POLISHING_ROUNDS)
        if len(climb.trace) < iterations and climb.remaining >= tolerance:
            climb.advance(iterations, tolerance, self._should_stop)
        return climb

    def run(
        self,
        cores: int | None = None,
        like: Sequence[Labelling] = (),
        relabels: bool = True,
        limit: TimeLimit | None = None,
        crowded: bool = False,
    ) -> Fit:
        """`like` is a sampler's order of states. Raises SamplingError if no finite maximum is found."""
        watch, self._limit = Stopwatch(crowded), limit or self._limit
        threads = usable_cores(cores)
        threads = threads if self._search.cost > LEAST_SHARED_COST else 1
        heats = self._short_cut() or self._heats(threads)
        while standing := _standing(heats):
            # Of restarts that reached one maximum the first is taken, whose clusters were in order.
            highest = max(climb.height for climb in standing.values())
            margin = HEAT_TOLERANCE * self.problem.rows if self.estimator.options.tolerance else 0
            number = next(number for number, climb in standing.items() if climb.height >= highest - margin)
            best = heats[number] = self._finish(standing[number])
            if best.collapsed is None and best.height > -inf:
                return self._result(best, heats, watch, like if relabels else None)
        raise SamplingError(_failure(self.problem, heats))

    def _relabelled(self, values: Array, like: Sequence[Labelling]) -> tuple[Array, dict[str, Array]]:
        """The values, and the true ones, with interchangeable states in one order."""
        graph, symmetries = self.model.graph, self.model.symmetries
        rows = {variable.name: np.zeros((1, variable.node.size)) for variable in graph.continuous}
        rows |= {v.name: values[places].reshape(1, -1) for v, places in self.problem.places.items()}
        rows, labellings = relabel(graph, symmetries, rows, like, is_fitted=False)
        ordered = np.concatenate([rows[variable.name][0] for variable in self.problem.variables])
        return ordered, matched_truth(graph, symmetries, labellings)

    def _result(
        self, best: Climb, heats: list[Climb | str], watch: Stopwatch, like: Sequence[Labelling] | None
    ) -> Fit:
        options, problem = self.estimator.options, self.problem
        values, height = best.values, best.height
        is_converged = best.remaining < max(options.tolerance, 1e-10) * problem.rows
        if is_converged and not best.summit:
            values, height = _snapped(best)
            best.trace[-1] = height
        values, truth = (values, self.model.truth) if like is None else self._relabelled(values, like)
        restarts = tuple(
            Restart((), "collapsed")
            if isinstance(climb, str)
            else Restart(
                tuple(each for each in climb.trace if each > -inf),
                "best" if climb is best else _outcome(climb),
            )
            for climb in heats
        )
        seconds = self._prepare_seconds + watch.seconds
        return describe(
            problem,
            self.estimator,
            values,
            restarts,
            is_converged,
            self.description,
            self.seed,
            seconds,
            truth,
            best.summit,
        )


def _enough_restarts(search: Search) -> int:
    if search.problem.plan.steps:
        return RESTARTS
    has_one_maximum = not search.space or (search.smooth_space and is_concave(search.space.sum))
    return 1 if has_one_maximum else RESTARTS_WITHOUT_LATENTS


def _standing(heats: Iterable[Climb | str]) -> dict[int, Climb]:
    return {
        number: climb
        for number, climb in enumerate(heats)
        if isinstance(climb, Climb) and _outcome(climb) == "finished"
    }


def _outcome(climb: Climb) -> str:
    return "collapsed" if climb.collapsed else "finished" if climb.height > -inf else "impossible"


def _snapped(climb: Climb) -> tuple[Array, float]:
    problem, expectation = climb.search.problem, climb.search.expectation
    if expectation is not None and not climb.search.numerical:
        return Bounds(problem).snap(climb.values, climb.height, lambda x: expectation(x).log_density)
    return Bounds(problem).snap(climb.values, climb.height, climb.search.plain.height)


def _failure(problem: Problem, heats: list[Climb | str]) -> str:
    names = [heat if isinstance(heat, str) else heat.collapsed for heat in heats]
    objective = problem.objective_name
    if not (collapsed := list(dict.fromkeys(filter(None, names)))):
        clues = (f" {t.place} uses {cell}." for t in problem.graph.terms if (cell := infinite_cell(t)))
        return (
            f"No values were found at which the {objective} is positive and finite.{next(clues, '')} "
            "Check that the data is possible under the model, within the supports of the priors."
        )
    which = (
        f"All {len(heats)} restarts collapsed" if len(heats) > 1 and all(names) else "The search collapsed"
    )
    advice = "Use fewer components, bound" if problem.plan.steps else "Bound"
    return (
        f"{which}: the {objective} is unbounded, and rises without limit as {listing(collapsed)} tends to "
        "the edge of its support, as when a scale shrinks to zero about equal values. "
        f"{advice} it away from there with `lower=` or `upper=`, or use a sampler."
    )
