"""Checks observed data against its law."""

from collections.abc import Callable

import numpy as np

from workbench.errors import InputError
from workbench.language.arrays import positions, source_of
from workbench.language.cells import (
    NOTHING,
    describe,
    first_where,
    is_cellwise,
    locate,
    not_numbers,
    show,
    spread,
)
from workbench.language.domains import INCREASING, INTEGER, REAL
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.labels import recode
from workbench.language.laws import Law
from workbench.language.nodes import Node
from workbench.language.traversal import walk


def outcome(variable: Variable) -> Node:
    """The data as the density takes it: with `levels`, each label's position."""
    law, node = variable.law, variable.node
    if law.levels is not None:
        codes = recode(variable.value, law.levels).node
        if (wrong := first_where(codes.numbers < 0)) is not None:
            levels = ", ".join(map(show, law.levels.tolist()))
            raise InputError(f"{describe(node, wrong)} is not among the levels {levels}.", variable.place)
        return codes
    if variable.value.is_text:
        advice = " Name the outcomes with `levels=`." if law.distribution.takes_levels else ""
        raise InputError(not_numbers(variable.name, node) + advice, variable.place)
    return node


def check_support(variable: Variable, x: Node) -> None:
    law, distribution = variable.law, variable.law.distribution

    def refuse(requirement: str, finding: str) -> InputError:
        advice = " Outcomes count from 0, unless `levels=` names them." if distribution.takes_levels else ""
        cause = (
            f"Under `{distribution.name}`, `{variable.name}` must be {requirement}, but {finding}.{advice}"
        )
        return InputError(cause, variable.place)

    domains = [
        INTEGER if distribution.is_discrete else REAL,
        distribution.domain,
        law.is_ordered and INCREASING,
    ]
    for domain in domains:
        if domain and x.size and (finding := domain.violation(x)) is not None:
            raise refuse(domain.description, finding)
    natural = distribution.bounds(*law.arguments)
    for bound, end, sign, words in zip(
        law.bounds, natural, (1, -1), (("at least", "above"), ("at most", "below")), strict=True
    ):
        if bound is None or not bound.is_constant:
            continue
        limits = np.broadcast_to(bound.numbers, x.shape)
        is_open = distribution.is_open and isinstance(end, float) and bound.equals(end)
        is_outside = (sign * x.numbers < sign * limits) | (is_open & (x.numbers == limits))
        if (wrong := first_where(is_outside)) is not None:
            raise refuse(f"{words[is_open]} {show(limits.item(wrong))}", f"is {describe(x, wrong)}")


def check_conditions(variable: Variable, x: Node) -> None:
    for sentence, test in variable.law.distribution.conditions(x, *variable.law.arguments).items():
        if test.is_constant and (wrong := first_where(test.numbers == 0)) is not None:
            cause = f"Under `{variable.law.distribution.name}`, {sentence}, which fails{locate(test, wrong)}."
            raise InputError(cause, variable.place)


def column_behind(x: Node) -> tuple[Node, Array] | None:
    """The one column that `x` is computed from, if there is one, and the latest row in each element."""
    columns = [node for node in walk([x], is_cellwise) if node.op == "data" and node.ndim]
    if len(columns) != 1 or columns[0].ndim != 1 or columns[0] is source_of(x)[0]:
        return None
    return columns[0], spread(x, {columns[0]: positions(columns[0].shape)}, is_cellwise)


def own_cells_used(law: Law, source: Node, places: Array, enters: Callable[[Node], bool]) -> Array:
    """For each element of the batch, the latest of the `places` in `source` that its arguments use."""
    marks = np.full(source.shape, NOTHING)
    own = places[places != NOTHING]
    marks.flat[own] = own
    latest = np.array(NOTHING)
    for node, ndim in zip(law.nodes, law.own_ndims, strict=True):
        used = spread(node, {source: marks}, enters)
        latest = np.maximum(latest, used.max(axis=tuple(range(-min(ndim, node.ndim), 0)), initial=NOTHING))
    return latest


def check_feedback(variable: Variable) -> None:
    """An outcome may feed its own arguments only from earlier elements."""
    _check_order(variable, *source_of(variable.node), lambda _: True)
    if (behind := column_behind(variable.node)) is not None:
        _check_order(variable, *behind, is_cellwise)


def _check_order(variable: Variable, source: Node, places: Array, enters: Callable[[Node], bool]) -> None:
    own_axes = tuple(range(-variable.law.distribution.event_ndim, 0))
    earliest = np.where(places == NOTHING, source.size, places).min(axis=own_axes)
    if (wrong := first_where(own_cells_used(variable.law, source, places, enters) >= earliest)) is not None:
        position = wrong * (variable.node.size // earliest.size)
        raise InputError(
            f"`{variable.name}` may depend only on its own earlier elements, but the one"
            f"{locate(variable.node, position)} depends on itself or a later one. "
            "Use `lags`, or a slice such as `y[:-1]`.",
            variable.place,
        )
