"""A graph as a `pymc.Model`."""

from typing import Any

import pymc as pm

from workbench.compiler.pymc import custom
from workbench.compiler.pymc.takes import Tensor
from workbench.compiler.pymc.tensors import Translation
from workbench.compiler.pymc.twins import has_twin, twin, unchecked
from workbench.language.dimensions import Dimensions
from workbench.language.graph import Graph, Role, Term
from workbench.language.labels import Value
from workbench.language.laws import Law, total
from workbench.language.nodes import Node


def to_pymc(graph: Graph, twins: bool = True) -> pm.Model:
    """Without `twins`, every density and transform is the workbench's own, in PyTensor's operations."""
    builder = _Builder(graph, twins)
    for variable in graph.parameters:
        builder.add_variable(variable.name, variable.law, variable.node, variable.value)
    for term in graph.terms:
        if term.role is not Role.PRIOR:
            builder.add_term(term)
    for name, value in graph.named.items():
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
                self._add_potential(f"{name}_arguments", self.translate(total(penalties)))
        else:
            variable = custom.custom(law, x, self.translate, uses_twin)
            if not x.is_constant:
                keywords["default_transform"] = custom.transform(law, x.shape)
        variable = self.model.register_rv(variable, name, dims=self.dims(name, labelled), **keywords)
        if not x.is_constant:
            self.translate.done[x] = variable

    def add_term(self, term: Term) -> None:
        law, name = term.law, term.name
        if law is None:
            self._add_potential(name, self.translate(term.value))
        elif term.value.is_constant:
            # Missing cells leave part of a variable, or several parts, without its labels.
            whole = self._observed[name] if self._observed[name].shape == term.value.shape else None
            self.add_variable(
                self._names.unused(name) if name in self.model else name, law, term.value, whole
            )
        else:
            density = custom.log_density(law, term.value, self.translate, self._twins and has_twin(law))
            self._add_potential(f"{name}_density", density)

    def _add_potential(self, wish: str, density: Tensor) -> None:
        """PyMC renames what it is given, which may be a variable."""
        pm.Potential(self._names.unused(wish), density.copy(), self.model)
