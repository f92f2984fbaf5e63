"""Draws as an ArviZ DataTree, with the model's labels as coordinates."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.language.dimensions import SAMPLE_DIMENSIONS, Dimensions
from workbench.language.folding import Array
from workbench.language.labels import Value
from workbench.quiet import FILTERS

if TYPE_CHECKING:
    import xarray

type Variables = dict[str, tuple[tuple[str, ...], Array]]


def _storable(values: Array) -> Array:
    if values.size > 100_000 and values.dtype != object:
        return np.broadcast_to(values, values.shape)  # read-only, since a copy would outlast a quick run
    return np.where(np.equal(values, None), "", values) if values.dtype == object else values.copy()  # type: ignore[call-overload]


def dataset_of(variables: Mapping[str, Any], labels: Mapping[str, Array]) -> "xarray.Dataset":
    """As `Dataset(variables, labels)`, which takes twice as long to arrive at the same indexes."""
    import xarray

    with FILTERS:
        indexes = {
            dimension: xarray.indexes.PandasIndex(values, dimension, values.dtype)
            for dimension, values in labels.items()
        }
    coordinates = {
        name: each for index in indexes.values() for name, each in index.create_variables().items()
    }
    return xarray.Dataset(variables, xarray.Coordinates(coordinates, indexes))


def _dataset(variables: Variables, labels: Mapping[str, Array]) -> "xarray.Dataset":
    return dataset_of(variables, {name: labels[name] for own, _ in variables.values() for name in own})


def _datasets(groups: Mapping[str, Variables], labels: Mapping[str, Array]) -> dict[str, "xarray.Dataset"]:
    """A part of a dataset costs far less than a new one, so the groups start as one unless names clash."""
    merged = {name: variable for variables in groups.values() for name, variable in variables.items()}
    if len(merged) < sum(map(len, groups.values())) or not merged.keys().isdisjoint(labels):
        return {group: _dataset(variables, labels) for group, variables in groups.items()}
    whole = _dataset(merged, labels)
    return {group: whole[list(variables)] for group, variables in groups.items()}


def build_tree(
    draws: Mapping[str, Array],
    statistics: Mapping[str, Array],
    sampled: Mapping[str, Mapping[str, Value]],
    constants: Mapping[str, Mapping[str, Value]],
    attributes: Mapping[str, Any],
) -> "xarray.DataTree":
    """`sampled` has, by group, the labels of the arrays in `draws`. `constants` are further groups."""
    import xarray

    dimensions = Dimensions([*draws, *(name for group in constants.values() for name in group)])
    dimensions.coordinates |= zip(
        SAMPLE_DIMENSIONS, map(np.arange, next(iter(draws.values())).shape), strict=False
    )
    groups: dict[str, Variables] = {
        group: {
            name: (SAMPLE_DIMENSIONS + dimensions.of(name, value), draws[name])
            for name, value in values.items()
        }
        for group, values in sampled.items()
    }
    groups["sample_stats"] = {name: (SAMPLE_DIMENSIONS, values) for name, values in statistics.items()}
    for group, values in constants.items():
        groups[group] = {
            name: (dimensions.of(name, value), _storable(value.node.value))
            for name, value in values.items()
            if value.node.value is not None
        }
    datasets = _datasets({group: each for group, each in groups.items() if each}, dimensions.coordinates)
    # The constructor would copy each child, and an empty part of a dataset is cheaper than a new one.
    tree = xarray.DataTree(next(iter(datasets.values()))[[]])
    tree.children = {group: xarray.DataTree(dataset) for group, dataset in datasets.items()}
    tree.attrs.update(attributes)
    return tree


def shallow_copy(tree: "xarray.DataTree") -> "xarray.DataTree":
    """As `tree.copy()`, which copies each group twice."""
    import xarray

    copy = xarray.DataTree(tree.to_dataset(), name=tree.name)
    copy.children = {
        name: xarray.DataTree(child.to_dataset(inherit=False), child.children)
        for name, child in tree.children.items()
    }
    return copy
