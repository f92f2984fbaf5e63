"""A graph's log density, on unconstrained values for samplers or on the user's own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import accumulate
from math import prod

from cython_kernels.tape.code import Program
from cython_kernels.tape.tape import Tape
from workbench.compiler.functions import Function
from workbench.compiler.latents.elimination import Elimination
from workbench.compiler.latents.planning import Plan
from workbench.compiler.lowering import cost_of, lower_density
from workbench.compiler.priors import PriorDraws
from workbench.compiler.rewrites.hierarchies import Hierarchy, find_hierarchies
from workbench.compiler.rewrites.multipliers import with_multipliers
from workbench.compiler.rewrites.noncentre import Centring, partly_centred
from workbench.compiler.rewrites.pipeline import rewrite
from workbench.compiler.rewrites.recursions import with_recursions
from workbench.compiler.rewrites.share import share
from workbench.compiler.rewrites.trials import fuse_trials
from workbench.compiler.summands import collect
from workbench.compiler.transforms import Transform, transform_for
from workbench.language import arrays
from workbench.language.cells import listing
from workbench.language.folding import Array, Shape
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.laws import Law, total
from workbench.language.nodes import Node, constant
from workbench.language.traversal import Substitution, varies, walk


class Posterior:
    """The log density as a function of one vector, `position`, with the Jacobian of its transforms.

    Without `is_unconstrained` the position is the parameters themselves, and there is no Jacobian.
    The latents of `plan` are summed out. Any others are part of the position, as whole numbers.

    Samplers reach it through `density` and `recorder`, which a model in Python has too.
    """

    has_gradient = True
    calls_python = False
    integrated: tuple[Variable, ...] = ()
    _blanks: Sequence[Node] = ()

    def __init__(
        self,
        graph: Graph,
        rewrites: bool = True,
        centrings: Mapping[str, Centring] | None = None,
        is_unconstrained: bool = True,
        plan: Plan | None = None,
    ) -> None:
        self.graph = graph
        self.rewrites = rewrites
        self.centrings = centrings or {}
        self.is_unconstrained = is_unconstrained
        self.plan = plan or Plan([], list(graph.terms))
        summed = {step.variable for step in self.plan.steps}
        self.variables = [variable for variable in graph.parameters if variable not in summed]
        shapes = [self._transform(variable, variable.law).shape for variable in self.variables]
        ends = list(accumulate(map(prod, shapes), initial=0))
        self.position = Node("variable", (), (ends[-1],), detail="position")
        self.blocks = {v.name: slice(*ends[number : number + 2]) for number, v in enumerate(self.variables)}
        self.at_position = Substitution()
        self._recorders: dict[tuple[Node, ...], Program] = {}
        self.jacobian: list[Node] = []
        for variable in self._in_order():
            transform = self._chart(variable, self.at_position)
            places = arrays.positions(transform.shape) + self.blocks[variable.name].start
            value, jacobian = transform.constrain(arrays.take(self.position, places))
            self.at_position.done[variable.node] = value
            self.jacobian += jacobian

    @property
    def pieces(self) -> list[tuple[Term, list[Node]]]:
        """Each term, with nodes whose elements sum to it. The last carries what is summed out."""
        pieces = self._pieces(self.plan.others)
        if self.plan.steps:
            others = set(self.plan.others)
            last = next(term for term in reversed(self.graph.terms) if term not in others or not term.law)
            pieces.append((last, Elimination(self.plan, self.located, self.is_unconstrained).parts))
        return pieces

    @cached_property
    def _lowering(self) -> tuple[Program, list[str]]:
        return self._lowered([*(part for _, parts in self.pieces for part in parts), *self.jacobian])

    @property
    def program(self) -> Program:
        """It is lowered when it is first needed."""
        return self._lowering[0]

    @property
    def fired(self) -> list[str]:
        """Words for each rewrite that the program has."""
        removed = {"integrate out": self.integrated, "sum out": [step.variable for step in self.plan.steps]}
        words = [f"{how} {listing([v.name for v in which])}" for how, which in removed.items() if which]
        return words + self._lowering[1]

    @property
    def size(self) -> int:
        return self.position.size

    @property
    def improper(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.is_improper]

    def density(self, with_gradient: bool = True) -> Tape:
        """For one thread. Without `with_gradient` it may lack one, if that is cheaper."""
        return Tape(self.program)

    def trial_density(self) -> Tape:
        """For guesses, at which a density that is not a number is no error."""
        return self.density()

    def compile(self, nodes: tuple[Node, ...], with_gradient: bool | None = None) -> None:
        """Does whatever is slow in making a `recorder` and, unless `with_gradient` is None, a `density`."""
        _ = self.program

    @cached_property
    def cost(self) -> float:
        return cost_of(self.program)

    @cached_property
    def prior_draws(self) -> PriorDraws:
        """For one with no `centrings`."""
        return PriorDraws(self)

    def recentred(self, centrings: Mapping[str, Centring]) -> "Posterior":
        """The same posterior, with these effects partly centred in place of any that are now."""
        return Posterior(self.graph, self.rewrites, centrings, self.is_unconstrained, self.plan)

    @cached_property
    def hierarchies(self) -> dict[str, Hierarchy]:
        """The variables that may be given a centring."""
        terms = self.graph.terms
        found = with_recursions(find_hierarchies(self.variables, terms), self.variables, terms)
        return with_multipliers(found, self.variables, terms)

    def _in_order(self) -> list[Variable]:
        """Each after those that its transform reads. The scale of a standard effect may be declared later."""
        if not self.centrings:
            return self.variables
        by_node, needs = {variable.node: variable for variable in self.variables}, {}
        for variable in self.variables:
            hierarchy = self.hierarchies[variable.name] if variable.name in self.centrings else None
            read = [*variable.law.nodes, *(hierarchy.nodes if hierarchy else ())]
            needs[variable] = [by_node[node] for node in walk(read, varies) if node in by_node]
        return list(TopologicalSorter(needs).static_order())

    def _chart(self, variable: Variable, locate: Callable[[Node], Node]) -> Transform:
        law = variable.law.map(locate)
        if (centring := self.centrings.get(variable.name)) is None:
            return self._transform(variable, law)
        return partly_centred(law, variable.node.shape, self.hierarchies[variable.name].map(locate), centring)

    def _transform(self, variable: Variable, law: Law) -> Transform:
        shape: Shape = variable.node.shape
        if variable.is_latent or not self.is_unconstrained:
            return Transform(shape, lambda x: (x, []), lambda x: x)
        return transform_for(law, shape)

    def parts(self, terms: Sequence[Term]) -> list[Node]:
        """Nodes whose elements sum to these terms."""
        return [part for _, parts in self._pieces(terms) for part in parts]

    def _pieces(self, terms: Sequence[Term]) -> list[tuple[Term, list[Node]]]:
        pieces = {term: self._taken_over(term) for term in terms}
        located = {term: self.located(term) for term in terms if pieces[term] is None}
        # A link must be in its usual form before the likelihood looks for it.
        likelihoods = [term for term in located.values() if term.role is Role.LIKELIHOOD and self.rewrites]
        links = [node for term in likelihoods if term.law for node in term.law.nodes]
        usual = dict(zip(links, share(links, simplifies=True), strict=True))
        laws = {term: term.law.map(usual.__getitem__) for term in likelihoods if term.law}
        for term, own in located.items():
            law = laws.get(own, own.law)
            is_in_support = self.is_unconstrained and term.role is Role.PRIOR and term.value.span is None
            pieces[term] = [own.value] if law is None else law.log_density(own.value, is_in_support)
        return [(term, parts or []) for term, parts in pieces.items()]

    def _taken_over(self, term: Term) -> list[Node] | None:
        """The parts of a term whose density a rewrite gives."""
        return self.checks(term) if term.role is Role.PRIOR and term.name in self.centrings else None

    def checks(self, term: Term) -> list[Node]:
        """What a term keeps when a rewrite takes over its density: that its arguments are valid."""
        assert term.law is not None
        pairs = zip(term.law.distribution.parameters.values(), term.law.arguments, strict=True)
        penalties = (domain.penalty(self.at_position(argument)) for domain, argument in pairs)
        return [penalty for penalty in penalties if penalty is not None]

    def located(self, term: Term) -> Term:
        """A term as a function of the position."""
        return term.map(self.at_position)

    def lower(self, parts: Sequence[Node]) -> Program:
        """The program for the sum of some parts."""
        return self._lowered(parts)[0]

    def _lowered(self, parts: Sequence[Node]) -> tuple[Program, list[str]]:
        if self.rewrites:
            density, fired = rewrite(parts, self.position)
        else:
            density = collect(share(parts), self.position)
            density, fired = replace(density, summands=fuse_trials(density.summands)), []
        return lower_density(density, self.position, blanks=self._blanks), fired

    def function(self, nodes: Sequence[Node]) -> Function:
        """Nodes of the graph, as a function of the position."""
        return Function([self.position], share(list(map(self.at_position, nodes)), self.rewrites))

    def recorder(self, nodes: tuple[Node, ...]) -> Tape:
        """`function`, for one thread. Its program is kept for later runs."""
        if nodes not in self._recorders:
            self._recorders[nodes] = self.function(nodes).program
        return Tape(self._recorders[nodes])

    @cached_property
    def constrain(self) -> Function:
        """From the position to the parameters' values, in order."""
        return self.function([variable.node for variable in self.variables])

    @cached_property
    def unconstrain(self) -> Function:
        """From the parameters' values, in order, to the position."""
        parameters = self.variables
        outputs = [
            self._chart(variable, lambda node: node).unconstrain(variable.node) for variable in parameters
        ]
        return Function([variable.node for variable in parameters], outputs)

    def positions(self, values: Array) -> Array:
        """`unconstrain` on rows of values. A model in Python has this even if it lacks that."""
        return self.unconstrain.flat(values)

    @cached_property
    def log_jacobian(self) -> Function:
        return Function([self.position], [total([constant(0.0), *self.jacobian])])
