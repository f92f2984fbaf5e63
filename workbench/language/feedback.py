"""Outcomes that feed their own arguments, as in AR and GARCH: each element may use only earlier ones."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal

import numpy as np

from workbench.errors import InputError
from workbench.language.arrays import positions, source_of
from workbench.language.cells import NOTHING, first_where, is_cellwise, locate, spread
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.laws import Law
from workbench.language.nodes import Node
from workbench.language.outline import Outline
from workbench.language.traversal import walk


def check_feedback(outline: Outline, observed: Sequence[Variable]) -> None:
    circles: dict[frozenset[str], list[Variable]] = {}
    for variable in observed:
        if variable.name in outline.derived or outline.feeds_itself(variable.name):
            _check_own(variable)
            circles.setdefault(outline.circles[variable.name], []).append(variable)
    for variables in circles.values():
        if len(variables) > 1:
            _check_mutual(variables)


def _column_behind(x: Node) -> tuple[Node, Array] | None:
    """The one column that `x` is computed from, if there is one, and the latest row in each element."""
    columns = [node for node in walk([x], is_cellwise) if node.op == "data" and node.ndim]
    if len(columns) != 1 or columns[0].ndim != 1 or columns[0] is source_of(x)[0]:
        return None
    return columns[0], spread(x, {columns[0]: positions(columns[0].shape)}, is_cellwise)


def _cells_used(law: Law, source: Node, ranks: Array, enters: Callable[[Node], bool]) -> Array:
    """For each element of the batch, the highest of the `ranks` of `source` that its arguments use."""
    latest = np.array(NOTHING)
    for node, ndim in zip(law.nodes, law.own_ndims, strict=True):
        used = spread(node, {source: ranks}, enters)
        latest = np.maximum(latest, used.max(axis=tuple(range(-min(ndim, node.ndim), 0)), initial=NOTHING))
    return latest


def _ranks(source: Node, places: Array, order: Literal["C", "F"] = "C") -> Array:
    """The rank of each cell of `source` that is among `places`, and NOTHING for the others."""
    is_own = np.zeros(source.shape, bool)
    is_own.flat[places[places != NOTHING]] = True
    return np.where(is_own, np.arange(source.size).reshape(source.shape, order=order), NOTHING)


def _first_use_too_soon(
    variable: Variable, source: Node, places: Array, enters: Callable[[Node], bool] = lambda _: True
) -> int | None:
    """The first element whose arguments use the cell of `source` at its own place, or at a later one.

    In a matrix, time may run down the rows or along them.
    """
    own_axes = tuple(range(-variable.law.distribution.event_ndim, 0))
    for ranks in (_ranks(source, places, "F"), _ranks(source, places, "C")):
        earliest = np.where(places == NOTHING, source.size, ranks.ravel()[places]).min(axis=own_axes)
        if (wrong := first_where(_cells_used(variable.law, source, ranks, enters) >= earliest)) is None:
            return None
    return None if wrong is None else wrong * (variable.node.size // earliest.size)


def _check_own(variable: Variable) -> None:
    wrong = _first_use_too_soon(variable, *source_of(variable.node))
    if wrong is None and (behind := _column_behind(variable.node)) is not None:
        wrong = _first_use_too_soon(variable, *behind, is_cellwise)
    if wrong is not None:
        raise InputError(
            f"`{variable.name}` may depend only on its own earlier elements, but the one"
            f"{locate(variable.node, wrong)} depends on itself or a later one. "
            "Use `lags`, or a slice such as `y[:-1]`.",
            variable.place,
        )


def _check_mutual(variables: Sequence[Variable]) -> None:
    """Series of one shape may feed each other, but not in a circle within one step."""
    needs = {
        variable: [
            other
            for other in variables
            if other.node.shape == variable.node.shape
            and _first_use_too_soon(variable, *source_of(other.node)) is not None
        ]
        for variable in variables
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        first, second, *_ = error.args[1]
        raise InputError(
            f"`{first.name}` and `{second.name}` depend on each other in the same row. One of them may use "
            "only earlier elements of the other: use `lags`, or a slice such as `y[:-1]`.",
            first.place,
        ) from None


def bypassed_column(variable: Variable, source: Node) -> str | None:
    """The column that an outcome is made from, if its law reads those rows other than through `source`."""
    if (behind := _column_behind(variable.node)) is None:
        return None
    column, rows = behind
    used = _cells_used(
        variable.law, column, _ranks(column, rows), lambda n: n is not source and is_cellwise(n)
    )
    return column.detail[0] if (used != NOTHING).any() else None
