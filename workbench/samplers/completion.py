"""After a model with discrete latents is sampled: its states, and the values that depend on them."""

from dataclasses import dataclass, field

import numpy as np

from workbench.compiler.functions import Function, split
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.labels import Labels, Value
from workbench.language.nodes import constant
from workbench.language.traversal import varies, walk
from workbench.samplers.runner import Request

MOST_AVERAGED = 200
FEWEST_AVERAGED = 20
AVERAGING_NANOSECONDS = 2e9


@dataclass(frozen=True)
class Completed:
    """The draws to store, and for each latent `<name>_probability` and `<name>_most_probable`."""

    posterior: dict[str, Array]
    states: dict[str, Value] = field(default_factory=dict)


class Completion:
    """A sampler stores `recorded`. Unless it `holds_latents`, the states are drawn here."""

    def __init__(self, request: Request, holds_latents: bool) -> None:
        self._request = request
        model, kept = request.model, request.kept
        self.recorded = kept
        self._latents = model.latents if model.posterior.plan.steps else None
        if not model.graph.latents:
            return
        used = set(walk([value.node for value in kept.values()], varies))
        self._needed = [variable for variable in model.graph.latents if variable.node in used]
        self._inputs = [*model.graph.continuous, *self._needed]
        stored = self._inputs if holds_latents else model.graph.continuous
        self.recorded = {variable.name: variable.value for variable in stored}
        self._function = Function([v.node for v in self._inputs], [value.node for value in kept.values()])
        self._draw = self._latents.draw if self._latents and self._needed and not holds_latents else None
        self._summaries = self._latents and (self._latents.expectation.copy(), self._latents.best)

    def __call__(self, recorded: dict[str, Array]) -> Completed:
        request, graph = self._request, self._request.model.graph
        if not graph.latents:
            return Completed(recorded)
        chains, count = next(iter(recorded.values())).shape[:2]
        values = {name: draws.reshape(chains * count, -1) for name, draws in recorded.items()}
        continuous = np.hstack([np.empty((chains * count, 0)), *(values[v.name] for v in graph.continuous)])
        if self._latents and self._draw:
            drawn = self._draw(continuous, request.bit_generator(request.settings.chains + 1))
            values |= {
                v.name: z.reshape(len(z), -1) for v, z in zip(self._latents.variables, drawn, strict=True)
            }
        rows = self._function.flat(np.hstack([values[variable.name] for variable in self._inputs]))
        posterior = dict(
            zip(request.kept, split(rows.reshape(chains, count, -1), self._function.shapes), strict=True)
        )
        for variable in graph.latents:
            if variable.name in posterior:
                posterior[variable.name] = _typed(variable, posterior[variable.name])
        return Completed(posterior, self._states(continuous))

    def _states(self, continuous: Array) -> dict[str, Value]:
        """The most probable states are those under whichever of the averaged draws fits the data best."""
        if not self._latents or not self._summaries:
            return {}
        expectation, best = self._summaries
        affordable = AVERAGING_NANOSECONDS // self._request.model.posterior.cost
        count = (
            min(len(continuous), int(np.clip(affordable, FEWEST_AVERAGED, MOST_AVERAGED)))
            if continuous.size
            else 1
        )
        points = continuous[np.linspace(0, len(continuous) - 1, count).astype(int)]
        steps = self._latents.plan.steps
        totals = [np.zeros((len(step.variable.states), step.variable.node.size)) for step in steps]
        fits = []
        for point in points:
            found = expectation(point)
            fits.append(found.log_density)
            for step, total in zip(steps, totals, strict=True):
                found.add_marginal(step, total)
        states = {}
        for variable, total, path in zip(
            self._latents.variables, totals, best(points[[np.argmax(fits)]]), strict=True
        ):
            levels, name, axes = variable.law.levels, variable.name, variable.value.axes
            labels = Labels(f"{name}_state", np.array(variable.states) if levels is None else levels)
            probabilities = (total.T / count).reshape(*variable.node.shape, -1)
            states[f"{name}_probability"] = Value(constant(probabilities), (*axes, labels))
            chosen = path[0] if levels is None else levels[path[0].astype(np.intp)]
            states[f"{name}_most_probable"] = Value(constant(_typed(variable, chosen)), axes)
        return states


def _typed(variable: Variable, states: Array) -> Array:
    return np.asarray(states, np.int64 if variable.law.levels is None else variable.law.levels.dtype)
