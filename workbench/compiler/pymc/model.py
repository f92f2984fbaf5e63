"""A graph as a `pymc.Model`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm

from workbench.compiler.latents.elimination import Elimination
from workbench.compiler.latents.planning import Plan
from workbench.compiler.pymc import custom
from workbench.compiler.pymc.carriers import carrier
from workbench.compiler.pymc.takes import Tensor
from workbench.compiler.pymc.tensors import Translation, double
from workbench.compiler.pymc.twins import has_twin, twin, unchecked
from workbench.language.dimensions import Dimensions
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.labels import Value
from workbench.language.laws import Law, total
from workbench.language.nodes import Node, constant
from workbench.language.traversal import Substitution, varies, walk


def to_pymc(
    graph: Graph, twins: bool = True, plan: Plan | None = None, inputs: Mapping[Node, Tensor] | None = None
) -> pm.Model:
    """The latents of `plan` are summed out, in one potential that has every term that depends on them.

    Without `twins`, every density and transform is the workbench's own, in PyTensor's operations.
    `inputs` stand for any `variable` nodes that are no parameters.
    """
    plan = plan or Plan([], list(graph.terms))
    summed = {step.variable.node: step.variable for step in plan.steps}
    any_state = Substitution({x: constant(np.full(x.shape, float(v.states[0]))) for x, v in summed.items()})

    def is_summed(nodes: list[Node]) -> bool:
        return any(node in summed for node in walk(nodes, varies))

    builder = _Builder(graph, twins)
    builder.translate.done |= inputs or {}
    for variable in graph.parameters:
        if variable.node in summed:
            continue
        if variable.is_latent:
            builder.add_latent(variable)
        elif is_summed(variable.law.nodes):
            # The plan has its density, and its support is the same in every state.
            builder.add_support(variable, variable.law.map(any_state))
        else:
            builder.add_variable(variable.name, variable.law, variable.node, variable.value)
    for term in plan.others:
        if term.role is not Role.PRIOR:
            builder.add_term(term)
    if summed:
        builder.add_potential(
            "summed_out", builder.translate(total(Elimination(plan, splits_tables=False).parts))
        )
    for name, value in graph.named.items():
        if not is_summed([value.node]):
            pm.Deterministic(name, builder.translate(value.node), builder.model, builder.dims(name, value))
    return builder.model


class _Builder:
    def __init__(self, graph: Graph, twins: bool) -> None:
        self.model = pm.Model(model=None)
        self.translate = Translation()
        self._twins = twins
        self._observed = {variable.name: variable.value for variable in graph.observed}
        self._names = Dimensions([*graph.named, *self._observed, *(v.name for v in graph.parameters)])

    def dims(self, name: str, value: Value | None) -> tuple[str, ...] | None:
        if value is None or not any(value.axes):
            return None
        dims = self._names.of(name, value)
        for dim in dims:
            self.model.add_coord(dim, self._names.coordinates[dim].tolist())
        return dims

    def add_variable(self, name: str, law: Law, x: Node, labelled: Value | None) -> None:
        """It is observed if `x` is data."""
        uses_twin = self._twins and has_twin(law)
        keywords: dict[str, Any] = {"observed": x.numbers} if x.is_constant else {}
        if uses_twin and not law.is_ordered:
            variable = twin(law, x.shape, self.translate)
            if penalties := unchecked(law):
                self.add_potential(f"{name}_arguments", self.translate(total(penalties)))
        else:
            variable = custom.custom(law, x, self.translate, uses_twin)
            if not x.is_constant:
                keywords["default_transform"] = custom.transform(law, x.shape)
        variable = self.model.register_rv(variable, name, dims=self.dims(name, labelled), **keywords)
        if not x.is_constant:
            self.translate.done[x] = variable.astype("float64")

    def add_support(self, variable: Variable, law: Law) -> None:
        x = variable.node
        self.translate.done[x] = self.model.register_rv(
            custom.custom(law, x, self.translate, uses_twin=False, has_density=False),
            variable.name,
            dims=self.dims(variable.name, variable.value),
            default_transform=custom.transform(law, x.shape),
        )

    def add_latent(self, latent: Variable) -> None:
        name, law, x = latent.name, latent.law, latent.node
        if self._twins and has_twin(law) and not law.is_ordered:
            self.add_variable(name, law, x, latent.value)
            return
        variable, own_density = carrier(latent)
        variable = self.model.register_rv(variable, name, dims=self.dims(name, latent.value))
        # A density takes `x` itself to be within its range, but PyMC proposes values outside it.
        proposed = Node("variable", (), x.shape)
        self.translate.done[x] = self.translate.done[proposed] = variable.astype("float64")
        density = self.translate(total(law.log_density(proposed)))
        self.add_potential(f"{name}_density", density - double(own_density))

    def add_term(self, term: Term) -> None:
        law, name = term.law, term.name
        if law is None:
            self.add_potential(name, self.translate(term.value))
        elif term.value.is_constant:
            # Missing cells leave part of a variable, or several parts, without its labels.
            whole = self._observed[name] if self._observed[name].shape == term.value.shape else None
            self.add_variable(
                self._names.unused(name) if name in self.model else name, law, term.value, whole
            )
        else:
            density = custom.log_density(law, term.value, self.translate, self._twins and has_twin(law))
            self.add_potential(f"{name}_density", density)

    def add_potential(self, wish: str, density: Tensor) -> None:
        """PyMC renames what it is given, which may be a variable."""
        pm.Potential(self._names.unused(wish), density.copy(), self.model)
