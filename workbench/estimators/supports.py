"""Closed-form estimates under bounds and order."""

from dataclasses import dataclass
from math import inf

import numpy as np

from workbench.estimators.problem import Problem
from workbench.language.folding import Array
from workbench.language.graph import Variable


class CollapseError(Exception):
    """The objective rises without limit as a variable tends to the edge of its support."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


@dataclass(frozen=True, eq=False)
class Support:
    """A variable's flat places in the vector of values, and its constant bounds."""

    variable: Variable
    places: Array
    lower: Array
    upper: Array

    @property
    def is_unconstrained(self) -> bool:
        is_bounded = np.isfinite(self.lower).any() or np.isfinite(self.upper).any()
        return not (is_bounded or self.variable.law.is_ordered)

    def ordered(self, ratios: Array, weights: Array, is_increasing: bool = True) -> Array:
        """In an exponential family, the ordered estimate is the isotonic regression of the free one."""
        if not self.variable.law.is_ordered:
            return ratios
        from scipy.optimize import isotonic_regression

        length = self.variable.node.shape[-1]
        rows = zip(ratios.reshape(-1, length), np.maximum(weights, 1e-100).reshape(-1, length), strict=True)
        return np.concatenate(
            [isotonic_regression(y, weights=w, increasing=is_increasing).x for y, w in rows]
        )

    def store(self, values: Array, sums: Array, weights: Array, power: float, keeps_order: bool) -> None:
        """Sets each element to `(sums / weights) ** power`, as far as it can. One with no weight stays."""
        with np.errstate(all="ignore"):
            ratios = np.where(weights > 1e-200, sums / weights, values[self.places] ** (1 / power))
            ratios = self.ordered(ratios, weights, power > 0) if keeps_order else ratios
            values[self.places] = np.minimum(np.maximum(ratios**power, self.lower), self.upper)


def fixed_supports(problem: Problem) -> dict[Variable, Support]:
    """Of the variables whose bounds neither depend on another variable nor are another's."""
    supports = {}
    bounding = problem.parents([end for v in problem.variables for end in v.law.bounds if end is not None])
    for variable in problem.variables:
        ends = [end for end in variable.law.bounds if end is not None]
        is_level = not variable.law.is_ordered or all(end.size == 1 for end in ends)
        if variable not in bounding and is_level and all(end.is_constant for end in ends):
            lower, upper = (
                np.broadcast_to(far if end is None else end.numbers, variable.node.shape).ravel()
                for end, far in zip(variable.law.bounds, (-inf, inf), strict=True)
            )
            supports[variable] = Support(variable, problem.places[variable].ravel(), lower, upper)
    return supports
