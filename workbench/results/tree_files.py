"""A DataTree's file. A large variable stays on disk, and is read as it is used."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from workbench.interrupts import deferred
from workbench.language.dimensions import SAMPLE_DIMENSIONS
from workbench.language.folding import Shape
from workbench.results.elements import UNKEPT
from workbench.results.shielded import ShieldedFile
from workbench.stored import FIRST_FORMAT, FORMAT, check_format, check_intact, reading, replacing

if TYPE_CHECKING:
    import xarray

LARGE_BYTES = 2**27
CHUNK = (32, 2048)
"""The draws and the elements that lie together on disk. Whole chunks are the fastest to read and write."""

SLAB_ELEMENTS = 2**23
"""The most that are read at once, with all their draws. Chunks are made narrow enough for that."""


def is_large(dimensions: tuple[Any, ...], shape: Shape, dtype: DTypeLike) -> bool:
    is_draws = dimensions[:2] == SAMPLE_DIMENSIONS and np.dtype(dtype).kind in "fi"
    return is_draws and prod(shape) * np.dtype(dtype).itemsize > LARGE_BYTES


def chunks_of(shape: Shape) -> Shape:
    own, room = [], min(CHUNK[1], SLAB_ELEMENTS // prod(shape[:2]))
    for length in reversed(shape[2:]):
        own.append(min(length, max(room, 1)))
        room //= length
    return (1, min(shape[1], CHUNK[0]), *reversed(own))


def slabs(shape: Shape) -> list[tuple[slice, ...]]:
    """Parts of the axes after the chain and the draw, of whole chunks: a part of one is read draw by draw."""
    widths = chunks_of(shape)[2:]
    room, parts = SLAB_ELEMENTS // (prod(shape[:2]) * prod(widths)), []
    for length, width in reversed(list(zip(shape[2:], widths, strict=True))):
        step = width * max(room, 1)
        parts.append([slice(start, start + step) for start in range(0, length, step)])
        room //= -(-length // width)
    return list(product(*reversed(parts)))


def large_variables(tree: "xarray.DataTree") -> Iterator[tuple[str, str]]:
    """The group and the name of each. The sampler's own draws are always in memory."""
    for group, child in tree.children.items():
        for name, array in child.variables.items():
            is_sampled = group in ("posterior", "sample_stats", UNKEPT)
            if not is_sampled and is_large(array.dims, array.shape, array.dtype):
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
            stored = netcdf.make_room(file, *key, array.shape, array.dtype, chunks_of(array.shape))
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
