"""Reads the model, the expressions whose expectations are wanted, and their true values."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import inf, nan
from numbers import Real
from typing import Any

import numpy as np

from workbench import limits
from workbench.data.columns import Dataset
from workbench.data.load import load_data
from workbench.errors import InputError, Key, did_you_mean
from workbench.lab.monte_carlo.options import Config
from workbench.lab.study import Inputs
from workbench.language import latents, roles
from workbench.language.building import Builder, assemble
from workbench.language.cells import NOTHING, listing, spread_all
from workbench.language.declarations import Declaration
from workbench.language.expressions import Evaluator
from workbench.language.folding import Array
from workbench.language.graph import Graph
from workbench.language.labels import Value
from workbench.language.missing import check_predictors
from workbench.language.nodes import Node
from workbench.language.outline import Outline
from workbench.language.scope import CONSTANTS, Scope
from workbench.language.syntax import Statement, parse, parse_expression
from workbench.language.traversal import varies


@dataclass(frozen=True)
class Question:
    """An element is one number of one expression. `truth` has a value for each, or NaN."""

    graph: Graph
    scope: Scope
    expressions: dict[str, Value]
    truth: Array
    notices: tuple[str, ...]

    @cached_property
    def elements(self) -> list[str]:
        return [element for name, value in self.expressions.items() for element in _elements(name, value)]

    @cached_property
    def is_event(self) -> Array:
        return np.array([v.is_boolean for v in self.expressions.values() for _ in range(v.node.size)])

    @cached_property
    def is_fixed(self) -> Array:
        """The elements of an array that no random variable reaches."""
        nodes = [value.node for value in self.expressions.values()]
        marks = {variable.node: np.zeros(variable.node.shape, int) for variable in self.graph.parameters}
        return np.concatenate([each.ravel() == NOTHING for each in spread_all(nodes, marks, varies)])


def _elements(name: str, value: Value) -> list[str]:
    if not value.shape:
        return [name]
    stem = name if name.isidentifier() else f"({name})"
    axes = zip(value.shape, value.axes, strict=True)
    labels = product(*(range(size) if axis is None else axis.values.tolist() for size, axis in axes))
    return [f"{stem}[{', '.join(map(str, label))}]" for label in labels]


def expression_at(key: Key, text: Any, inputs: Inputs, example: str) -> Statement:
    if not isinstance(text, str):
        raise InputError(f"Expected text such as `{example}`, not `{str(text)[:60]}`.", key=key)
    return parse_expression(inputs.source(key, text))


def _asked(expect: Any, inputs: Inputs) -> dict[str, Statement]:
    def read(text: Any, *steps: str | int) -> Statement:
        return expression_at(("expect", *steps), text, inputs, "x > 2")

    if isinstance(expect, Mapping):
        asked = {str(name): read(text, name) for name, text in expect.items()}
    elif isinstance(expect, list | tuple):
        asked = {}
        for position, text in enumerate(expect):
            if (statement := read(text, position)).name in asked:
                raise InputError(f"`expect` lists `{statement.name}` twice.", statement.place)
            asked[statement.name] = statement
    else:
        asked = {(statement := read(expect)).name: statement}
    if not asked:
        raise InputError("`expect` needs at least one expression.", key=("expect",))
    return asked


def _random_value(statement: Statement, declared: Declaration) -> Value:
    """A `Multinomial` cannot be summed out of a posterior, but it can be drawn."""
    if declared.law.distribution.name != "Multinomial":
        return latents.unobserved(statement, declared)
    node = Node("variable", (), declared.shape, detail=statement.name)
    node.span = (0, inf)
    return Value(node, declared.axes)


def read_question(config: Config, inputs: Inputs, others: Sequence[Statement]) -> Question:
    """`others` are further expressions that may use the data."""
    statements = parse(inputs.model(config.model))
    asked = {} if config.expect is None else _asked(config.expect, inputs)
    # Each becomes a named value, under a name that no model can write.
    added = {
        name: replace(each, head=ast.copy_location(ast.Name(f"expect {name}"), each.body))
        for name, each in asked.items()
    }
    outline = Outline([*statements, *added.values()])
    used = outline.used.union(*(each.uses for each in others))
    dataset = Dataset({}, ())
    if inputs.data is not None:
        wanted = outline.wanted(config.observed)
        required = wanted.required | (used - outline.used - wanted.optional - CONSTANTS.keys())
        dataset = load_data(inputs.data, replace(wanted, required=required))
    columns = dataset.columns
    captured = roles.captured(outline, columns, config.observed)
    if config.observed is None and columns:
        roles.check_for_misspelt_outcomes(outline, columns, captured)
    builder = Builder(outline, columns, captured, {}, _random_value)
    graph = assemble(builder, config.observed is None and used.isdisjoint(columns))
    notices = [*dataset.notices, *graph.notices]
    unused = [name for name in columns if name not in used and name not in outline.named]
    if unused and not graph.observed and config.observed is None:
        notices.append(f"Nothing is observed, and the model does not use {listing(unused)} of the data.")

    expressions = {}
    for name, statement in added.items():
        if statement.name not in graph.named:
            cause = f"`{name}` depends on no random variable, so there is nothing to estimate."
            raise InputError(cause, statement.place)
        expressions[name] = graph.named[statement.name]
        if columns:
            check_predictors([expressions[name].node], statement.place)
    if not graph.parameters:
        raise InputError("The model has no random variable to draw.", statements[-1].place)
    if not added:
        variables = {variable.name: variable.shown or variable.value for variable in graph.parameters}
        expressions = graph.named or variables
    if not 0 < (size := sum(value.node.size for value in expressions.values())) <= limits.EXPECTED_ELEMENTS:
        cause = (
            f"There are {size:,} random numbers to estimate. "
            f"`expect` may have from 1 to {limits.EXPECTED_ELEMENTS:,}."
        )
        raise InputError(cause, key=("expect" if added else "model",))
    truth = _truth(config.truth, expressions, builder.scope, inputs)
    return Question(graph, builder.scope, expressions, truth, tuple(notices))


def _truth(given: Any, expressions: Mapping[str, Value], scope: Scope, inputs: Inputs) -> Array:
    entries: dict[str, tuple[Key, Any]] = {}
    if isinstance(given, Mapping):
        entries = {" ".join(str(name).split()): (("truth", name), value) for name, value in given.items()}
    elif given is not None and len(expressions) == 1:
        entries = {next(iter(expressions)): (("truth",), given)}
    elif isinstance(given, list | tuple) and len(given) == len(expressions):
        entries = {name: (("truth", n), given[n]) for n, name in enumerate(expressions)}
    elif given is not None:
        cause = f"`truth` needs a value for each of the {len(expressions)} expressions, in a list or by name."
        raise InputError(cause, key=("truth",))
    values = {name: np.full(value.shape, nan) for name, value in expressions.items()}
    for name, (key, entry) in entries.items():
        if name not in values:
            hint = did_you_mean(name, values) or f" They are {listing(values)}."
            raise InputError(f"`{name}` is not one of the expressions.{hint}", key=key)
        if entry is not None:
            try:
                values[name][...] = _numbers(entry, key, scope, inputs)
            except InputError:
                raise
            except (TypeError, ValueError, OverflowError):
                wanted = f"numbers of shape {shape}" if (shape := values[name].shape) else "one number"
                raise InputError(f"The true value of `{name}` must be {wanted}.", key=key) from None
            if not np.isfinite(values[name]).all():
                raise InputError(f"The true value of `{name}` must be finite.", key=key)
    return np.concatenate([each.ravel() for each in values.values()])


def _numbers(entry: Any, key: Key, scope: Scope, inputs: Inputs) -> Any:
    if isinstance(entry, list | tuple):
        return [_numbers(each, (*key, n), scope, inputs) for n, each in enumerate(entry)]
    if isinstance(entry, Real | np.ndarray):
        return entry
    statement = expression_at(key, entry, inputs, "sqrt(pi / 2)")
    node = Evaluator(scope, statement).number(statement.body).node
    if not node.is_constant:
        raise InputError("A true value cannot depend on a random variable.", statement.place)
    return node.numbers
