"""Draws as an ArviZ DataTree, with the model's labels as coordinates."""

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.language.folding import Array
from workbench.language.labels import Labels, Value

if TYPE_CHECKING:
    import xarray

SAMPLE_DIMENSIONS = ("chain", "draw")


class _Dimensions:
    """Names each axis. No dimension may share its name with a variable, or with one of other labels."""

    def __init__(self, variables: Collection[str]) -> None:
        self.coordinates: dict[str, Array] = {}
        self._taken = {*variables, *SAMPLE_DIMENSIONS}
        self._names: dict[tuple[Labels, int], str] = {}

    def of(self, name: str, value: Value) -> tuple[str, ...]:
        dimensions = []
        for axis, (length, labels) in enumerate(zip(value.shape, value.axes, strict=True)):
            if labels is None:
                dimensions.append(self._add(f"{name}_dim_{axis}", np.arange(length)))
                continue
            key = labels, value.axes[:axis].count(labels)
            if key not in self._names:
                self._names[key] = self._add(
                    re.sub(r"\W+", "_", labels.name).strip("_") or "label", labels.values
                )
            dimensions.append(self._names[key])
        return tuple(dimensions)

    def _add(self, wish: str, coordinates: Array) -> str:
        name, number = wish, 1
        while name in self._taken:
            number += 1
            name = f"{wish}_{number}"
        self._taken.add(name)
        self.coordinates[name] = coordinates
        return name


def _storable(values: Array) -> Array:
    return np.where(np.equal(values, None), "", values) if values.dtype == object else values.copy()  # type: ignore[call-overload]


def build_tree(
    posterior: Mapping[str, Array],
    statistics: Mapping[str, Array],
    kept: Mapping[str, Value],
    observed: Mapping[str, Value],
    attributes: Mapping[str, Any],
) -> "xarray.DataTree":
    """`kept` has the labels of the arrays in `posterior`. The draws are not copied."""
    import xarray

    dimensions = _Dimensions([*kept, *observed])
    dimensions.coordinates |= zip(
        SAMPLE_DIMENSIONS, map(np.arange, next(iter(posterior.values())).shape), strict=False
    )
    groups: dict[str, dict[str, tuple[tuple[str, ...], Array]]] = {
        "posterior": {
            name: (SAMPLE_DIMENSIONS + dimensions.of(name, kept[name]), posterior[name]) for name in kept
        },
        "sample_stats": {name: (SAMPLE_DIMENSIONS, values) for name, values in statistics.items()},
        "observed_data": {
            name: (dimensions.of(name, value), _storable(value.node.value))
            for name, value in observed.items()
            if value.node.value is not None
        },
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
