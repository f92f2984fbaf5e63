"""Turns an expression's syntax tree into a value of the graph."""

import ast
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from workbench.errors import InputError, did_you_mean
from workbench.language import functions, labels
from workbench.language.cells import describe, first_where, is_missing, locate
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.folding import Shape
from workbench.language.functions import ELEMENTWISE, FUNCTIONS, elementwise
from workbench.language.identities import power
from workbench.language.indexing import Item, Subscript, subscript
from workbench.language.labels import Grouping, LabelMismatchError, Value, complete, plain
from workbench.language.nodes import Node, apply, constant
from workbench.language.scope import Scope
from workbench.language.syntax import Statement, names_in
from workbench.language.traversal import walk

_ARITHMETIC: dict[type, Callable[..., Node]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: power,
}
_LOGIC: dict[type, Callable[..., Node]] = {
    ast.BitAnd: partial(apply, "minimum"),
    ast.BitOr: partial(apply, "maximum"),
}
_COMPARISONS: dict[type, Callable[..., Node]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: partial(apply, "equal"),
    ast.NotEq: lambda a, b: 1 - apply("equal", a, b),
}
_ADVICE: dict[type, str] = {
    ast.BitXor: "A power is written `x ** 2`.",
    ast.BoolOp: "Write `(a) & (b)` for `and`, and `(a) | (b)` for `or`.",
    ast.Not: "Write `~(a)` for `not`.",
    ast.IfExp: "Write `where(condition, a, b)`.",
    ast.Compare: "Compare two things at a time, in brackets: `(0 < x) & (x < 1)`.",
    ast.ListComp: "There are no loops: operations act on whole arrays.",
    ast.Attribute: "Functions are called by their bare names, as in `exp(x)`. The one attribute is `.T`.",
}
_NAMES = (*ELEMENTWISE, *FUNCTIONS, "labels", "nest")
_signature = cache(inspect.signature)


class Evaluator:
    """For one statement. Where rows meet the labels of one of its `plates`, they are reduced to them."""

    def __init__(self, scope: Scope, statement: Statement) -> None:
        self.scope = scope
        self.statement = statement
        self.quote = statement.passage.quote
        self.plates: list[Grouping] = []

    @contextmanager
    def blaming(self, tree: ast.expr | ast.keyword) -> Iterator[None]:
        """Points errors that have no place yet at `tree`."""
        try:
            yield
        except InputError as error:
            if error.place is not None or error.key:
                raise
            cause = self._explain(error, tree) if isinstance(error, LabelMismatchError) else error.cause
            raise InputError(cause, self.statement.passage.place(tree)) from None

    def _explain(self, error: LabelMismatchError, tree: ast.expr | ast.keyword) -> str:
        names = names_in([tree.value if isinstance(tree, ast.keyword) else tree], inside_len=False)
        indexed = {n.value for n in ast.walk(tree) if isinstance(n, ast.Subscript)}
        candidates = [name for name in names if error.labels in self.scope.values[name].axes]
        name = min(candidates, key=lambda name: names[name] in indexed, default="x")
        column = error.labels.name
        other = (
            "rows, or values without labels" if error.other is None else f"one for each `{error.other.name}`"
        )
        return (
            f"`{name}` has one value for each `{column}`, in sorted order, and meets {other}. Write "
            f"`{name}[{column}]` for one value for each row, or `per({column}, ...)` for one for each label."
        )

    def value(self, tree: ast.expr) -> Value:
        # A long sum leans to the left, and is folded in a loop to spare Python's stack.
        spine: list[ast.BinOp] = []
        while isinstance(tree, ast.BinOp):
            spine.append(tree)
            tree = tree.left
        with self.blaming(tree):
            value = self._evaluate(tree)
        for step in reversed(spine):
            with self.blaming(step):
                value = self._binary(step, self._numeric(value, step.left), self.number(step.right))
        return value

    def number(self, tree: ast.expr) -> Value:
        return self._numeric(self.value(tree), tree)

    def _numeric(self, value: Value, tree: ast.expr) -> Value:
        if not value.is_text:
            return value
        assert value.node.value is not None
        is_word = [cell is not None and not _reads_as_number(cell) for cell in value.node.value.flat]
        cause = f"`{self.quote(tree)}` must be numbers, but holds the text "
        raise InputError(
            cause + describe(value.node, first_where(np.array(is_word)) or 0) + ".",
            self.statement.passage.place(tree),
        )

    def integer(self, tree: ast.expr) -> int:
        with self.blaming(tree):
            number = complete(self.number(tree).node)
            if number.ndim or not float(number).is_integer() or abs(float(number)) > 2**53:
                found = f"has shape {number.shape}" if number.ndim else f"is {float(number):g}"
                raise InputError(f"`{self.quote(tree)}` must be one whole number, but {found}.")
        return int(number)

    def shape(self, tree: ast.expr) -> Shape:
        sizes = tuple(map(self.integer, tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]))
        if min(sizes, default=0) < 0 or len(sizes) > 16:
            raise InputError(f"{sizes} cannot be the shape of an array.", self.statement.passage.place(tree))
        return sizes

    def grouping(self, tree: ast.expr) -> Grouping:
        with self.blaming(tree):
            return self.scope.groupings.of(self.value(tree), self.quote(tree))

    def _evaluate(self, tree: ast.expr) -> Value:
        match tree:
            case ast.Name(name):
                return self.scope.look_up(name)
            case ast.Constant(str() as text):
                return plain(constant(np.array(text, object)))
            case ast.Constant(bool() | int() | float() as number) if abs(number) < 1e308 or number == np.inf:
                is_exact = isinstance(number, int) and abs(number) < 2**63
                return plain(constant(number if is_exact else float(number)))
            case ast.List(items) | ast.Tuple(items):
                return functions.stack([self.value(item) for item in items])
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.number(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return elementwise(operator.neg, self.number(operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return self._logical(lambda x: 1 - x, self.number(operand))
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                return replace(self._compare(op, left, right), is_boolean=True)
            case ast.Attribute(array, "T"):
                return functions.transpose(self.value(array))
            case ast.Subscript(array, key):
                items = [self._item(item) for item in (key.elts if isinstance(key, ast.Tuple) else [key])]
                return subscript(self.quote(array), self.value(array), items, self._notify)
            case ast.Call(ast.Name(name)):
                return self._call(name, tree)
        culprit = (
            tree.func if isinstance(tree, ast.Call) else tree.op if isinstance(tree, ast.UnaryOp) else tree
        )
        raise InputError(f"The language has no such expression. {_ADVICE.get(type(culprit), '')}".strip())

    def _notify(self, notice: str) -> None:
        self.scope.notices[f"{self.statement.place}: {notice}"] = None

    def _item(self, tree: ast.expr) -> Item:
        if isinstance(tree, ast.Slice):
            start, stop, step = (end and self.integer(end) for end in (tree.lower, tree.upper, tree.step))
            if step == 0:
                raise InputError("A slice's step cannot be 0.")
            return slice(start, stop, step)
        if isinstance(tree, ast.Constant) and (tree.value is None or tree.value is ...):
            return tree.value
        return Subscript(self.value(tree), self.quote(tree))

    def _binary(self, tree: ast.BinOp, left: Value, right: Value) -> Value:
        op = type(tree.op)
        if op in _LOGIC:
            return self._logical(_LOGIC[op], left, right)
        if op is ast.MatMult:
            return _without_new_nan(functions.matmul(left, right), [left, right])
        if op not in _ARITHMETIC:
            raise InputError(
                f"The language has no such operator. {_ADVICE.get(op, 'It has + - * / ** @ & |.')}"
            )
        return self._elementwise(_ARITHMETIC[op], left, right)

    def _logical(self, operation: Callable[..., Node], *values: Value) -> Value:
        for value in values:
            is_binary = value.node.is_constant and np.isin(np.nan_to_num(value.node.numbers), (0, 1)).all()
            if not (value.is_boolean or is_binary):
                raise InputError(
                    "`&`, `|` and `~` take true or false values. Put brackets round each comparison."
                )
        return replace(self._elementwise(operation, *values), is_boolean=True)

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> Value:
        a, b = self.value(left), self.value(right)
        if not (a.is_text and b.is_text):
            return self._elementwise(_COMPARISONS[type(op)], self._numeric(a, left), self._numeric(b, right))
        # Text is compared by its place in sorted order, which also suits dates.
        cells = [value.node.value for value in (a, b) if value.node.value is not None]
        known = [set(part.flat) - {None} for part in cells]
        if (
            isinstance(op, ast.Eq | ast.NotEq)
            and not b.shape
            and a.shape
            and known[1]
            and not known[0] & known[1]
        ):
            (word,) = known[1]
            self._notify(f'`{self.quote(left)}` is never "{word}".{did_you_mean(word, known[0])}')
        ranks = np.array(sorted(known[0] | known[1]), object)
        coded = [labels.recode(value, ranks) for value in (a, b)]
        return self._elementwise(_COMPARISONS[type(op)], *coded)

    def _elementwise(self, operation: Callable[..., Node], *values: Value) -> Value:
        try:
            result = elementwise(operation, *values)
        except LabelMismatchError as error:
            plate = next((plate for plate in self.plates if plate.labels is error.labels), None)
            if plate is None:
                raise
            axis = next(v.axes.index(plate.labels) - v.node.ndim for v in values if plate.labels in v.axes)
            values = tuple(reduced_to_plate(plate, value, axis) for value in values)
            result = elementwise(operation, *values)
        return _without_new_nan(result, values)

    def _call(self, name: str, call: ast.Call) -> Value:
        if any(keyword.arg is None for keyword in call.keywords):
            raise InputError("The language has no `**` in calls.")
        if name in ELEMENTWISE:
            operation, count = ELEMENTWISE[name]
            if len(call.args) != count or call.keywords:
                raise InputError(f"`{name}` takes {count} argument{'s' * (count > 1)}, by position.")
            return self._elementwise(operation, *map(self.number, call.args))
        if name in ("labels", "nest"):
            if not call.args or call.keywords:
                raise InputError(f"`{name}` takes one or more columns.")
            title = (
                self.statement.name if call is self.statement.body else "_".join(map(self.quote, call.args))
            )
            if name == "labels":
                return labels.union(title, [self.value(column) for column in call.args])
            return labels.nest(title, [self.grouping(column) for column in call.args])
        if name in DISTRIBUTIONS:
            raise InputError(
                f"`{name}` is a distribution, so it stands alone after `~`, as in `x ~ {name}(...)`."
            )
        if name not in FUNCTIONS:
            raise InputError(f"`{name}` is not a function.{did_you_mean(name, _NAMES)}")
        arguments = self._bind(name, call)
        given = [value for value in arguments.values() if isinstance(value, Value)]
        result = FUNCTIONS[name](**arguments)
        return result if "items" in arguments else _without_new_nan(result, given)

    def _bind(self, name: str, call: ast.Call) -> dict[str, Any]:
        signature = _signature(FUNCTIONS[name])
        trees: list[Any] = list(call.args)
        if "items" in signature.parameters:
            # Both `stack([a, b], 1)` and `stack(a, b)`.
            is_listed = trees and isinstance(trees[0], ast.List | ast.Tuple)
            has_axis = len(trees) == 2 and name == "stack" and isinstance(trees[1], ast.Constant)
            trees = [trees[0].elts, *trees[1:]] if is_listed and (len(trees) == 1 or has_axis) else [trees]
        try:
            bound = signature.bind(*trees, **{str(keyword.arg): keyword.value for keyword in call.keywords})
        except TypeError as error:
            raise InputError(f"`{name}({', '.join(signature.parameters)})`: {error}.") from None
        readers: dict[Any, Callable[..., Any]] = {
            **dict.fromkeys(
                (Value, Value | None), self.value if name in ("len", "per", "lags", "after") else self.number
            ),
            **dict.fromkeys((int, int | None), self.integer),
            **dict.fromkeys((Grouping, Grouping | None), self.grouping),
            Shape: self.shape,
            Sequence[Value]: lambda items: [self.number(item) for item in items],
        }
        return {
            key: readers[signature.parameters[key].annotation](tree) for key, tree in bound.arguments.items()
        }


def reduced_to_plate(plate: Grouping, value: Value, axis: int) -> Value:
    """One value for each label, if there was one for each row. A list typed into the model is not rows."""
    if plate.has_rows(value, axis) and _comes_from_rows(value.node):
        return plate.reduce(value, axis)
    return value


def _comes_from_rows(node: Node) -> bool:
    return any((part.op == "data" and part.ndim) or part.op == "variable" for part in walk([node]))


def _reads_as_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _without_new_nan(result: Value, given: Sequence[Value]) -> Value:
    """NaN marks a missing cell, so arithmetic on data may not make one of its own."""
    if result.node.value is None or result.is_text or not (made := is_missing(result.node.value)).any():
        return result
    for value in given:
        if value.node.value is not None:
            missing = is_missing(value.node.value)
            fits = (
                result.node.op != "matmul"
                and value.shape == result.shape[result.node.ndim - value.node.ndim :]
            )
            made = made & ~(missing if fits and result.node.op not in ("scan", "take") else missing.any())
    if (position := first_where(made)) is None:
        return result
    if result.node.op == "cholesky":
        raise InputError("This matrix is not symmetric and positive definite.")
    raise InputError(
        f"This is not a number{locate(result.node, position).replace(' in ', ' for the value in ', 1)}."
    )
