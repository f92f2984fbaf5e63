"""Finds the Normal shocks that act only through one series, x[t] = gain * x[t - 1] + sigma[t] * shock[t].

Data on such a series ties its shocks together, in ways that change with the gain and with sigma. No metric
undoes that, but the series is a walk whose steps decay, so it is centred or integrated as any other is.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.compiler.rewrites.hierarchies import Hierarchy, hierarchy_of, is_rowwise, linear_in
from workbench.compiler.rewrites.products import as_node
from workbench.language import arrays
from workbench.language.folding import COMPARISONS
from workbench.language.graph import Role, Term, Variable
from workbench.language.laws import Law
from workbench.language.nodes import Node, apply, constant, sqrt
from workbench.language.traversal import Substitution, descendants, variables_in, varies, walk

_FLAT_IN_PLACES = (*COMPARISONS, "floor", "minimum", "maximum")


@dataclass(frozen=True)
class Recursion:
    """`mean` is that of the `series`, which may start one step before its shocks. `gain` is a scalar.

    `sigma` has each step's scale, and `spread` is that of the shocks themselves.
    """

    series: Node
    mean: Node
    gain: Node
    sigma: Node
    spread: Node

    def series_at(self, distances: Node) -> Node:
        """From its distances from the mean, one for each shock."""
        is_whole = distances.size == self.series.size
        return self.mean + (distances if is_whole else arrays.concatenate([0.0, distances]))


def _roots(terms: Sequence[Term]) -> list[Node]:
    return [node for term in terms for node in term.nodes[term.role is Role.PRIOR :]]


def _acts_through(variable: Node, node: Node, roots: Sequence[Node]) -> bool:
    return variable not in walk(roots, lambda each: varies(each) and each is not node)


def _may_vanish(scale: Node) -> bool:
    """Whether an element can be 0 over a whole range of its variables. Its shock is then lost to the series.

    A smooth one that is 0 there is 0 everywhere, so one arbitrary point tells.
    """
    nodes, generator = walk([scale], varies), np.random.default_rng(0)
    if any(node.op in _FLAT_IN_PLACES and varies(node) for node in nodes):
        return True
    point = {x: constant(generator.uniform(0.1, 0.9, x.shape)) for x in nodes if x.op == "variable"}
    return not Substitution(point)(scale).numbers.all()


def _recursion(series: Node, shocks: Node, spread: Node) -> Recursion | None:
    gain, steps = series.args
    skipped, rows = steps.size - shocks.size, np.arange(steps.size)
    if shocks in variables_in([gain]) or not (parts := linear_in(steps, shocks)):
        return None
    offset, slopes = parts
    if any(((elements + skipped != rows) & (slope.weights[:, 0] != 0)).any() for slope, elements in slopes):
        return None
    if _may_vanish(scale := as_node(slope.rows(rows[skipped:]) for slope, _ in slopes)):
        return None
    mean = arrays.scan(gain, arrays.broadcast_to(as_node(offset), series.shape)) if offset else constant(0.0)
    sigma = arrays.broadcast_to(scale * spread, shocks.shape)
    return Recursion(series, mean, arrays.reshape(gain, ()), sigma, spread)


def _is_shocks(variable: Node, law: Law | None) -> bool:
    if law is None or law.distribution.name != "Normal" or law.is_truncated or law.is_ordered:
        return False
    return variable.ndim == 1 < variable.size and law.arguments[0].equals(0)


def find_recursions(terms: Sequence[Term]) -> dict[Node, Recursion]:
    """By the variable of their shocks."""
    priors = {t.value: t.law for t in terms if t.role is Role.PRIOR and t.law and _is_shocks(t.value, t.law)}
    roots, found = _roots(terms if priors else ()), {}
    for series in walk(roots, varies):
        if series.op != "scan" or series.is_constant or series.ndim != 1 or series.args[0].size != 1:
            continue
        own = [x for x in variables_in([series]) if x in priors and series.size - x.size in (0, 1)]
        is_alone = len(own) == 1 and _acts_through(own[0], series, roots)
        if is_alone and (recursion := _recursion(series, own[0], priors[own[0]].arguments[1])):
            found[own[0]] = recursion
    return found


def _as_seen(recursion: Recursion, roots: Sequence[Node]) -> tuple[Node, Node, Node]:
    """The last node through which alone a series acts, if smaller variables shift and scale it.

    Also that node's mean, and the scale.
    """
    seen, mean, scale = recursion.series, recursion.mean, constant(1.0)
    reached = descendants(roots, seen)
    while seen not in roots and len(users := [node for node in reached if seen in node.args]) == 1:
        (user,) = users
        other = user.args[-1 if user.args[0] is seen else 0]
        is_scaling = user.op == "multiply" and other.size == 1 and not _may_vanish(other)
        is_linear = user.shape == seen.shape and (is_scaling or user.op in ("add", "subtract"))
        if not is_linear or any(variable.size >= recursion.sigma.size for variable in variables_in([other])):
            break
        if not (is_scaling and mean.equals(0)):
            mean = apply(user.op, *(mean if arg is seen else arg for arg in user.args))
        if is_scaling or (user.op == "subtract" and user.args[1] is seen):
            scale = scale * (other if is_scaling else -1.0)
        seen = user
    return seen, mean, scale


def _hierarchies(
    shocks: Node, recursion: Recursion, scalars: Sequence[Variable], roots: Sequence[Node]
) -> Iterator[tuple[Node, Hierarchy]]:
    """That of the shocks, and that of a scalar which only sets the level of their series."""
    seen, mean, scale = _as_seen(recursion, roots)
    if not is_rowwise(roots, seen):
        return
    gain, sigma, cells = recursion.gain, scale * recursion.sigma, arrays.positions((shocks.size, 1))
    location = arrays.take(arrays.broadcast_to(mean, seen.shape), cells + seen.size - shocks.size)
    factor = arrays.reshape(sigma, (*cells.shape, 1))
    yield shocks, Hierarchy(cells, location, factor, is_standard=recursion.spread.equals(1), gain=gain)
    # The series can make up for a change of level, by steps that its prior counts against it. As the gain
    # nears 1 they vanish, and the level has a funnel.
    steps = arrays.concatenate([1.0, arrays.broadcast_to(1 - gain, (shocks.size - 1,))]) / sigma
    shifting = variables_in([mean]) - variables_in([steps]) if varies(steps) else set()
    for level in scalars:
        parts = linear_in(mean, level.node) if level.node in shifting else None
        is_level = parts and all(not each.factors and each.weights.size == 1 for each, _ in parts[1])
        if is_level and _acts_through(level.node, seen, roots):
            multiplier = sqrt(arrays.reduce("sum", steps * steps))
            yield level.node, replace(hierarchy_of(level.law, ()), multiplier=multiplier, is_offset=True)
            return


def with_recursions(
    hierarchies: Mapping[str, Hierarchy], variables: Sequence[Variable], terms: Sequence[Term]
) -> dict[str, Hierarchy]:
    """In place of any that takes the shocks for separate effects."""
    found, known = dict(hierarchies), {v.node: v for v in variables if not v.is_latent}
    scalars = [
        v
        for v in known.values()
        if v.law.distribution.is_location_scale and not (v.node.shape or v.law.is_truncated)
    ]
    for shocks, recursion in find_recursions(terms).items():
        for node, hierarchy in _hierarchies(shocks, recursion, scalars, _roots(terms)):
            if node in known and variables_in([*hierarchy.nodes, *known[node].law.nodes]) <= known.keys():
                found[known[node].name] = hierarchy
    return found
