"""Checks observed data against its law."""

import numpy as np

from workbench.errors import InputError
from workbench.language.arrays import source_of
from workbench.language.cells import NOTHING, describe, first_where, is_missing, locate, show, spread
from workbench.language.declarations import violation
from workbench.language.domains import INCREASING, INTEGER, REAL
from workbench.language.graph import Variable
from workbench.language.labels import recode
from workbench.language.nodes import Node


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
        assert node.value is not None
        words = [
            cell is not None and not cell.lstrip("+-").replace(".", "", 1).isdigit()
            for cell in node.value.flat
        ]
        advice = " Name the outcomes with `levels=`." if law.distribution.takes_levels else ""
        cause = f"`{variable.name}` must be numbers, but holds the text "
        raise InputError(
            cause + describe(node, first_where(np.array(words)) or 0) + "." + advice, variable.place
        )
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
        if domain and x.size and (finding := violation(domain, x)) is not None:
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


def check_feedback(variable: Variable) -> None:
    """An outcome may feed its own arguments only from earlier elements."""
    source, places = source_of(variable.node)
    event_ndim = variable.law.distribution.event_ndim
    earliest = places.min(axis=tuple(range(-event_ndim, 0)), initial=source.size)
    marks = {source: np.arange(source.size).reshape(source.shape)}
    for node, ndim in zip(variable.law.nodes, variable.law.own_ndims, strict=True):
        latest = spread(node, marks).max(axis=tuple(range(-min(ndim, node.ndim), 0)), initial=NOTHING)
        if (wrong := first_where(latest >= earliest)) is not None:
            position = wrong * (variable.node.size // earliest.size)
            raise InputError(
                f"`{variable.name}` may depend only on its own earlier elements, but the one"
                f"{locate(variable.node, position)} depends on itself or a later one. "
                "Use `lags`, or a slice such as `y[:-1]`.",
                variable.place,
            )


def has_gaps(node: Node) -> bool:
    return node.value is not None and bool(is_missing(node.value).any())
