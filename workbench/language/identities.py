"""Functions that look inside their argument for a form that is cheaper, and exact in the tails."""

from collections.abc import Callable
from math import inf, pi

import numpy as np

from workbench.language.nodes import Node, Operand, apply, as_node, exp, sqrt, where
from workbench.language.traversal import with_args

type Interval = tuple[float, float]

MANY_TRIALS = 64

_REARRANGEMENTS = ("take", "lookup")


def inside(x: Node, op: str) -> Node | None:
    """The `u` for which `x` is `op(u)`, even if it was indexed afterwards."""
    if x.op == op:
        return x.args[0]
    if x.op in _REARRANGEMENTS and x.args[0].op == op:
        return with_args(x, [x.args[0].args[0], *x.args[1:]])
    return None


def softplus(x: Operand) -> Node:
    return apply("softplus", x)


def times(count: Operand, x: Operand) -> Node:
    """A product in which 0 times infinity is 0."""
    return apply("times", count, x)


_LOGS: dict[str, Callable[[Node], Node]] = {
    "exp": lambda u: u,
    "sigmoid": lambda u: -softplus(-u),
    "Phi": lambda u: apply("log_Phi", u),
    "sqrt": lambda u: 0.5 * log(u),
}
_COMPLEMENT_LOGS: dict[str, Callable[[Node], Node]] = {
    "sigmoid": lambda u: -softplus(u),
    "Phi": lambda u: apply("log_Phi", -u),
    "exp": lambda u: log_one_minus_exp(u),
}


def _through(x: Node, forms: dict[str, Callable[[Node], Node]]) -> Node | None:
    source = x.args[0] if x.op in _REARRANGEMENTS else x
    if source.op not in forms:
        return None
    result = forms[source.op](source.args[0])
    return result if source is x else with_args(x, [result, *x.args[1:]])


def _complement_of(x: Node) -> Node | None:
    """The `p` for which `x` is `1 - p`."""
    is_complement = x.op == "subtract" and not x.is_constant and x.args[1].shape == x.shape
    return x.args[1] if is_complement and x.args[0].equals(1) else None


def is_scaled_exp(x: Node) -> bool:
    """Whether an array is `exp(u)` times or over something that is never negative, such as an exposure."""
    if x.op not in ("multiply", "divide") or x.is_constant or x.size == 1:
        return False
    has_exp = any(arg.op == "exp" and arg.size == x.size and not arg.is_constant for arg in x.args)
    return has_exp and all(interval(arg)[0] >= 0 for arg in x.args)


def log(operand: Operand) -> Node:
    x = as_node(operand)
    if (p := _complement_of(x)) is not None and p.op in _COMPLEMENT_LOGS:
        return log_one_minus(p)
    if is_scaled_exp(x):
        return apply("add" if x.op == "multiply" else "subtract", *map(log, x.args))
    return _through(x, _LOGS) or apply("log", x)


def log_one_minus(p: Node) -> Node:
    if (rest := _complement_of(p)) is not None:
        return log(rest)
    return _through(p, _COMPLEMENT_LOGS) or apply("log1p", -p)


def log_one_minus_exp(x: Node) -> Node:
    return apply("log", -apply("expm1", x))


def quotient(top: Node, bottom: Node) -> Node:
    """`1 / (1 + exp(-u))` and `exp(u) / (1 + exp(u))` are `sigmoid(u)`."""
    if bottom.op == "add" and not bottom.is_constant:
        for one, odds in (bottom.args, bottom.args[::-1]):
            if odds.op == "exp" and not one.shape and one.equals(1):
                if not top.shape and top.equals(1):
                    return apply("sigmoid", -odds.args[0])
                if top.op == "exp" and top.args[0] is odds.args[0]:
                    return apply("sigmoid", odds.args[0])
    return top / bottom


def logit(p: Node) -> Node:
    return inside(p, "sigmoid") or log(p) - log_one_minus(p)


def log_trials(successes: Operand, failures: Operand, p: Node) -> Node:
    """successes * log(p) + failures * log(1 - p)."""
    if (log_odds := inside(p, "sigmoid")) is not None:
        return apply("binomial_logit", successes, failures, log_odds)
    return times(successes, log(p)) + times(failures, log_one_minus(p))


def log_trial(outcome: Node, p: Node) -> Node:
    """For outcomes that are 0 or 1. On a long array of data, it takes one log for each, and not two."""
    if outcome.is_constant and not p.is_constant and outcome.size == p.size >= MANY_TRIALS:
        if p.op == "Phi" and p.ndim > 1:
            return apply("log_Phi", (2 * outcome - 1) * p.args[0])
        if p.op in ("add", "multiply", "divide") and not is_scaled_exp(p):
            return log((2 * outcome - 1) * p + (1 - outcome))
    return log_trials(outcome, 1 - outcome, p)


def log_gamma(x: Operand) -> Node:
    """For positive arguments."""
    return apply("log_gamma", x)


def log_rising(x: Operand, steps: Operand) -> Node:
    """log Gamma(x + steps) - log Gamma(x)."""
    return apply("log_rising", x, steps)


def log_abs_gamma(x: Node) -> Node:
    """For any argument, by the reflection formula."""
    if interval(x)[0] >= 0:
        return log_gamma(x)
    reflected = log(pi / apply("abs", apply("sin", pi * (x - apply("floor", x))))) - log_gamma(1 - x)
    return where(x > 0, log_gamma(x), reflected)


_POWERS: dict[float, Callable[[Node], Node]] = {
    -2: lambda x: 1 / apply("square", x),
    -1: lambda x: 1 / x,
    0.5: sqrt,
    1: lambda x: x,
    2: lambda x: apply("square", x),
    3: lambda x: apply("square", x) * x,
    4: lambda x: apply("square", apply("square", x)),
}


def power(base: Node, exponent: Node) -> Node:
    if not exponent.shape and exponent.is_constant and (form := _POWERS.get(float(exponent.numbers))):
        return form(base)
    if base.is_constant and not exponent.is_constant and 0 < interval(base)[0] <= interval(base)[1] < inf:
        return exp(exponent * log(base))
    return apply("power", base, exponent)


def _product(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0.0 for x in a for y in b]
    return min(corners), max(corners)


def _ratio(a: Interval, b: Interval) -> Interval:
    if b[0] > 0:
        return _product(a, (1 / b[1], 1 / b[0]))
    return (0, inf) if a[0] >= 0 and b[0] >= 0 else (-inf, inf)


def _hull(*pieces: Interval) -> Interval:
    return min(low for low, _ in pieces), max(high for _, high in pieces)


_BINARY_INTERVALS: dict[str, Callable[[Interval, Interval], Interval]] = {
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": _product,
    "divide": _ratio,
    "maximum": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "minimum": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
}
_INTERVALS: dict[str, Callable[..., Interval]] = {
    **_BINARY_INTERVALS,
    "exp": lambda a: (0, 1 if a[1] <= 0 else inf),
    "power": lambda a, b: (0 if a[0] >= 0 else -inf, inf),
    "take": _hull,
    "lookup": lambda *parts: _hull(parts[0]),
    "concat": _hull,
    "where": lambda *parts: _hull(*parts[1:]),
}
_RANGES: dict[str, Interval] = {
    **dict.fromkeys(("exp", "square", "sqrt", "abs", "softplus"), (0, inf)),
    **dict.fromkeys(("sigmoid", "Phi", "less", "less_equal", "equal"), (0, 1)),
    **dict.fromkeys(("tanh", "sin", "cos"), (-1, 1)),
}


def interval(x: Node, depth: int = 6) -> Interval:
    """Bounds that every element of `x` keeps to, unless it is NaN. They need not be tight."""
    if x.is_constant:
        if x.size == 1:
            return float(x.numbers.item()), float(x.numbers.item())
        low, high = (
            np.fmin.reduce(x.numbers, None, initial=inf),
            np.fmax.reduce(x.numbers, None, initial=-inf),
        )
        return float(low), float(high)
    if x.op in _INTERVALS and depth:
        return _INTERVALS[x.op](*(interval(arg, depth - 1) for arg in x.args))
    return x.span or _RANGES.get(x.op, (-inf, inf))
