"""Draws as an ArviZ DataTree, with the model's labels as coordinates."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.language.dimensions import SAMPLE_DIMENSIONS, Dimensions
from workbench.language.folding import Array
from workbench.language.labels import Value

if TYPE_CHECKING:
    import xarray


def _storable(values: Array) -> Array:
    return np.where(np.equal(values, None), "", values) if values.dtype == object else values.copy()  # type: ignore[call-overload]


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
    groups: dict[str, dict[str, tuple[tuple[str, ...], Array]]] = {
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
    children = {}
    for group, variables in groups.items():
        if variables:
            used = dict.fromkeys(dimension for own, _ in variables.values() for dimension in own)
            coordinates = {dimension: dimensions.coordinates[dimension] for dimension in used}
            children[group] = xarray.DataTree(xarray.Dataset(variables, coordinates))
    # The constructor would copy each child.
    tree = xarray.DataTree()
    tree.children = children
    tree.attrs.update(attributes)
    return tree
