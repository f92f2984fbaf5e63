"""Gives every draw the same numbering of the states, by clustering the states' features.

Each draw takes the order under which its features are likeliest, if each state's are independent normals
(Celeux 1998). `values` hold, by name, a row of elements for each draw. A point estimate is one draw.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compiler.functions import Function, split
from workbench.compiler.symmetry.action import Symmetry
from workbench.language.folding import Array
from workbench.language.graph import Graph
from workbench.language.labels import find_labels

MOST_FEATURES = 256
MOST_FITTED = 1000  # draws
MOST_ROUNDS = 20
BATCH = 4096
CLEAR_GAP = 3  # standard deviations of the difference between two states' features


@dataclass(frozen=True, eq=False)
class Labelling:
    """Where each state's features lie, as (states, features). `keys` are the variables that set the order."""

    centres: Array
    variances: Array
    keys: tuple[str, ...]


def relabel(
    graph: Graph,
    symmetries: Sequence[Symmetry],
    values: Mapping[str, Array],
    like: Sequence[Labelling] = (),
    is_fitted: bool = True,
) -> tuple[dict[str, Array], list[Labelling]]:
    """`values` has every continuous parameter, and may have latents. The result has a labelling a symmetry.

    States are in increasing order of their first feature, unless `like` gives another run's labellings
    to follow. These are used just as they are unless `is_fitted`.
    """
    labellings = []

    def orders(number: int, features: Array) -> Array:
        labelling = like[number] if like else None
        if is_fitted or labelling is None:
            labelling = _fitted(features, symmetries[number].owners, labelling)
        labellings.append(labelling)
        return np.vstack(
            [_orders(features[at : at + BATCH], labelling) for at in range(0, len(features), BATCH)]
        )

    return _reordered(graph, symmetries, values, orders), labellings


def sorted_states(
    graph: Graph, symmetries: Sequence[Symmetry], values: Mapping[str, Array]
) -> dict[str, Array]:
    """As `relabel`, but each draw's states are sorted by their own features, whatever the other draws are."""
    return _reordered(
        graph, symmetries, values, lambda _, features: np.lexsort(np.moveaxis(features, 2, 0)[::-1])
    )


def _reordered(
    graph: Graph,
    symmetries: Sequence[Symmetry],
    values: Mapping[str, Array],
    choose: Callable[[int, Array], Array],
) -> dict[str, Array]:
    """`choose` gives each draw's order, from a symmetry's number and its features."""
    result = dict(values)
    if not symmetries:
        return result
    points = np.hstack([values[variable.name] for variable in graph.continuous])
    for number, symmetry in enumerate(symmetries):
        orders = choose(number, _features(symmetry, points, symmetries[number + 1 :]))
        points = symmetry.permuted(points, orders)
        result |= {
            v.name: symmetry.renumbered(values[v.name], orders) for v in symmetry.latents if v.name in values
        }
    pieces = split(points, [(variable.node.size,) for variable in graph.continuous])
    return result | {v.name: piece for v, piece in zip(graph.continuous, pieces, strict=True)}


def matched_truth(
    graph: Graph, symmetries: Sequence[Symmetry], labellings: Sequence[Labelling]
) -> dict[str, Array]:
    """`graph.truth`, with the states numbered as in these labellings."""
    if not graph.truth or not symmetries:
        return graph.truth
    values = {}
    for variable in graph.parameters:
        truth, levels = graph.truth[variable.name], variable.law.levels
        values[variable.name] = (truth if levels is None else find_labels(levels, truth)).reshape(1, -1)
    values = relabel(graph, symmetries, values, labellings, is_fitted=False)[0]
    shown = {v.name: (v.shown or v.value).node for v in graph.parameters}
    shown |= {name: value.node for name, value in graph.named.items() if value.node.size}
    function = Function([variable.node for variable in graph.parameters], list(shown.values()))
    found = function(np.hstack([values[variable.name] for variable in graph.parameters], dtype=float))
    return graph.truth | {name: rows[0] for name, rows in zip(shown, found, strict=True)}


def _features(symmetry: Symmetry, points: Array, later: Sequence[Symmetry]) -> Array:
    """Those that a later symmetry has yet to put in order, such as a row of `mu[a, b]`, are sorted."""
    features = symmetry.features(points)
    is_unsettled = np.isin(
        symmetry.moved[symmetry.own], np.concatenate([[], *(each.moved for each in later)])
    )
    owners = np.array(symmetry.owners)
    for owner in np.unique(owners[is_unsettled]):
        chosen = is_unsettled & (owners == owner)
        features[..., chosen] = np.sort(features[..., chosen])
    return np.asarray(np.nan_to_num(features[..., :MOST_FEATURES].clip(-1e100, 1e100)))


def _orders(features: Array, labelling: Labelling) -> Array:
    """For each draw, the order that costs least."""
    states = zip(labelling.centres, labelling.variances, strict=True)
    costs = np.stack([np.square(features - centre) @ (1 / variance) for centre, variance in states], axis=1)
    orders = np.asarray(costs.argmin(axis=2))
    contested = np.flatnonzero((np.sort(orders) != np.arange(orders.shape[1])).any(axis=1))
    if len(contested):
        from scipy.optimize import linear_sum_assignment

        orders[contested] = [linear_sum_assignment(cost)[1] for cost in costs[contested]]
    return orders


def _variances(features: Array) -> Array:
    """With one draw, all features count alike. Rounding in a constant feature must count for nothing."""
    if len(features) == 1:
        return np.ones(features.shape[1:])
    rounding = 1e-26 * np.square(features).mean(axis=(0, 1)) + 1e-100
    return np.asarray(features.var(axis=0) + 1e-12 * features.var(axis=(0, 1)) + rounding)


def _fitted(features: Array, owners: Sequence[str], like: Labelling | None) -> Labelling:
    features = features[np.linspace(0, len(features) - 1, min(len(features), MOST_FITTED)).astype(int)]
    labelling, orders = like or _pivot(features), None
    for _ in range(MOST_ROUNDS):
        previous, orders = orders, _orders(features, labelling)
        if previous is not None and (previous == orders).all():
            break
        ordered = np.take_along_axis(features, orders[..., None], axis=1)
        labelling = Labelling(ordered.mean(axis=0), _variances(ordered), labelling.keys)
    if like:
        return labelling
    noise = labelling.variances * (len(features) > 1)
    order, used = _ranked(labelling.centres, noise)
    keys = tuple(dict.fromkeys(owners[feature] for feature in used))
    return Labelling(labelling.centres[order], labelling.variances[order], keys)


def _pivot(features: Array) -> Labelling:
    """The most typical draw, judged by each feature's sorted values, which no labelling changes."""
    ranked = np.sort(features, axis=1)
    variances = _variances(ranked)
    distances = (np.square(ranked - np.median(ranked, axis=0)) / variances).sum(axis=(1, 2))
    return Labelling(
        features[distances.argmin()], np.broadcast_to(variances.mean(axis=0), variances.shape), ()
    )


def _ranked(centres: Array, variances: Array) -> tuple[Array, list[int]]:
    """The states in order, and the features that decided it.

    A feature orders only what it clearly tells apart, lest Monte Carlo error choose between equal means.
    Ties pass to the next feature, and in the end to the first.
    """
    groups, used = [np.arange(len(centres))], []
    for feature in range(centres.shape[1]):
        refined = []
        for group in groups:
            ranked = group[np.argsort(centres[group, feature])]
            spread = np.sqrt(variances[ranked[1:], feature] + variances[ranked[:-1], feature])
            is_clear = np.diff(centres[ranked, feature]) > CLEAR_GAP * spread
            refined += np.split(ranked, np.flatnonzero(is_clear) + 1)
        used += [feature] * (len(refined) > len(groups))
        if len(groups := refined) == len(centres):
            return np.concatenate(groups), used
    return np.concatenate([group[np.argsort(centres[group, 0])] for group in groups]), [*used, 0]
