"""A DataTree as netCDF-4, which is HDF5 whose axes are attached to dimension scales.

xarray encodes the values and h5py stores them. `to_netcdf` writes the same, but looks every dimension up
again for each variable, which takes a small run far longer than its sampling does.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any

import h5py
import numpy as np
import xarray
from h5py import h5a, h5d, h5ds, h5p, h5s, h5t
from xarray.conventions import encode_cf_variable, encode_dataset_coordinates

from workbench.language.folding import Array, Shape

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
"""The format's name for a scale that has no coordinates."""


def open_file(stream: Any, mode: str, **options: Any) -> Any:
    return h5py.File(stream, mode, track_order=True, **options)


def make_room(file: Any, group: str, name: str, shape: Shape, dtype: Any, chunks: Shape) -> Any:
    """An array to fill by slices, which `write` turns into a variable."""
    return _group(file, group).create_dataset(name, shape, dtype, chunks=chunks, track_order=True)


def write(file: Any, tree: xarray.DataTree, present: Collection[tuple[str, str]], **added: Any) -> None:
    """The file has the values of the variables that are `present`, each given by its group and name.

    The root has the `added` attributes as well as its own.
    """
    numbers = count()
    for node in tree.subtree:
        filled = {name for group, name in present if group == node.name}
        dataset = node.to_dataset(inherit=False)
        dataset.attrs = dataset.attrs | (added if node is tree else {})
        _write_group(_group(file, node.path), dataset, filled, numbers)


def _group(file: Any, path: str) -> Any:
    return file[path] if path in file else file.create_group(path, track_order=True)


def _write_group(group: Any, dataset: xarray.Dataset, filled: set[str], numbers: Iterator[int]) -> None:
    variables, attributes = encode_dataset_coordinates(dataset)
    _set_attributes(group.id, attributes)
    stored = {
        name: group[name].id if name in filled else _store(group, name, encode_cf_variable(each, name=name))
        for name, each in variables.items()
    }
    scales = {}
    for name, size in dataset.sizes.items():
        has_labels = name in stored
        scales[name] = stored.pop(name) if has_labels else group.create_dataset(name, (size,), "f4").id
        h5ds.set_scale(scales[name], (str(name) if has_labels else f"{_BARE_DIMENSION}{size:10}").encode())
        _set_attribute(scales[name], "_Netcdf4Dimid", np.array(next(numbers), np.int32))
    for name, array in stored.items():
        for axis, dimension in enumerate(variables[name].dims):
            h5ds.attach_scale(array, scales[dimension], axis)


def _store(group: Any, name: str, variable: "xarray.Variable[Any, Any]") -> Any:
    if "/" in name:
        raise ValueError(f"A name in a netCDF file cannot hold a slash, as `{name}` does.")
    values, layout = _storable(variable.values), h5p.create(h5p.DATASET_CREATE)
    layout.set_attr_creation_order(h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED)
    layout.set_obj_track_times(False)
    array = h5d.create(group.id, name.encode(), *_form(values), dcpl=layout)
    array.write(h5s.ALL, h5s.ALL, values)
    # No value stands for a missing one but NaN itself.
    _set_attributes(array, {key: each for key, each in variable.attrs.items() if key != "_FillValue"})
    return array


def _set_attributes(owner: Any, attributes: Mapping[str, Any]) -> None:
    """`owner` is the `id` of a group or an array. The format has a number as a list of one."""
    for key, value in attributes.items():
        text = isinstance(value, str)
        _set_attribute(owner, key, _storable(np.array(value, object) if text else np.atleast_1d(value)))


def _set_attribute(owner: Any, key: str, values: Array) -> None:
    h5a.create(owner, key.encode(), *_form(values)).write(values)


def _storable(values: Array) -> Array:
    return np.asarray(values, h5py.string_dtype() if values.dtype.kind in "UOT" else None, order="C")


def _form(values: Array) -> tuple[Any, Any]:
    return h5t.py_create(values.dtype, logical=True), h5s.create_simple(values.shape)
