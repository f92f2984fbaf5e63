"""Columns of data, and expressions of them, that a config names."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.columns import Dataset, Wanted
from workbench.data.load import load_data
from workbench.errors import InputError, Source
from workbench.language.cells import describe, first_where, is_missing, listing
from workbench.language.expressions import Evaluator
from workbench.language.folding import Array, Shape
from workbench.language.nodes import Node
from workbench.language.scope import CONSTANTS, Scope
from workbench.language.syntax import Statement, parse_expression
from workbench.language.usage import Usage

type Blame = Callable[[str, str], InputError]
"""Makes the error for a column's name and a cause."""


def read_data(
    data: Any,
    expressions: Sequence[Statement],
    columns: Iterable[str] = (),
    perhaps: Iterable[str] = (),
    numbers: Iterable[str] = (),
    takes_rest: bool = False,
) -> Dataset:
    """The header of a file is the row with these `columns` and the names that the expressions use."""
    names = frozenset(name for expression in expressions for name in expression.uses)
    required = names.difference(CONSTANTS).union(columns)
    usage = Usage(expressions)
    computed = usage.numbers(each.body for each in expressions).union(perhaps, numbers)
    optional = names.union(perhaps) - required
    needs = computed, usage.is_sequence(())
    return load_data(data, Wanted(required, optional, *needs, takes_rest))


def read_data_for(data: Any, sources: Sequence[Source], takes_rest: bool = False) -> Dataset:
    """For texts of which each is an expression, or the exact name of a column."""
    expressions = []
    for source in sources:
        with suppress(InputError):
            expressions.append(parse_expression(source))
    return read_data(data, expressions, perhaps=[source.text for source in sources], takes_rest=takes_rest)


def expression_of(source: Source, dataset: Dataset) -> Statement:
    """A column's exact name stands for it, even one such as `weight (kg)`."""
    if source.text.isidentifier() or source.text not in dataset.columns:
        return parse_expression(source)
    plain = parse_expression(replace(source, text="x" * len(source.text)))
    name = ast.copy_location(ast.Name(source.text), plain.body)
    passage = replace(plain.passage, source=source, lines=[source.text])
    return replace(plain, head=name, body=name, passage=passage)


def shape_fault(name: str, shape: Shape) -> str:
    """For what does not have one axis."""
    found = f"has shape {shape}" if shape else "is a single value"
    return f"`{name}` must be a column, with one value for each row, but {found}."


def rows_to_keep(
    columns: Mapping[str, Array],
    node_of: Callable[[str], Node],
    blame: Blame,
    notices: list[str],
    describe_row: Callable[[str, int], str] | None = None,
) -> Array | None:
    """The rows in which no cell is missing, or None for all. Adds a notice that counts the others.

    Columns of unequal lengths are an error, and so is an infinite cell, which `node_of` traces to the data.
    """
    (first, rows), gaps = next((name, len(values)) for name, values in columns.items()), {}
    for name, values in columns.items():
        if len(values) != rows:
            found = f"`{first}` has {rows:,} and `{name}` has {len(values):,}"
            raise blame(name, f"These columns must have the same rows, but {found}.")
        kind = values.dtype.kind
        if kind == "O" or (kind == "f" and not np.isfinite(values).all()):
            if kind == "f" and (cell := first_where(np.isinf(values))) is not None:
                raise blame(name, f"`{name}` must be finite, but there is {describe(node_of(name), cell)}.")
            if (missing := is_missing(values)).any():
                gaps[name] = missing.reshape(rows, -1).any(axis=1)
    if not gaps:
        return None
    lost = np.logical_or.reduce(list(gaps.values()))
    count, row = int(lost.sum()), int(lost.argmax())
    name = next(name for name in gaps if gaps[name][row])
    where = describe_row(name, row) if describe_row else f"row {row + 1}"
    notices.append(
        f"{count:,} of {rows:,} rows {'is' if count == 1 else 'are'} left out for a missing cell in "
        f"{listing(gaps)}{':' if count == 1 else '. The first is'} {where}."
    )
    return np.flatnonzero(~lost)


def complete_columns(expressions: Sequence[Statement], dataset: Dataset) -> tuple[list[Array], list[str]]:
    """Each expression's numbers in the rows in which none is missing, and a notice if there are others."""
    nodes = {}
    for each in expressions:
        nodes[each.name] = node = Evaluator(Scope(dataset.columns, frozenset()), each).number(each.body).node
        if node.ndim != 1:
            raise InputError(shape_fault(each.name, node.shape), each.place)
    places = {each.name: each.place for each in expressions}
    columns, notices = {name: node.numbers for name, node in nodes.items()}, list[str]()
    kept = rows_to_keep(
        columns, nodes.__getitem__, lambda name, cause: InputError(cause, places[name]), notices
    )
    return [columns[each.name][slice(None) if kept is None else kept] for each in expressions], notices
