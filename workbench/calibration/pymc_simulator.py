"""Simulates from a PyMC model, and gives it new outcomes without compiling it again."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np

from workbench.calibration.simulator import Simulated, Simulator, Values, refusal
from workbench.errors import InputError
from workbench.foreign.pymc_graph import untransformed
from workbench.foreign.pymc_posterior import compiling
from workbench.language.cells import listing
from workbench.language.folding import Array
from workbench.model import Model
from workbench.workflow.foreign.functions import ByDraw, drawer, posterior_of


class PymcSimulator(Simulator):
    """What the model reads from its data, other than through an observed variable, stays as it is."""

    block = 1

    def __init__(self, model: Model, named: Sequence[str]) -> None:
        super().__init__(model, named)
        posterior = posterior_of(model)
        if names := posterior.potentials:
            cause = f"nothing can be drawn from the potential {listing(names)}"
            raise InputError(refusal(cause, "Write it as a distribution."), key=("model",))
        if names := posterior.unnormalised:
            cause = f"the prior of {listing(names)} is improper, or has a transform that PyMC's draws ignore"
            raise InputError(refusal(cause, "Give it a plain, proper one."), key=("model",))
        self._draw = drawer(model, (), [*model.parameters, *model.observed], ("model",))
        self._refitted = copy(model)
        with compiling():
            self._refitted.foreign = self._refitted.posterior = self._open = posterior.opened()
            plain = untransformed(posterior.model)
            plain.rvs_to_values.update({plain[name]: x for name, x in self._open.outcomes.items()})
            outputs = [*plain.replace_rvs_by_values([plain[name] for name in named]), plain.observedlogp]
            self._derive = ByDraw({x.name: plain.rvs_to_values[x] for x in plain.free_RVs}, outputs)

    def draw(self, generator: np.random.Generator) -> Simulated:
        self._draw.seed(generator)
        shapes = self.model.parameters | self.model.observed
        try:
            values = dict(zip(shapes, self._draw({}, [0]), strict=True))
        except (ValueError, ArithmeticError):
            return Simulated({}, {}, np.full(1, np.nan))
        truth = {name: values[name].reshape(1, -1) for name in self.model.parameters}
        data = {name: values[name] for name in self.model.observed}
        return Simulated(truth, data, self.derived(truth, {name: x[0] for name, x in data.items()})[-1])

    def given(self, data: Values) -> Model:
        self._open.observe(data)
        return self._refitted

    def derived(self, points: Mapping[str, Array], data: Values) -> list[Array]:
        self._open.observe(data)
        values = {name: points[name].reshape(-1, *shape) for name, shape in self.model.parameters.items()}
        return self._derive(values, range(len(next(iter(values.values())))))
