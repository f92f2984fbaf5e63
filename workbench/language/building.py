"""Builds the graph, one statement at a time, and checks it as a whole."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from math import prod

from workbench import limits
from workbench.data.columns import Column
from workbench.errors import InputError
from workbench.language import latents, missing, observations, roles
from workbench.language.cells import has_gaps, is_missing
from workbench.language.declarations import Declaration, declare
from workbench.language.distributions.joint import MARKOV_CHAIN
from workbench.language.expressions import Evaluator
from workbench.language.feedback import check_feedback
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.labels import Value
from workbench.language.outline import Outline
from workbench.language.scope import Scope, data_value
from workbench.language.syntax import Kind, Statement
from workbench.language.traversal import varies, walk

PARAMETER_BYTES = 40  # for each element, at the peak of compiling


class Builder:
    """`captured` are the random variables that take their values from `columns`.

    `replaced` holds new data for named values. `define` gives a value to any other random variable.
    """

    def __init__(
        self,
        outline: Outline,
        columns: Mapping[str, Column],
        captured: Collection[str],
        replaced: Mapping[str, Column],
        define: Callable[[Statement, Declaration], Value],
    ) -> None:
        plain = {name for name in outline.outcomes - outline.derived if not outline.feeds_itself(name)}
        self.scope = Scope(
            columns, frozenset([*outline.random, *outline.named]), outline.random.keys() - plain
        )
        self.variables: list[Variable] = []
        self.targets: list[Term] = []
        self.named: dict[str, Value] = {}
        self.outline = outline
        self._captured = captured
        self._replaced = replaced
        self._define = define
        self._elements = 0
        # Whoever uses a discrete column with gaps must wait for its statement, which makes it a latent.
        gappy = {name for name in captured if name in columns and is_missing(columns[name].values).any()}
        waited = {
            name
            for name in gappy
            if roles.is_discrete(outline.random[name]) and not outline.feeds_itself(name)
        }
        for statement in outline.order(captured, waited):
            with limits.within_means(statement.place):
                self._add(statement)

    def evaluator(self, statement: Statement) -> Evaluator:
        return Evaluator(self.scope, statement)

    def _add(self, statement: Statement) -> None:
        name, scope = statement.name, self.scope
        evaluator = self.evaluator(statement)
        if statement.kind is Kind.TARGET:
            self.targets.append(
                Term("target", Role.TARGET, evaluator.number(statement.body).node, None, statement.place)
            )
        elif statement.kind is Kind.RANDOM:
            self._add_variable(statement, evaluator)
        elif not roles.overrides(statement, scope.columns):
            value = evaluator.value(statement.body)
            if name in self._replaced:
                value = replace(value, node=data_value(name, self._replaced[name]).node)
            scope.values[name] = self.named[name] = value

    def _add_variable(self, statement: Statement, evaluator: Evaluator) -> None:
        name = statement.name
        data = self.scope.look_up(name) if name in self._captured or name in self.outline.named else None
        if data is not None and not data.node.is_constant:
            raise InputError(
                f"`{name}` is defined twice: on line {self.outline.named[name].place.line} it is computed "
                "from parameters, so it cannot also be drawn. To put a density on it, add that with "
                "`target +=`.",
                statement.place,
            )
        declared = declare(evaluator, data)
        if data is None:
            self._elements += prod(declared.shape)
            with evaluator.blaming(statement.head):
                limits.require_memory(PARAMETER_BYTES * self._elements, "The parameters", "Use fewer.")
        is_chain = declared.law.distribution is MARKOV_CHAIN
        variable = Variable(name, declared.law, data or self._define(statement, declared), statement.place)
        if data is not None and has_gaps(data.node) and declared.law.distribution.is_discrete:
            is_needed = is_chain or name not in self.outline.outcomes
            if is_needed and not self.outline.feeds_itself(name):
                self.variables.append(variable)
                known = observations.outcome(variable)
                observations.check_support(variable, known)
                variable = replace(variable, value=self._define(statement, declared), known=known)
        variable = latents.with_levels(variable)
        self.scope.values[name] = variable.shown or variable.value
        self.variables.append(variable)


def build(
    outline: Outline,
    columns: Mapping[str, Column],
    observed: Sequence[str] | None = None,
    replaced: Mapping[str, Column] | None = None,
) -> Graph:
    captured = roles.captured(outline, columns, observed)
    if observed is None:
        roles.check_for_misspelt_outcomes(outline, columns, captured)
    return assemble(Builder(outline, columns, captured, replaced or {}, latents.unobserved), observed is None)


def assemble(builder: Builder, needs_use_of_data: bool) -> Graph:
    outline, columns = builder.outline, builder.scope.columns
    partly = {variable.name: variable for variable in builder.variables if variable.known is not None}
    terms = [_term(v) for v in builder.variables if v.name not in partly or v is partly[v.name]]
    terms += [*map(latents.evidence, partly.values()), *builder.targets]
    graph = Graph(
        parameters=tuple(variable for variable in builder.variables if not variable.node.is_constant),
        observed=tuple(variable for variable in builder.variables if variable.node.is_constant),
        terms=tuple(terms),
        named=builder.named,
        notices=tuple(builder.scope.notices),
    )
    check_feedback(outline, graph.observed)
    if needs_use_of_data and not graph.observed:
        roles.check_data_is_used(outline, columns)
    graph = missing.resolve(graph)
    notices = (*graph.notices, *latents.sharing_notices(graph), *_censored_predictors(outline, graph))
    named = {name: value for name, value in graph.named.items() if not value.node.is_constant}
    return replace(graph, parameters=_in_order(graph.parameters), named=named, notices=notices)


def _censored_predictors(outline: Outline, graph: Graph) -> Iterator[str]:
    for variable in graph.observed:
        name = variable.name
        if variable.law.is_censored and (name not in outline.outcomes or outline.feeds_itself(name)):
            yield f"{variable.place}: `{name}` is censored, and whatever depends on it sees it as recorded."


def _term(variable: Variable) -> Term:
    value, role = variable.node, Role.PRIOR
    if value.is_constant:
        if not variable.law.distribution.is_proper:
            raise InputError(
                f"`{variable.name}` is data, and `Flat` is no distribution for data.", variable.place
            )
        value, role = observations.outcome(variable), Role.LIKELIHOOD
        if not value.size:
            raise InputError(f"`{variable.name}` has no values.", variable.place)
        observations.check_support(variable, value)
    observations.check_conditions(variable, value)
    return Term(variable.name, role, value, variable.law, variable.place)


def _in_order(parameters: Sequence[Variable]) -> tuple[Variable, ...]:
    """Only imputed cells can be out of order, since they were data when the statements were sorted."""
    if not any(variable.is_imputed for variable in parameters):
        return tuple(parameters)
    by_node = {variable.node: variable for variable in parameters}
    needs = {v: [by_node[node] for node in walk(v.law.nodes, varies) if node in by_node] for v in parameters}
    try:
        return tuple(TopologicalSorter(needs).static_order())
    except CycleError as error:
        variable = next(variable for variable in error.args[1] if variable.is_imputed)
        raise InputError("The bounds of the missing values depend on those values.", variable.place) from None
