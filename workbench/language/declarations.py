"""Reads a `~` statement: its sizes and plates, its distribution's arguments, and the variable's shape."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workbench.errors import InputError, did_you_mean
from workbench.language import arrays
from workbench.language.cells import describe, first_where, is_missing, locate
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.distributions.joint import MARKOV_CHAIN
from workbench.language.distributions.record import Distribution, Spelling
from workbench.language.domains import SIMPLEX, Domain
from workbench.language.expressions import Evaluator, reduced_to_plate
from workbench.language.folding import Array, Shape
from workbench.language.labels import Axes, Grouping, Value, align, complete, plain
from workbench.language.laws import Law, is_level
from workbench.language.nodes import Node, checked, constant
from workbench.language.series import predecessors

_STAN_NAMES = {
    "normal": "Normal",
    "Gaussian": "Normal",
    "MultiNormal": "MvNormal",
    "InvGamma": "InverseGamma",
}
_BOUND = Domain("a number", lambda x: x <= np.inf)
_CHAIN = Spelling({"P": SIMPLEX})


@dataclass(frozen=True)
class Declaration:
    law: Law
    shape: Shape
    axes: Axes


def declare(evaluator: Evaluator, observed: Value | None) -> Declaration:
    """`observed` is the variable's data, if it has any."""
    statement = evaluator.statement
    with evaluator.blaming(statement.body):
        distribution, call = _distribution(statement.body)
        spelling, trees = _bind(distribution, call)
    sizes, plates = _sizes(evaluator)
    evaluator.plates = [plate for plate in plates if plate is not None]
    plate_axes = tuple(plate and plate.labels for plate in plates)
    if distribution is MARKOV_CHAIN:
        with evaluator.blaming(call):
            return _markov_chain(
                evaluator, trees, observed.shape if observed and not sizes else sizes, observed
            )

    domains = {**spelling.parameters, **{key: _BOUND for key in ("lower", "upper") if key in trees}}
    domains |= spelling.parameters
    values: dict[str, Value] = {}
    for key, domain in domains.items():
        with evaluator.blaming(trees[key]):
            value = evaluator.number(trees[key])
            for axis, plate in enumerate(plates, -len(plates) - domain.ndim):
                value = value if plate is None else reduced_to_plate(plate, value, axis)
            _check_argument(distribution.name, key, domain, value.node)
            values[key] = value

    with evaluator.blaming(call):
        law = _law(evaluator, distribution, spelling, trees, values)
        batches = [_batch(values[key], domain.ndim) for key, domain in domains.items()]
        event = distribution.event_shape(*law.arguments) if distribution.event_shape else ()
        own_axes = _own_axes(distribution, domains, values, event)
        batch, axes = align(((), ()), *batches)
        if statement.sizes:
            batch, axes = _enlarged(f"`{statement.name}` is declared with", sizes, plate_axes, batch, axes)
        declared = Declaration(law, checked(batch + event), axes + own_axes)
        if observed is not None:
            declared = _match(evaluator, declared, observed, len(event))
        _check_options(declared, observed is not None)
        return declared


def _distribution(body: ast.expr) -> tuple[Distribution, ast.Call]:
    match body:
        case ast.Call(ast.Name(name)) if name in DISTRIBUTIONS:
            return DISTRIBUTIONS[name], body
        case ast.Call(ast.Name(name)):
            hint = (
                did_you_mean(_STAN_NAMES.get(name, name), DISTRIBUTIONS)
                or f" They are {', '.join(DISTRIBUTIONS)}."
            )
            raise InputError(f"`{name}` is not a distribution.{hint}")
    raise InputError(
        "A distribution must follow `~`, as in `x ~ Normal(0, 1)`. For a named value, write `=`."
    )


def _bind(distribution: Distribution, call: ast.Call) -> tuple[Spelling, dict[str, ast.expr]]:
    """The spelling that was used, and the tree of each argument and option."""
    spellings = distribution.spellings or (Spelling(distribution.parameters),)
    order, options = list(spellings[0].parameters), ["ordered", *["levels"] * distribution.takes_levels]
    if distribution is MARKOV_CHAIN:
        spellings, order, options = (_CHAIN,), ["P", "init"], ["init", "by"]
    elif not distribution.event_ndim and "lower" not in order:
        options += ["lower", "upper"]
    usage = " or ".join(
        f"`{distribution.name}({', '.join(key if key in order else key + '=' for key in spelling.parameters)})`"
        for spelling in spellings
    )
    if len(call.args) > len(order):
        raise InputError(f"Too many arguments. Write {usage}.")
    trees = dict(zip(order, call.args, strict=False))
    known = [*options, *(key for spelling in spellings for key in spelling.parameters)]
    for keyword in call.keywords:
        key = keyword.arg or "**"
        if key not in known:
            raise InputError(
                f"`{distribution.name}` has no `{key}`.{did_you_mean(key, known)} Write {usage}."
            )
        if key in trees:
            raise InputError(f"`{key}` is given twice.")
        trees[key] = keyword.value
    given = trees.keys() - set(options)
    for spelling in spellings:
        if given == spelling.parameters.keys():
            return spelling, trees
    missing = [key for key in spellings[0].parameters if key not in given]
    cause = (
        f"`{missing[0]}` is missing."
        if given < spellings[0].parameters.keys()
        else "These do not go together."
    )
    raise InputError(f"{cause} Write {usage}.")


def _sizes(evaluator: Evaluator) -> tuple[Shape, list[Grouping | None]]:
    sizes: list[int] = []
    plates: list[Grouping | None] = []
    for tree in evaluator.statement.sizes:
        with evaluator.blaming(tree):
            if isinstance(tree, ast.Slice):
                raise InputError(
                    "These brackets hold sizes or a column. To observe a part, name it: `later = y[1:]`."
                )
            plate = evaluator.grouping(tree) if evaluator.value(tree).shape else None
            sizes.append(evaluator.integer(tree) if plate is None else len(plate.labels))
            plates.append(plate)
            if sizes[-1] < 1:
                raise InputError(f"A size must be at least 1, but this is {sizes[-1]}.")
            checked(tuple(sizes))
    return tuple(sizes), plates


def _check_argument(distribution: str, key: str, domain: Domain, node: Node) -> None:
    may_be_scalar = distribution == "MvNormal" and domain.ndim == 1
    if node.ndim < domain.ndim and not may_be_scalar:
        kind = "a vector" if domain.ndim == 1 else "a matrix"
        raise InputError(f"`{key}` of `{distribution}` must be {kind}, but has shape {node.shape}.")
    if 0 in node.shape or (domain.ndim == 2 and node.shape[-1] != node.shape[-2]):
        raise InputError(f"`{key}` of `{distribution}` cannot have shape {node.shape}.")
    if node.value is None:
        if domain.needs_data:
            raise InputError(f"`{key}` of `{distribution}` must be data, but it depends on a parameter.")
        return
    if (wrong := violation(domain, node)) is not None:
        raise InputError(f"`{key}` of `{distribution}` must be {domain.description}, but {wrong}.")


def violation(domain: Domain, node: Node) -> str | None:
    """Words for the first place at which data is outside a domain. Missing cells pass."""
    holds = domain.holds(node)
    cells = node.numbers.reshape(holds.size, -1)
    wrong = first_where((holds.numbers.ravel() != 1) & ~is_missing(cells).any(axis=1))
    if wrong is None:
        return None
    if holds.shape == node.shape:
        return f"is {describe(node, wrong)}"
    shown = np.array2string(cells[wrong].reshape(node.shape[holds.ndim :]), threshold=12, separator=", ")
    return f"is {' '.join(shown.split())}{locate(node, wrong * cells.shape[1]) if holds.shape else ''}"


def _law(
    evaluator: Evaluator,
    distribution: Distribution,
    spelling: Spelling,
    trees: Mapping[str, ast.expr],
    values: Mapping[str, Value],
) -> Law:
    lower, upper = (
        values[key].node
        if key in values and key not in spelling.parameters and not values[key].node.equals(absent)
        else None
        for key, absent in (("lower", -np.inf), ("upper", np.inf))
    )
    is_ordered = False
    if "ordered" in trees:
        match trees["ordered"]:
            case ast.Constant(bool() as is_ordered):
                pass
            case _:
                raise InputError("`ordered` is `True` or `False`.")
    arguments = spelling.convert(*(values[key].node for key in spelling.parameters))
    levels: Array | None = None
    if "levels" in trees:
        levels = complete(evaluator.value(trees["levels"]).node)
        count = int(constant(distribution.bounds(*arguments)[1]).numbers) + 1
        if levels.shape != (count,) or len(set(levels.tolist())) != count:
            raise InputError(f"`levels` must name each of the {count} outcomes once.")
    return Law(distribution, arguments, lower, upper, is_ordered, levels)


def _batch(value: Value, own_ndim: int) -> tuple[Shape, Axes]:
    ndim = max(0, value.node.ndim - own_ndim)
    return value.shape[:ndim], value.axes[:ndim]


def _own_axes(
    distribution: Distribution, domains: Mapping[str, Domain], values: Mapping[str, Value], event: Shape
) -> Axes:
    """The labels of a joint distribution's axes. Its vector and matrix arguments must agree on them."""
    ends = [(values[key].shape[-1:], values[key].axes[-1:]) for key, domain in domains.items() if domain.ndim]
    if not event or not ends:
        return (None,) * len(event)
    if any(shape not in ((), (1,), event[-1:]) for shape, _ in ends):
        listed = ", ".join(f"`{key}` has shape {values[key].shape}" for key in domains)
        raise InputError(f"The arguments of `{distribution.name}` differ in size: {listed}.")
    return (next((axes[0] for _, axes in ends if axes and axes[0]), None),) * len(event)


def _enlarged(subject: str, shape: Shape, axes: Axes, batch: Shape, batch_axes: Axes) -> tuple[Shape, Axes]:
    """A variable's own shape, which its arguments must fit without enlarging it."""
    fits = len(batch) <= len(shape) and all(
        n in (1, m) for n, m in zip(batch[::-1], shape[::-1], strict=False)
    )
    if fits or any(axes) or any(batch_axes):
        align((shape, axes), (batch, batch_axes))
    if not fits:
        raise InputError(
            f"{subject} shape {shape}, but the arguments have shape {batch}, which does not fit it."
        )
    return shape, axes


def _match(evaluator: Evaluator, declared: Declaration, observed: Value, event_ndim: int) -> Declaration:
    name = evaluator.statement.name
    if evaluator.plates:
        column = evaluator.plates[0].labels.name
        if observed.axes[: len(declared.axes)] != declared.axes:
            raise InputError(
                f"`{name}` is data, with one value for each row, so it cannot have one for each `{column}`. "
                f"Write `{name} ~ ...`, and index the arguments, as in `a[{column}]`."
            )
    split = observed.node.ndim - event_ndim
    own = declared.shape[len(declared.shape) - event_ndim :]
    if (
        split < 0
        or observed.shape[split:] != own
        or (evaluator.statement.sizes and observed.shape != declared.shape)
    ):
        raise InputError(
            f"The data `{name}` has shape {observed.shape}, but this gives shape {declared.shape}."
        )
    batch = _batch(Value(constant(np.broadcast_to(0, declared.shape)), declared.axes), event_ndim)
    _enlarged(f"The data `{name}` has", *_batch(observed, event_ndim), *batch)
    if event_ndim and (labels := declared.axes[-1]) is not None:
        align(((len(labels),), (labels,)), (observed.shape[-1:], observed.axes[-1:]))
    return Declaration(declared.law, observed.shape, observed.axes)


def _check_options(declared: Declaration, is_observed: bool) -> None:
    law = declared.law
    lower, upper = law.bounds
    if lower is not None and upper is not None:
        is_empty = upper < lower if law.distribution.is_discrete else upper <= lower
        if is_empty.is_constant and (wrong := first_where(is_empty.numbers == 1)) is not None:
            raise InputError(f"`lower` and `upper` leave no possible values{locate(is_empty, wrong)}.")
    if not law.is_ordered:
        return
    if not declared.shape or law.distribution.event_ndim > 1 or law.distribution.is_discrete:
        raise InputError(
            "`ordered=True` needs a continuous vector, as in `mu[K] ~ Normal(0, 1, ordered=True)`."
        )
    if not is_observed and not all(bound is None or is_level(bound) for bound in law.bounds):
        raise InputError(
            "With `ordered=True`, all the elements along the last axis must have the same bounds."
        )


def _markov_chain(
    evaluator: Evaluator, trees: Mapping[str, ast.expr], shape: Shape, observed: Value | None
) -> Declaration:
    name = evaluator.statement.name
    if not shape or evaluator.plates or (observed and observed.shape != shape):
        raise InputError(
            f"A chain needs its number of steps, as in `{name}[T] ~ MarkovChain(P)`, and data to match."
        )
    steps, transitions = shape[-1], evaluator.number(trees["P"]).node
    count = transitions.shape[-1] if transitions.shape else 0
    by = evaluator.grouping(trees["by"]) if "by" in trees else None
    if by is None and steps > 1 and transitions.shape == (steps - 1, count, count):
        transitions = arrays.index(transitions, np.maximum(np.arange(steps) - 1, 0))
    if transitions.shape not in ((count, count), (steps, count, count)):
        raise InputError(
            f"`P` must be K by K, or have such a matrix for each step, but has shape {transitions.shape}."
        )
    init = evaluator.number(trees["init"]) if "init" in trees else plain(constant(np.full(count, 1 / count)))
    if init.shape != (count,):
        raise InputError(
            f"`init` must have {count} probabilities, one for each state, but has shape {init.shape}."
        )
    for key, node in (("P", transitions), ("init", init.node)):
        _check_argument("MarkovChain", key, SIMPLEX, node)
    later, before = predecessors(by, steps, 1)
    previous = np.full(steps, -1)
    previous[later] = before[:, 0]
    law = Law(MARKOV_CHAIN, (transitions, init.node, constant(previous)))
    return Declaration(law, shape, observed.axes if observed else (None,) * len(shape))
