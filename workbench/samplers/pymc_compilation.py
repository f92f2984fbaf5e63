"""What PyTensor compiles for one of PyMC's samplers. It serves every run on the same model."""

from collections.abc import Callable
from functools import cache
from typing import Any

from workbench.compiler.pymc import steps


class Compilation:
    """`translate` gives the `pymc.Model` of a graph, with or without twins. Its data may be in shared
    variables.
    """

    def __init__(self, translate: Callable[[bool], Any]) -> None:
        self.translated = cache(translate)
        self.unconstrainer, self.constrainer = cache(steps.unconstrainer), cache(steps.constrainer)
        self.unflattener = cache(steps.unflattener)
        self._steppers: dict[Any, steps.Stepper] = {}

    def stepper(self, name: str, model: Any, point: steps.Point, options: dict[str, Any]) -> steps.Stepper:
        if model not in self._steppers:
            self._steppers[model] = steps.STEPPERS[name](model, point, **options)
        self._steppers[model].evaluations = 0
        return self._steppers[model]
