"""A problem's objective in coordinates that suit a search, with no Jacobian."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from cython_kernels.tape.code import Program
from cython_kernels.tape.tape import Tape
from workbench.compiler.densities import Posterior
from workbench.compiler.latents.elimination import Elimination
from workbench.compiler.lowering import lower_density
from workbench.compiler.rewrites.pipeline import rewrite
from workbench.compiler.summands import Sum
from workbench.compiler.transforms import Transform, transform_for
from workbench.estimators.problem import Problem
from workbench.language import domains
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.laws import Law

FARTHEST = 30.0


class Space(Posterior):
    """The variables in `free` are unconstrained, those in `charts` as given, and the rest as they are.

    Where a coordinate is the logarithm or the logit of one element, `bound_counts` is 1 or 2.
    """

    def __init__(
        self, problem: Problem, free: Collection[Variable] = (), charts: Mapping[Variable, Transform] = {}
    ) -> None:
        self.problem, self._free, self._charts = problem, free, charts
        super().__init__(
            replace(problem.graph, parameters=problem.variables, terms=()), is_unconstrained=False
        )
        self.is_free, self.bound_counts = np.zeros(self.size, bool), np.zeros(self.size, int)
        for variable in free:
            self.is_free[self.blocks[variable.name]] = True
            if not (variable.law.is_ordered or variable.law.distribution.domain):
                counts = self.bound_counts[self.blocks[variable.name]].reshape(variable.node.shape)
                for end in filter(None, variable.law.bounds):
                    counts += np.isfinite(end.numbers) if end.is_constant else 1

    def _transform(self, variable: Variable, law: Law) -> Transform:
        if variable in self._free:
            return transform_for(law, variable.node.shape)
        return self._charts.get(variable) or super()._transform(variable, law)

    @cached_property
    def sum(self) -> Sum:
        """The objective, rewritten. It is minus infinity outside the supports."""
        plan = self.problem.plan
        parts = self.parts(plan.others)
        for variable in self.variables:
            if variable not in self._free:
                tests = variable.law.support_tests(variable.node)
                parts += [domains.log_indicator(self.at_position(test)) for test in tests]
        return rewrite([*parts, *Elimination(plan, self.located).parts], self.position, batches=False)[0]

    @cached_property
    def objective(self) -> Program:
        return lower_density(self.sum, self.position)

    @cached_property
    def _tape(self) -> Tape:
        return Tape(self.objective)

    def height(self, position: Array) -> float:
        """For one thread at a time."""
        return float(self._tape.evaluate(position[None], with_gradient=False)[0][0])

    def values(self, position: Array) -> Array:
        return np.asarray(self.constrain.flat(position[None])[0])

    def position_of(self, values: Array) -> Array:
        """Values on the edge of their support are moved just inside it."""
        values = values.copy()
        for variable in self._free:
            if variable.law.distribution.domain is domains.SIMPLEX:
                values[self.problem.places[variable]] += np.exp(-FARTHEST)
        position = self.unconstrain.flat(values[None])[0]
        return np.asarray(np.nan_to_num(position, nan=0.0, posinf=FARTHEST, neginf=-FARTHEST))
