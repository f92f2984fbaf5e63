"""One climb from one start: EM's closed-form steps, and numerical ones for the other parameters.

The numerical step raises the likelihood itself and not its expectation, which is the ECME of Liu and
Rubin (1994). With no closed forms, that is all there is.
"""

from collections.abc import Callable
from functools import cached_property
from math import inf

import numpy as np

from workbench.compiler.latents.states import Expectation, Expectations, Latents
from workbench.compiler.lowering import cost_of
from workbench.estimators.ascent import Ascent, Surface
from workbench.estimators.boxes import FEWEST_BOXED, BoxedAscent
from workbench.estimators.collapse import Collapses
from workbench.estimators.gaussians import Gaussians
from workbench.estimators.kinks import KinkedAscent, find_kinks
from workbench.estimators.pieces import pieces_of, switched_terms
from workbench.estimators.problem import Problem
from workbench.estimators.space import Space
from workbench.estimators.summits import Summit
from workbench.estimators.supports import CollapseError, fixed_supports
from workbench.estimators.tallies import tally_for
from workbench.language.folding import Array
from workbench.language.graph import Variable

_FAR_BELOW = -1e4
"""For each row. Below this, a small scale is a poor start and not a pole."""

type Update = Callable[[Array, Expectations, bool], None]
"""Changes the values in place. It may break their order, if the last argument is false."""


class Search:
    """All that the climbs on one problem share, and none of them changes."""

    def __init__(self, problem: Problem, has_closed_forms: bool = True) -> None:
        self.problem = problem
        self.pieces = pieces_of(problem.plan)
        self.updates: list[Update] = []
        solved = self._add_updates() if has_closed_forms else []
        self.numerical = [variable for variable in problem.variables if variable not in solved]
        self.space = Space(problem, self.numerical) if self.numerical else None
        if self.space is not None:
            _ = self.space.objective  # Lowered now, and not by several threads at once.
        self._kinks = find_kinks(problem)
        self.expectation = _expectation(problem) if solved else None

    @property
    def cost(self) -> float:
        """Of its dearest gradient, in rough nanoseconds."""
        programs = self.space and self.space.objective, self.expectation and self.expectation.program
        return max(cost_of(program) for program in programs if program)

    @cached_property
    def plain(self) -> Space:
        """The objective as a function of the values themselves."""
        return Space(self.problem)

    @cached_property
    def collapses(self) -> Collapses:
        return Collapses(self.plain, self.pieces, self.numerical)

    def _add_updates(self) -> list[Variable]:
        """Parameters that share a term with a numerical one join it, since taking turns would zigzag."""
        problem, supports = self.problem, fixed_supports(self.problem)
        for variable in problem.parents([n for term in switched_terms(problem.plan) for n in term.nodes]):
            supports.pop(variable, None)
        parents = {piece: problem.parents(piece.term.nodes) for piece in self.pieces}
        uses = {v: [piece for piece in self.pieces if v in parents[piece]] for v in problem.variables}
        while True:
            gaussians = Gaussians(problem, supports, uses)
            updates: dict[Variable, Update] = dict.fromkeys(gaussians.solved, gaussians)
            for variable, support in supports.items():
                if variable not in updates and (tally := tally_for(problem, support, uses[variable])):
                    updates[variable] = tally
            tied = {v for group in parents.values() if not updates.keys() >= set(group) for v in group}
            if not tied & updates.keys():
                self.updates += dict.fromkeys(updates.values())
                return list(updates)
            supports = {variable: support for variable, support in supports.items() if variable not in tied}

    def ascent_from(self, position: Array) -> Ascent | KinkedAscent:
        space = self.space
        assert space is not None
        surface, kinks = Surface(space.objective, position, space.is_free), np.full(space.size, np.nan)
        for variable, places in self.problem.places.items():
            if not np.isnan(own := self._kinks[places.ravel()]).all():
                kinks[space.blocks[variable.name]] = own
        kinks = kinks[space.is_free]
        if not np.isnan(kinks).all():
            return KinkedAscent(surface, kinks)
        # A lone parameter with a bound is mostly a scale, whose logarithm suits it.
        counts = space.bound_counts.copy()
        counts[[block.start for block in space.blocks.values() if block.stop == block.start + 1]] = 0
        is_boxed = np.count_nonzero(counts) >= FEWEST_BOXED
        return BoxedAscent(surface, counts[space.is_free]) if is_boxed else Ascent(surface)

    @property
    def smooth_space(self) -> Space | None:
        """If it is all numerical, and has neither latents nor known kinks."""
        is_smooth = not (self.updates or self.problem.plan.steps) and np.isnan(self._kinks).all()
        return self.space if is_smooth else None

    def maximise(self, values: Array, found: Expectations, keeps_order: bool = True) -> None:
        for update in self.updates:
            update(values, found, keeps_order)


def _expectation(problem: Problem) -> Expectation:
    latents = problem.latents or Latents(problem.plan, problem.variables)
    return latents.expectation_with(problem.plan.others)


class Climb:
    """`trace` has the objective after each iteration. `collapsed` names what ended it, if anything did."""

    def __init__(self, search: Search, values: Array) -> None:
        self.search, self.values = search, values.copy()
        self.trace: list[float] = []
        self.height = -inf
        self.collapsed: str | None = None
        self.summit: Summit | None = None
        self._gains = inf, inf
        self._position = None if search.space is None else search.space.position_of(values)

    def end_at(self, surface: Surface, summit: Summit) -> None:
        """Takes the surface's point, which is on that summit, for the maximum."""
        self.summit = summit
        self._position, self.height, self._gains = surface.position, surface.height, (inf, 0.0)
        self.values, self.trace = summit.space.values(surface.position), [surface.height]

    @property
    def remaining(self) -> float:
        """What is left to gain, if the gains go on shrinking at their present rate (Aitken)."""
        earlier, last = self._gains
        if last <= 4e-16 * abs(self.height) < inf:
            return 0.0
        return last / (1 - last / earlier) if last < earlier else inf

    def might_reach(self, height: float, iterations: int) -> bool:
        """At its present pace."""
        return self.height + iterations * self._gains[1] >= height

    def advance(self, iterations: int, tolerance: float, is_stopped: Callable[[], bool]) -> None:
        """Until the trace has that length, or less than `tolerance` remains. Tapes last only as long."""
        search, space = self.search, self.search.space
        expect = search.expectation and search.expectation.copy()
        ascent = None
        if space is not None and self._position is not None:
            ascent = search.ascent_from(self._position)
            self.values = space.values(self._position)
            self.height = ascent.surface.height
        found = expect(self.values) if expect else None
        self.height = found.log_density if found else self.height
        try:
            while len(self.trace) < iterations and self.remaining >= tolerance and not is_stopped():
                if self.height == -inf:
                    return
                if found is not None:
                    search.maximise(self.values, found)
                height = self._ascend(ascent) if ascent else -inf
                if expect:
                    found = expect(self.values)
                    height = found.log_density
                self._gains = self._gains[1], height - self.height
                self.height = height
                self.trace.append(height)
        except CollapseError as collapse:
            self.collapsed = collapse.name

    def _ascend(self, ascent: Ascent | KinkedAscent) -> float:
        search, space = self.search, self.search.space
        assert space is not None
        position = ascent.surface.position.copy()
        for variable in space.variables:
            if variable not in search.numerical:
                position[space.blocks[variable.name]] = self.values[search.problem.places[variable]].ravel()
        ascent.surface.move_to(position)
        ascent()
        self._position = ascent.surface.position
        self.values = space.values(self._position)
        if ascent.surface.height < _FAR_BELOW * search.problem.rows:
            return ascent.surface.height
        with np.errstate(all="ignore"):
            search.collapses.check_scales(self.values)
            search.collapses.check_edges(self.values)
        return ascent.surface.height
