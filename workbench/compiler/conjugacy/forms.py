"""How each element of an expression depends on one element of a parameter."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from workbench.language import arrays
from workbench.language.folding import COMPARISONS
from workbench.language.nodes import Node, Operand, apply, as_node, constant, where
from workbench.language.traversal import varies, walk, with_args

_ZERO = constant(0.0)
_POWERS = {"sqrt": 0.5, "square": 2.0}


@dataclass(frozen=True)
class Form:
    """`slope * parameter.flat[places] ** power + offset`, where none of the three depends on the parameter.

    It `is_pure` if no element has both a slope and an offset, and `is_share` if each element is the
    parameter's, 1 less that, or free of it. `whole` counts last axes that are the parameter's own, entire.
    """

    places: Node
    slope: Node
    offset: Node
    power: float = 1
    is_pure: bool = True
    is_share: bool = True
    whole: int = 0

    @property
    def parts(self) -> tuple[Node, Node, Node]:
        return self.places, self.slope, self.offset

    @property
    def is_active(self) -> Node:
        return 1 - apply("equal", self.slope, 0.0)

    def where_active(self, x: Operand) -> Node:
        """0 in the elements that are free of the parameter."""
        active = self.is_active
        return as_node(x) if active.equals(1) else where(active, x, 0.0)


def form_of(root: Node, parameter: Node) -> Form | None:
    """None if `root` has no such form. The Cholesky factor of a matrix counts as its square root."""
    forms = {
        parameter: Form(
            constant(arrays.positions(parameter.shape)), constant(1.0), _ZERO, whole=parameter.ndim
        )
    }
    for node in walk([root], varies):
        if varies(node) and any(arg in forms for arg in node.args):
            form = _RULES.get(node.op, lambda *_: None)(node, [forms.get(arg) for arg in node.args])
            if form is None:
                return None
            forms[node] = form
    return forms.get(root, _free(root))


def depends_on(node: Node, parameter: Node) -> bool:
    return parameter in walk([node], varies)


def _free(node: Node) -> Form:
    return Form(_ZERO, _ZERO, node)


def _rearranged(node: Node, forms: list[Form | None]) -> Form | None:
    form, *others = forms
    if form is None or any(others):
        return None
    source = node.args[0]
    places, slope, offset = (
        arrays.reshape(part, ())
        if part.size == 1
        else with_args(node, [arrays.broadcast_to(part, source.shape), *node.args[1:]])
        for part in form.parts
    )
    if node.op == "lookup" and source.op == "variable":
        places = node.args[1]
    whole = node.detail if node.op == "lookup" else _whole_axes(node)
    return replace(form, places=places, slope=slope, offset=offset, whole=min(whole, form.whole))


def _whole_axes(take: Node) -> int:
    for count in (2, 1):
        own = arrays.positions(take.args[0].shape[-count:])
        if own.ndim == count and take.shape[-count:] == own.shape:
            blocks = take.detail.reshape(-1, own.size)
            if (blocks - blocks[:, :1] // own.size * own.size == own.ravel()).all():
                return count
    return 0


def _choice(
    options: list[Form | None], nodes: tuple[Node, ...], combine: Callable[[list[Node]], Node]
) -> Form | None:
    given = [form for form in options if form is not None]
    if len({form.power for form in given}) > 1:
        return None
    forms = [form or _free(node) for form, node in zip(options, nodes, strict=True)]
    places, slope, offset = (combine([form.parts[number] for form in forms]) for number in range(3))
    return Form(
        places, slope, offset, given[0].power, all(f.is_pure for f in given), all(f.is_share for f in given)
    )


def _concat(node: Node, forms: list[Form | None]) -> Form | None:
    def combine(parts: list[Node]) -> Node:
        return arrays.join(
            [arrays.broadcast_to(part, arg.shape) for part, arg in zip(parts, node.args, strict=True)]
        )

    return _choice(forms, node.args, combine)


def _where(node: Node, forms: list[Form | None]) -> Form | None:
    return None if forms[0] else _choice(forms[1:], node.args[1:], lambda parts: where(node.args[0], *parts))


def _is_binary(node: Node) -> bool:
    source = arrays.source_of(node)[0]
    if source.is_constant:
        return bool(np.isin(node.numbers, (0, 1)).all())
    if source.op == "subtract" and source.args[0].equals(1):
        return _is_binary(source.args[1])
    return source.op in COMPARISONS or source.span == (0, 1)


def _arithmetic(node: Node, forms: list[Form | None]) -> Form | None:
    if all(forms):
        return None
    is_first = forms[0] is not None
    form, other = forms[0] or forms[1], node.args[is_first]
    assert form is not None
    places, slope, offset = form.parts
    if node.op == "add" or (node.op == "subtract" and is_first):
        return Form(places, slope, apply(node.op, offset, other), form.power, False, False)
    if node.op == "subtract":
        return Form(places, -slope, other - offset, form.power, False, form.is_share and other.equals(1))
    if node.op == "divide" and not is_first:
        raised = _raised(form, -1, lambda part: 1 / part)
        return raised and replace(raised, slope=other * raised.slope, offset=other * raised.offset)
    scaled = offset if offset.equals(0) else apply(node.op, offset, other)
    is_share = form.is_share and node.op == "multiply" and _is_binary(other)
    return Form(places, apply(node.op, slope, other), scaled, form.power, form.is_pure, is_share)


def _raised(form: Form | None, power: float, operation: Callable[[Node], Node]) -> Form | None:
    # Only for a positive parameter is the root of a square the parameter, and only those have such updates.
    if form is None or not form.is_pure:
        return None
    active = form.is_active
    slope, offset = where(active, operation(form.slope), 0.0), where(active, 0.0, operation(form.offset))
    return Form(form.places, slope, offset, form.power * power, True, False)


def _cholesky(node: Node, forms: list[Form | None]) -> Form | None:
    (form,) = forms
    return replace(form, power=0.5) if form and form.whole >= 2 and form.power == 1 else None


_RULES: dict[str, Callable[[Node, list[Form | None]], Form | None]] = {
    **dict.fromkeys(("take", "lookup"), _rearranged),
    **dict.fromkeys(("add", "subtract", "multiply", "divide"), _arithmetic),
    **dict.fromkeys(
        _POWERS, lambda node, forms: _raised(forms[0], _POWERS[node.op], lambda x: apply(node.op, x))
    ),
    "concat": _concat,
    "where": _where,
    "cholesky": _cholesky,
}
