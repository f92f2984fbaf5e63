"""A checked model: its variables, the terms of its log density, and its named values."""

from dataclasses import dataclass, field
from enum import Enum

from workbench.errors import Place
from workbench.language.folding import Array
from workbench.language.labels import Value
from workbench.language.laws import Law
from workbench.language.nodes import Node


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter, whose value is a `variable` node, or an observed variable, whose value is its data.

    Missing cells that other variables need are a parameter that `is_imputed`. Its law gives only
    its support: its density is part of the observed variable's term.
    """

    name: str
    law: Law
    value: Value
    place: Place
    is_imputed: bool = False

    @property
    def node(self) -> Node:
        return self.value.node

    @property
    def is_improper(self) -> bool:
        return not self.is_imputed and not self.law.distribution.is_proper and None in self.law.bounds


class Role(Enum):
    PRIOR = "prior"
    LIKELIHOOD = "likelihood"
    TARGET = "target"


@dataclass(frozen=True, eq=False)
class Term:
    """The log density of `value` under `law` or, for `target +=`, the sum of `value` itself.

    A likelihood holds only the cells that are not missing, so one variable may have several.
    """

    name: str
    role: Role
    value: Node
    law: Law | None
    place: Place

    @property
    def nodes(self) -> list[Node]:
        return [self.value, *(self.law.nodes if self.law else ())]


@dataclass(frozen=True)
class Graph:
    """Each parameter comes after those that its law depends on.

    `named` are the named values that depend on parameters, and `truth` is what `simulate` used.
    """

    parameters: tuple[Variable, ...]
    observed: tuple[Variable, ...]
    terms: tuple[Term, ...]
    named: dict[str, Value]
    notices: tuple[str, ...] = ()
    truth: dict[str, Array] = field(default_factory=dict)
