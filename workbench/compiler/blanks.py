"""A density that is lowered once, with blanks for its outcomes, and then filled with one data set after
another.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

from workbench.compiler.densities import Posterior
from workbench.compiler.latents.planning import Plan
from workbench.compiler.priors import KeptPriorDraws, PriorDraws
from workbench.language.folding import Array
from workbench.language.graph import Graph
from workbench.language.nodes import Node
from workbench.language.traversal import Substitution


class BlankPosterior(Posterior):
    """The `blanks` are `variable` nodes in the terms of `graph`, which no parameter's law reads.

    The rewrites that need their values do not fire, so a gradient costs more than it would with them.
    """

    def __init__(self, graph: Graph, rewrites: bool, blanks: Sequence[Node]) -> None:
        self._blanks = blanks
        super().__init__(graph, rewrites)

    @cached_property
    def prior_draws(self) -> PriorDraws:
        return KeptPriorDraws(self)

    def filled(self, graph: Graph, values: Sequence[Array]) -> Posterior:
        """That of `graph`, which has `values` in the blanks. The two share their position and recorders."""
        program, fired = self._lowering
        other = copy(self)
        other.graph, other.plan = graph, Plan([], list(graph.terms))
        other._blanks, other._lowering = (), (program.filled(values), fired)
        other.prior_draws, other.at_position = self.prior_draws, Substitution(self.at_position.done)
        return other
