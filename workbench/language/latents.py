"""Discrete variables that are not observed, or only in part."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import numpy as np

from workbench.errors import InputError
from workbench.language.arrays import lookup
from workbench.language.declarations import Declaration
from workbench.language.domains import log_indicator
from workbench.language.folding import Array
from workbench.language.graph import Graph, Role, Term, Variable
from workbench.language.identities import interval
from workbench.language.labels import Value
from workbench.language.nodes import Node, apply, constant, where
from workbench.language.syntax import Statement
from workbench.language.traversal import varies, walk


def unobserved(statement: Statement, declared: Declaration) -> Value:
    """A `variable` node, which knows its range if it is discrete."""
    law, name = declared.law, statement.name
    node = Node("variable", (), declared.shape, detail=name)
    if law.distribution.name == "Multinomial":
        raise InputError(
            f"`{name}` is not in the data, and a `Multinomial` cannot be latent.", statement.place
        )
    if law.levels is not None and law.levels.dtype == object:
        raise InputError(
            f"`{name}` is latent, so its outcomes must be numbers and not names. Leave out `levels=`, and "
            "code any data as 0, 1, ...",
            statement.place,
        )
    if law.distribution.is_discrete:
        lower, upper = law.bounds
        node.span = (
            -inf if lower is None else interval(lower)[0],
            inf if upper is None else interval(upper)[1],
        )
    return Value(node, declared.axes)


def with_levels(variable: Variable) -> Variable:
    """Other statements see a latent's levels, and not their positions."""
    if not variable.is_latent or variable.law.levels is None:
        return variable
    node = lookup(constant(variable.law.levels.astype(float)), variable.node)
    return replace(variable, shown=replace(variable.value, node=node))


def evidence(variable: Variable, gaps: Array | None = None) -> Term:
    """The term that holds a partly observed latent to its data. Unless that is known, it needs the `gaps`."""
    assert variable.known is not None
    gaps = np.isnan(variable.known.numbers) if gaps is None else gaps
    agrees = apply("maximum", gaps, apply("equal", variable.node, where(gaps, 0.0, variable.known)))
    return Term(variable.name, Role.LIKELIHOOD, log_indicator(agrees), None, variable.place)


def sharing_notices(graph: Graph) -> Iterator[str]:
    """A node of a net that was meant to have a value for each row, but has one for all."""
    tables = ("Bernoulli", "Categorical")
    single = {v.node: v for v in graph.latents if not v.node.shape and v.law.distribution.name in tables}
    for term in graph.terms if single else ():
        rows = term.value.shape[: term.value.ndim - term.law.distribution.event_ndim] if term.law else ()
        for node in walk(term.nodes, varies) if rows and rows != (1,) else ():
            if variable := single.pop(node, None):
                yield (
                    f"{variable.place}: `{variable.name}` is one value, shared by all the rows of "
                    f"`{term.name}`. For one in each row, write `{variable.name}[{rows[0]}] ~ ...`."
                )
