"""When a run of `auto` diverges, it is run again with more care. When it mixes slowly, NUTS does more."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from workbench.errors import SamplingError
from workbench.samplers.auto import LARGE_NUTS_SHARE, Care, auto, lean_on_nuts
from workbench.samplers.centring import hierarchical_effects
from workbench.samplers.driver import Driver
from workbench.samplers.hamiltonian import is_tuned
from workbench.samplers.options import NutsOptions
from workbench.samplers.pace import Pace
from workbench.samplers.relay import Turn
from workbench.samplers.runner import Attributes, Draws, Request, Runner, State

MOST_REHEARSED_COST = 20_000  # nanoseconds for a gradient
PATIENCE = 2000  # draws in a chain
CAREFUL = Care(rejection=0.02, least_rejection=0.005, tolerance=0.7, starts_warm=False)


def _remedies(request: Request, options: NutsOptions) -> Iterator[tuple[str, Care]]:
    """None overrides an option that the user gave."""
    if not is_tuned(request, options):
        return
    if options.target_accept is None:
        yield "smaller steps", CAREFUL
    if hierarchical_effects(request.model.reduced):
        yield "every hierarchical effect non-centred", replace(CAREFUL, noncentres_all=True)


def _divergences(draws: Draws) -> int:
    return int(np.count_nonzero(draws.statistics.get("diverging", 0)))


@dataclass(frozen=True)
class _Course:
    """What has been decided. Attempt 0 is the usual one, and attempt n has remedy n."""

    judged: int = 0
    attempts: int = 1
    kept: int = 0
    leans_on_nuts: bool = False
    tried: Sequence[str] = ()
    discarded_evaluations: int = 0


class Remedial(Runner):
    """Each remedy is tried once, from the start. The run with the fewest divergences is kept, whole.

    A round is the calls of `draw` with one `judged`. Each call decides afresh from the course at which the
    round opened, so one that follows a stop, or asks for more, decides as a single call would have.
    """

    def __init__(self, request: Request) -> None:
        assert isinstance(request.sampler.options, NutsOptions)
        self._request, self._options = request, request.sampler.options
        self._drivers = {0: Driver(request, auto(request, self._options))}
        self.description = self._drivers[0].description
        self._opening = self._course = _Course()

    @cached_property
    def _remedies(self) -> list[tuple[str, Care]]:
        return list(_remedies(self._request, self._options))

    def _driver(self, attempt: int) -> Driver:
        if attempt not in self._drivers:
            recipe = auto(self._request, self._options, self._remedies[attempt - 1][1])
            self._drivers[attempt] = Driver(self._request, recipe, attempt)
        return self._drivers[attempt]

    def compile(self) -> None:
        self._driver(self._course.kept).compile()

    def rehearse(self) -> str | None:
        """What the warm-up of one chain chooses, or None if that would take long or fails."""
        if self._request.model.reduced.cost > MOST_REHEARSED_COST or self._request.warmup(0) > 10_000:
            return None
        settings = self._request.settings.model_copy(update={"chains": 1, "thin": 1})
        request = replace(self._request, settings=settings)
        driver = Driver(request, auto(request, self._options))
        try:
            driver.draw(1, Pace())
        except SamplingError:
            return None
        return str(driver.attributes()["description"])

    def _open_round(self, judged: int) -> None:
        course = replace(self._course, judged=judged)
        if judged >= PATIENCE and lean_on_nuts(self._driver(course.kept).chains):
            note = (
                f"The chains had not converged in {judged:,} draws each, so from there on NUTS made "
                f"{LARGE_NUTS_SHARE:.0%} of the transitions."
            )
            course = replace(course, leans_on_nuts=True, tried=[*course.tried, note])
        self._opening = course
        self._drivers = {course.kept: self._drivers[course.kept]}

    def draw(self, count: int, pace: Pace, judged: int = 0) -> Draws:
        if judged > self._opening.judged:
            self._open_round(judged)
        course = self._course = self._opening
        if course.leans_on_nuts:
            # A chain may have been saved just before the round opened.
            lean_on_nuts(self._driver(course.kept).chains)
        draws = self._driver(course.kept).draw(count, pace)
        while (before := _divergences(draws)) and (attempt := course.attempts) <= len(self._remedies):
            again = self._driver(attempt).draw(count, pace)
            after = _divergences(again)
            verdict = "which was kept" if after < before else "which was discarded"
            note = (
                f"{before:,} of the transitions diverged, so sampling was run again with "
                f"{self._remedies[attempt - 1][0]}. {after or 'None'} diverged in that run, {verdict}."
            )
            discarded = self._driver(course.kept if after < before else attempt)
            if after < before:
                course, draws = replace(course, kept=attempt, leans_on_nuts=False), again
            course = self._course = replace(
                course,
                attempts=attempt + 1,
                tried=[*course.tried, note],
                discarded_evaluations=course.discarded_evaluations
                + int(discarded.attributes()["evaluations"]),
            )
        return draws

    def serve(self, turn: Turn) -> State:
        return self._driver(turn.attempt).serve(turn)

    def so_far(self) -> Draws | None:
        return self._driver(self._course.kept).so_far()

    def attributes(self) -> Attributes:
        course = self._course
        own = self._driver(course.kept).attributes()
        evaluations = int(own["evaluations"]) + course.discarded_evaluations
        return own | {"evaluations": evaluations, "remedies": json.dumps(course.tried)}

    def save(self) -> State:
        return {
            "opening": asdict(self._opening),
            "course": asdict(self._course),
            "attempts": {str(attempt): driver.save() for attempt, driver in self._drivers.items()},
        }

    def load(self, state: State, keeps_rounds: bool = True) -> int:
        if keeps_rounds:
            self._opening, self._course = _Course(**state["opening"]), _Course(**state["course"])
        elif state["opening"]["tried"]:
            return 0  # other rounds would have made other choices, so the chains must start again
        return sum(self._driver(int(attempt)).load(saved) for attempt, saved in state["attempts"].items())
