"""Checks observed data against its law."""

import numpy as np

from workbench.errors import InputError
from workbench.language.cells import (
    describe,
    first_where,
    locate,
    not_numbers,
    show,
)
from workbench.language.domains import INCREASING, INTEGER, REAL
from workbench.language.graph import Term, Variable
from workbench.language.labels import recode
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk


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
    law, distribution = variable.law.uncensored, variable.law.uncensored.distribution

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
    for bound, end, reach, sign, words in zip(
        law.bounds,
        natural,
        variable.law.ends(x)[::-1],
        (1, -1),
        (("at least", "above"), ("at most", "below")),
        strict=True,
    ):
        if bound is None or not bound.is_constant:
            continue
        limits = np.broadcast_to(bound.numbers, x.shape)
        is_open = distribution.is_open and isinstance(end, float) and bound.equals(end)
        is_outside = (sign * reach.numbers < sign * limits) | (is_open & (reach.numbers == limits))
        if variable.law.is_censored:
            # A range may pass a truncation, but it must hold more than one point of a density.
            is_point = (reach.numbers == limits) & (variable.law.censoring.is_hidden.numbers == 1)
            is_open = is_open or (bool(is_point.any()) and not distribution.is_discrete)
            is_outside |= is_point & is_open
            is_outside |= isinstance(end, float) and sign * x.numbers < sign * end
        if (wrong := first_where(is_outside)) is not None:
            raise refuse(f"{words[is_open]} {show(limits.item(wrong))}", f"is {describe(x, wrong)}")


def check_conditions(variable: Variable, x: Node) -> None:
    for sentence, test in variable.law.distribution.conditions(x, *variable.law.arguments).items():
        if test.is_constant and (wrong := first_where(test.numbers == 0)) is not None:
            cause = f"Under `{variable.law.distribution.name}`, {sentence}, which fails{locate(test, wrong)}."
            raise InputError(cause, variable.place)


def infinite_cell(term: Term) -> str | None:
    """Words for the first infinite cell of the data that a law's term uses, to explain a failure.

    Such a cell is no error in itself: it may be a bound, or vanish in `exp(-x)`.
    """
    for leaf in walk(term.nodes, varies) if term.law else ():
        is_data = leaf.is_constant and leaf.op != "constant"
        if is_data and (cell := first_where(np.isinf(leaf.numbers))) is not None:
            return describe(leaf, cell)
    return None
