"""Algebra that spares operations, and gives one form to different spellings.

A rule never widens where an expression is defined, since NaN rejects a point.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.language.identities import inside, interval, log, quotient, softplus
from workbench.language.nodes import Node, apply
from workbench.language.traversal import varies, with_args

DEEPEST_LOG = 40
_LOG_ENTERS = ("multiply", "divide", "square", "sqrt", "take")


def _is_positive(x: Node) -> bool:
    """Or 0."""
    return interval(x)[0] >= 0


def _is_scale(x: Node) -> bool:
    """Data whose reciprocal and log are ordinary numbers."""
    return x.is_constant and 1e-100 < interval(x)[0] <= interval(x)[1] < 1e100


def _with_data(x: Node, op: str) -> tuple[Node, Node] | None:
    """The data and the other argument, if `x` is a commutative `op` of those."""
    if x.op != op or x.is_constant:
        return None
    return next(((a, b) for a, b in (x.args, x.args[::-1]) if a.is_constant), None)


def _less_one(x: Node) -> Node | None:
    pair = _with_data(x, "add")
    return pair[1] if pair and pair[0].equals(1) and pair[1].shape == x.shape else None


def _made(op: str, *operands: Node | float) -> Node:
    return simplified(apply(op, *operands))


def _add(a: Node, b: Node) -> Node | None:
    for data, other in ((a, b), (b, a)):
        if data.is_constant and data.equals(0):
            return other
        if data.is_constant and (pair := _with_data(other, "add")) and other.size >= data.size:
            return _made("add", pair[1], data + pair[0])
    return None


def _subtract(a: Node, b: Node) -> Node | None:
    if b.is_constant:
        return _made("add", a, -b)
    if (pair := _with_data(b, "multiply")) and b.size >= a.size and not a.equals(1):
        return _made("add", _made("multiply", -pair[0], pair[1]), a)
    return _made("multiply", -1.0, b) if a.equals(0) else None


def _multiply(a: Node, b: Node) -> Node | None:
    if a is b:
        return _made("square", a)
    if a.op == b.op == "exp" and a.shape == b.shape and a.size > 1 and not (a.is_constant or b.is_constant):
        return apply("exp", a.args[0] + b.args[0])
    for data, other in ((a, b), (b, a)):
        if data.is_constant and data.equals(1):
            return other
        if data.is_constant and (pair := _with_data(other, "multiply")):
            both = data * pair[0]
            if np.isfinite(both.numbers).all() and both.size <= max(other.size, data.size):
                return _made("multiply", both, pair[1])
    return None


def _divide(a: Node, b: Node) -> Node | None:
    if _is_scale(b):
        return _made("multiply", a, 1 / b)
    if (known := quotient(a, b)).op == "sigmoid":
        return known
    if a.equals(1) and b.op == "divide":
        return _made("divide", b.args[1], b.args[0])
    if a.is_constant and (pair := _with_data(b, "multiply")) and _is_scale(pair[0]):
        return (
            _made("multiply", a / pair[0], _made("divide", 1.0, pair[1])) if b.size > pair[1].size else None
        )
    return None


def _has_plain_log(x: Node) -> bool:
    return _is_scale(x) or inside(x, "exp") is not None or (x.op == "sqrt" and _has_plain_log(x.args[0]))


def _is_shallow(x: Node) -> bool:
    """Whether its log can be taken apart without exhausting Python's stack."""
    level = {x}
    for _ in range(DEEPEST_LOG):
        level = {arg for node in level if node.op in _LOG_ENTERS and varies(node) for arg in node.args}
    return not level


def _log(x: Node) -> Node | None:
    if not _is_shallow(x):
        return None
    if x.op == "square" and _is_positive(x.args[0]):
        return _made("multiply", 2.0, _made("log", x.args[0]))
    if x.op == "sqrt":
        return _made("multiply", 0.5, _made("log", x.args[0]))
    if x.op in ("multiply", "divide") and any(map(_has_plain_log, x.args)):
        return _made("add" if x.op == "multiply" else "subtract", *(_made("log", arg) for arg in x.args))
    if x.op == "take" and x.args[0].size <= x.size and x.args[0].op != "variable":
        inner = _log(x.args[0])
        return inner and with_args(x, [inner])
    if (rest := _less_one(x)) is not None and rest.op == "exp":
        return softplus(rest.args[0])
    return None if (known := log(x)).op == "log" and known.args[0] is x else known


def _log1p(x: Node) -> Node | None:
    return softplus(x.args[0]) if x.op == "exp" else None


def _sqrt(x: Node) -> Node | None:
    if x.op == "exp" and x.size > 1:
        return apply("exp", _made("multiply", 0.5, x.args[0]))
    return x.args[0] if x.op == "square" and _is_positive(x.args[0]) else None


def _square(x: Node) -> Node | None:
    return x.args[0] if x.op == "sqrt" and _is_positive(x.args[0]) else None


def _power(base: Node, exponent: Node) -> Node | None:
    if base.op == "exp":
        return apply("exp", _made("multiply", exponent, base.args[0]))
    return _made("divide", 1.0, _made("sqrt", base)) if exponent.equals(-0.5) else None


def _normal(op: str, x: Node, mu: Node, spread: Node) -> Node | None:
    """The kernel subtracts for nothing."""
    if mu.is_constant and not x.is_constant:
        if mu.equals(0) and x.op == "subtract":
            return _made(op, *x.args, spread)
        if pair := _with_data(x, "add"):
            return _made(op, mu - pair[0], pair[1], spread)
    if x.is_constant and (pair := _with_data(mu, "add")):
        return _made(op, x - pair[0], pair[1], spread)
    return None


_RULES: dict[str, Callable[..., Node | None]] = {
    "add": _add,
    "subtract": _subtract,
    "multiply": _multiply,
    "divide": _divide,
    "log": _log,
    "log1p": _log1p,
    "sqrt": _sqrt,
    "square": _square,
    "power": _power,
    **{op: partial(_normal, op) for op in ("normal", "normal_variance")},
}


def simplified(node: Node) -> Node:
    """An equal node, given that its arguments are as simple as they can be."""
    if node.is_constant or node.op not in _RULES or not node.size:
        return node
    simpler = _RULES[node.op](*node.args)
    return simpler if simpler is not None and simpler.shape == node.shape else node
