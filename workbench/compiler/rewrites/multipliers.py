"""Finds the effects that the data sees only multiplied by other parameters, each by one number.

In `a[item] * (ability[person] - b[item])` the data pins down a b, so b lies on a hyperbola whose width
changes with a. No metric straightens that, but a centring that follows the multiplier does.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from workbench.compiler.rewrites.hierarchies import Hierarchy, hierarchy_of
from workbench.language import arrays
from workbench.language.folding import ELEMENTWISE, Array
from workbench.language.graph import Role, Term, Variable
from workbench.language.nodes import Node, apply, constant
from workbench.language.traversal import select, variables_in, varies, walk

_INVERSE = {"multiply": "divide", "divide": "multiply"}


def _factors(x: Node, op: str) -> Iterator[tuple[str, Node]]:
    """The steps that together multiply or divide by `x`, but for those by data."""
    waiting = [(op, x)]
    while waiting:
        op, x = waiting.pop()
        if varies(x) and x.op in _INVERSE:
            waiting += [(op, x.args[0]), (op if x.op == "multiply" else _INVERSE[op], x.args[1])]
        elif varies(x):
            yield op, x


def _for_each(factor: Node, owners: Array, count: int) -> Node | None:
    """Its value for each of `count` elements, if it has just one in all the cells that an element owns."""

    def is_inner(node: Node) -> bool:
        return node.op in ELEMENTWISE and varies(node)

    cells = np.zeros(count, np.intp)
    cells[owners.ravel()] = np.arange(owners.size)
    for leaf in walk([factor], is_inner):
        if leaf.size > 1 and not is_inner(leaf):
            places = np.broadcast_to(arrays.source_of(leaf)[1], owners.shape)
            if (places.ravel()[cells][owners] != places).any():
                return None
    return select(factor, owners.shape, cells)


def _linear_path(effect: Node, users: Mapping[Node, Sequence[Node]]) -> list[Node]:
    """`effect`, and what it becomes while it has one use, which is linear. It ends with its last product."""
    path = [effect]
    while len(own := users.get(path[-1], ())) == 1:
        user = own[0]
        is_linear = user.op in ("take", "add", "subtract", "multiply")
        if not (is_linear or (user.op == "divide" and user.args[0] is path[-1])):
            break
        path.append(user)
    while len(path) > 1 and not (path[-1].op in _INVERSE and all(map(varies, path[-1].args))):
        path.pop()
    return path


def _multipliers(path: Sequence[Node]) -> list[tuple[str, Node]]:
    """The factors that the path's first node meets."""
    effect = path[0]
    steps = [
        (user, list(_factors(user.args[user.args[0] is node], user.op)) if user.op in _INVERSE else [])
        for node, user in pairwise(path)
    ]
    found, owners = [], arrays.positions(effect.shape)
    for user, factors in steps:
        owners = owners.ravel()[user.detail] if user.op == "take" else np.broadcast_to(owners, user.shape)
        found += [(op, k) for op, factor in factors if (k := _for_each(factor, owners, effect.size))]
    return found


def with_multipliers(
    hierarchies: Mapping[str, Hierarchy], variables: Sequence[Variable], terms: Sequence[Term]
) -> dict[str, Hierarchy]:
    """Also one for each multiplied effect whose scale is known. No effect comes to depend on itself."""
    found = dict(hierarchies)
    effects = [
        v
        for v in variables
        if v.law.distribution.is_location_scale and not (v.law.is_truncated or v.law.is_ordered)
        if v.node.size > 1
    ]
    roots = [x for term in terms for x in term.nodes if term.role is not Role.PRIOR or x is not term.value]
    nodes = walk(roots if effects else (), varies)
    users = defaultdict(list)
    for node in filter(varies, nodes):
        for arg in node.args:
            users[arg].append(node)
    # Where a row sees many effects, as in `X @ (s * z)`, the data says less of each than it seems to. Under
    # `where`, a multiplier need not be a number at every point of the posterior.
    mixing = [x for x in nodes if x.op == "where" or (x.args and x.op not in (*ELEMENTWISE, "take"))]
    hidden = set(walk(mixing, varies))
    continuous = {v.node: v for v in variables if not v.is_latent}

    def inputs(node: Node) -> list[Node]:
        """The variables that the transforms of those in `node` read, directly or not."""
        reached = list(variables_in([node]))
        for each in reached:
            if variable := continuous.get(each):
                own = found[variable.name].nodes if variable.name in found else ()
                reached += variables_in([*variable.law.nodes, *own]) - set(reached)
        return reached

    for effect in sorted(effects, key=lambda variable: -variable.node.size):
        path = _linear_path(effect.node, users)
        if effect.node in hidden or not (factors := _multipliers(path)):
            continue
        hierarchy = found.get(effect.name) or hierarchy_of(effect.law, effect.node.shape)
        if hierarchy.length > 1 or hierarchy.has_local_scales:
            continue
        scales = variables_in([hierarchy.factor]) if hierarchy.is_standard else set()
        multiplier = constant(1.0)
        for op, factor in factors:
            if not variables_in([factor]) <= scales and effect.node not in inputs(factor):
                multiplier = apply(op, multiplier, factor)
        if varies(multiplier) and variables_in([multiplier, *effect.law.nodes]) <= continuous.keys():
            is_offset = any(x.op in ("add", "subtract") and all(map(varies, x.args)) for x in path)
            found[effect.name] = replace(hierarchy, multiplier=multiplier, is_offset=is_offset)
    return found
