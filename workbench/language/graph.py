"""A checked model: its variables, the terms of its log density, and its named values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from workbench.errors import Place
from workbench.language.folding import Array
from workbench.language.labels import Value
from workbench.language.laws import Law
from workbench.language.nodes import Node

MOST_STATES = 2**53


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter, whose value is a `variable` node, or an observed variable, whose value is its data.

    Missing cells that other variables need are a parameter that `is_imputed`. Its law gives only
    its support: its density is part of the observed variable's term.

    A discrete parameter is a latent. With `levels` its node holds their positions, and `shown` the
    levels. If it is partly observed, `known` has its data, with NaN for the rest.
    """

    name: str
    law: Law
    value: Value
    place: Place
    is_imputed: bool = False
    shown: Value | None = None
    known: Node | None = None

    @property
    def node(self) -> Node:
        return self.value.node

    @property
    def is_latent(self) -> bool:
        return self.node.span is not None

    @property
    def states(self) -> range:
        """The values that a latent can take. Empty if there is no end to them."""
        assert self.node.span is not None
        low, high = self.node.span
        return range(int(low), int(high) + 1) if high - low < MOST_STATES else range(0)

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

    A likelihood holds only the cells that are not missing, so one variable may have several. Then `cells`
    has, for each element of `value`, its flat position in the variable.
    """

    name: str
    role: Role
    value: Node
    law: Law | None
    place: Place
    cells: Array | None = None

    @property
    def nodes(self) -> list[Node]:
        return [self.value, *(self.law.nodes if self.law else ())]

    @property
    def parts(self) -> list[Node]:
        """Nodes whose elements sum to it."""
        return self.law.log_density(self.value) if self.law else [self.value]

    def map(self, change: Callable[[Node], Node]) -> "Term":
        return Term(
            self.name,
            self.role,
            change(self.value),
            self.law and self.law.map(change),
            self.place,
            self.cells,
        )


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

    @property
    def continuous(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.parameters if not variable.is_latent)

    @property
    def latents(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.parameters if variable.is_latent)
