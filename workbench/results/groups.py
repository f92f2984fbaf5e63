"""Further groups of a DataTree. A large variable stays on disk, and is read as it is used."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from workbench.language.dimensions import SAMPLE_DIMENSIONS, Dimensions
from workbench.language.folding import Array, Shape
from workbench.language.labels import Value
from workbench.results.tree import dataset_of
from workbench.results.tree_files import chunks_of, is_large

if TYPE_CHECKING:
    import xarray

    from workbench.results.spool import Spool

type Axes = Mapping[str, Array]
"""Each dimension's coordinates, in order."""


class Groups:
    """Variables join the tree, in place of any of their names, when they are attached."""

    def __init__(self, tree: "xarray.DataTree", folder: Path | None = None) -> None:
        self.tree, self._folder = tree, folder
        self._variables: dict[tuple[str, str], tuple[Axes, Any]] = {}
        self._spools: dict[tuple[str, str], Spool] = {}
        self._cleared: set[str] = set()
        names = [str(name) for child in tree.children.values() for name in child.data_vars]
        self._stored = {group: dict(child.variables) for group, child in tree.children.items()}
        self._dimensions = Dimensions(names)

    def axes(
        self, name: str, value: Value, samples: Shape = (), like_stored: bool = True
    ) -> dict[str, Array]:
        """`samples` are the counts of chains and draws, if it has them.

        Unless `like_stored` is false, the name's axes in `observed_data` or `posterior` are used again.
        """
        axes = dict(zip(SAMPLE_DIMENSIONS, map(np.arange, samples), strict=False))
        for group, start in (("observed_data", 0), ("posterior", 2)) if like_stored else ():
            variables = self._stored.get(group, {})
            stored = variables.get(name)
            if stored is not None and name not in stored.dims and stored.shape[start:] == value.shape:
                return axes | {str(dim): variables[dim].values for dim in stored.dims[start:]}
        return axes | {dim: self._dimensions.coordinates[dim] for dim in self._dimensions.of(name, value)}

    def add(self, group: str, name: str, axes: Axes, values: Array) -> None:
        self._variables[group, name] = axes, values

    def allocate(self, group: str, name: str, axes: Axes, dtype: DTypeLike = np.float64) -> Any:
        """An array to fill and to read by slices. A large one is in a temporary file."""
        shape = tuple(map(len, axes.values()))
        if is_large(tuple(axes), shape, dtype):
            from workbench.results.spool import Spool

            sizes, chunks = dict(zip(axes, shape, strict=True)), chunks_of(shape)
            spool = self._spools[group, name] = Spool(self._folder, group, name, sizes, dtype, chunks)
            values: Any = spool
        else:
            values = np.empty(shape, dtype)
        self.add(group, name, axes, values)
        return values

    def clear(self, group: str) -> None:
        """What the group has in the tree will make way for what is attached."""
        self._cleared.add(group)

    def discard(self) -> None:
        """Gives back the disk that a step which did not finish has taken."""
        for spool in self._spools.values():
            spool.close()

    def attach(self) -> None:
        import xarray

        spooled = {key: spool.finished() for key, spool in self._spools.items()}
        self._spools.clear()
        for group in self._cleared & self.tree.children.keys():
            del self.tree[group]
        for group in dict.fromkeys(group for group, _ in self._variables):
            variables, coordinates = {}, dict[str, Array]()
            for (own, name), (axes, values) in self._variables.items():
                if own == group:
                    is_spooled = (group, name) in spooled
                    variables[name] = (
                        spooled[own, name] if is_spooled else xarray.Variable(tuple(axes), values)
                    )
                    coordinates |= axes
            dataset = dataset_of(variables, coordinates)
            if group in self.tree.children:
                earlier = self.tree.children[group].to_dataset()
                if others := [other for other in earlier.data_vars if other not in variables]:
                    dataset = earlier[others].assign_coords(coordinates).assign(variables)
            self.tree[group] = xarray.DataTree(dataset)
