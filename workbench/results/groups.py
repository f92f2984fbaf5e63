"""Further groups of a DataTree, and its file. A large variable stays on disk, and is read as it is used."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from workbench.interrupts import deferred
from workbench.language.dimensions import SAMPLE_DIMENSIONS, Dimensions
from workbench.language.folding import Array, Shape
from workbench.language.labels import Value
from workbench.results.elements import UNKEPT
from workbench.results.shielded import ShieldedFile
from workbench.stored import FIRST_FORMAT, FORMAT, check_format, check_intact, reading, replacing

if TYPE_CHECKING:
    import xarray

    from workbench.results.spool import Spool

LARGE_BYTES = 2**27
CHUNK = (32, 2048)
"""The draws and the elements that lie together on disk. Whole chunks are the fastest to read and write."""

type Axes = Mapping[str, Array]
"""Each dimension's coordinates, in order."""


def _is_large(dimensions: tuple[Any, ...], shape: Shape, dtype: DTypeLike) -> bool:
    is_draws = dimensions[:2] == SAMPLE_DIMENSIONS and np.dtype(dtype).kind in "fi"
    return is_draws and prod(shape) * np.dtype(dtype).itemsize > LARGE_BYTES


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
        if _is_large(tuple(axes), shape, dtype):
            from workbench.results.spool import Spool

            sizes = dict(zip(axes, shape, strict=True))
            spool = self._spools[group, name] = Spool(self._folder, group, name, sizes, dtype, _chunks(shape))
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
            dataset = xarray.Dataset(variables, coordinates)
            if group in self.tree.children:
                earlier = self.tree.children[group].to_dataset()
                if others := [other for other in earlier.data_vars if other not in variables]:
                    dataset = earlier[others].assign_coords(coordinates).assign(variables)
            self.tree[group] = xarray.DataTree(dataset)


def _chunks(shape: Shape) -> Shape:
    own, room = [], CHUNK[1]
    for length in reversed(shape[2:]):
        own.append(min(length, max(room, 1)))
        room //= length
    return (1, min(shape[1], CHUNK[0]), *reversed(own))


def large_variables(tree: "xarray.DataTree") -> Iterator[tuple[str, str]]:
    """The group and the name of each. The sampler's own draws are always in memory."""
    for group, child in tree.children.items():
        for name, array in child.variables.items():
            is_sampled = group in ("posterior", "sample_stats", UNKEPT)
            if not is_sampled and _is_large(array.dims, array.shape, array.dtype):
                yield group, str(name)


def save_tree(tree: "xarray.DataTree", path: Path, is_result: bool = True) -> None:
    """Ctrl-C waits for this, since draws are what it must keep."""
    with deferred(), replacing(path, is_result) as temporary:
        write_tree(tree, temporary)


def write_tree(tree: "xarray.DataTree", path: Path) -> None:
    """If large variables wait in the same folder, the file of the largest becomes the tree's."""
    from workbench.results import netcdf
    from workbench.results.spool import hand_over

    large = {(group, name): tree.children[group][name].variable for group, name in large_variables(tree)}
    by_size = sorted(large, key=lambda key: -large[key].nbytes)
    moved = next((key for key in by_size if hand_over(large[key], path)), None)
    with (
        ShieldedFile(path, "w+" if moved is None else "r+") as stream,
        stream.in_use(),
        netcdf.open_file(stream, "w" if moved is None else "r+") as file,
    ):
        for key in (key for key in large if key != moved):
            array = large[key]
            stored = netcdf.make_room(file, *key, array.shape, array.dtype, _chunks(array.shape))
            for chain in range(array.shape[0]):
                for start in range(0, array.shape[1], CHUNK[0]):
                    stored[chain, start : start + CHUNK[0]] = array[chain, start : start + CHUNK[0]].values
        netcdf.write(file, tree, large, format=FORMAT)


def open_tree(path: Path) -> "xarray.DataTree":
    """All is read but the large variables, for which the file stays open."""
    import xarray

    with reading(path), ExitStack() as closing:
        check_intact(path)
        tree = closing.enter_context(xarray.open_datatree(path, engine="h5netcdf", cache=False))
        check_format(tree.attrs.pop("format", FIRST_FORMAT), path)
        large = set(large_variables(tree))
        for node in tree.subtree:
            for name, variable in node.variables.items():
                if (node.name, name) not in large:
                    variable.load()
        if large:
            closing.pop_all()
    return tree
