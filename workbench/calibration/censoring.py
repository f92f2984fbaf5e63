"""The censoring of simulated outcomes, by a rule for each row that is read from the data.

A row keeps any stated limit. Without one, a row that the data censors is censored again whenever its new
value falls in the same range, and any other row never is. The rule is fixed before the value is drawn, so
the likelihood of a range is its probability, as the model says.
"""

from dataclasses import replace
from math import inf

import numpy as np

from workbench.language.distributions.censored import Censoring
from workbench.language.laws import Law
from workbench.language.nodes import Node, apply, constant, where


def _with(law: Law, censoring: Censoring) -> Law:
    return replace(law, arguments=(*law.uncensored.arguments, *censoring))


def with_limits(law: Law) -> Law:
    """The law from which recorded values are drawn."""
    if not law.is_censored:
        return law
    is_hidden, low, high, floor, ceiling = (node.numbers for node in law.censoring)
    floor = np.where(np.isinf(floor) & (is_hidden == 1) & (low == -inf), high, floor)
    ceiling = np.where(np.isinf(ceiling) & (is_hidden == 1) & (high == inf), low, ceiling)
    return _with(law, law.censoring._replace(floor=constant(floor), ceiling=constant(ceiling)))


def as_recorded(law: Law, x: Node, is_read: bool) -> Law:
    """The law `with_limits`, for the recorded values `x`.

    If `x` `is_read` by another law, that sees its very value, which therefore cannot be hidden in an
    interval.
    """
    if not law.is_censored:
        return law
    _, low, high, floor, ceiling = law.censoring
    is_right, is_left = x >= ceiling, x <= floor
    has_interval = (low > floor) * (high < ceiling) * float(not is_read)
    is_within = has_interval * (x >= low) * (x <= high)
    return _with(
        law,
        Censoring(
            apply("maximum", is_right + is_left > 0, is_within),
            where(is_right, x, where(is_within, low, -inf)),
            where(is_left, x, where(is_within, high, inf)),
            floor,
            ceiling,
        ),
    )
