"""A large variable in a temporary HDF5 file, which can grow into the file of its whole tree."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from math import prod
from pathlib import Path
from tempfile import gettempdir
from typing import Any, Self
from weakref import WeakValueDictionary, finalize

import h5py
import numpy as np
import xarray
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from workbench.interrupts import deferred
from workbench.language.folding import Array, Shape
from workbench.results import netcdf
from workbench.results.shielded import ShieldedFile
from workbench.stored import unfinished_file, writing

_waiting: "WeakValueDictionary[str, Spool]" = WeakValueDictionary()


class Spool:
    """An array to fill and to read by slices. The file goes with this, and without a `folder` has no name."""

    def __init__(
        self,
        folder: Path | None,
        group: str,
        name: str,
        sizes: Mapping[str, int],
        dtype: DTypeLike,
        chunks: Shape,
    ) -> None:
        self.shape, self.dtype = tuple(sizes.values()), np.dtype(dtype)
        self.size = prod(self.shape)
        self.path = unfinished_file(Path(folder or gettempdir())).absolute()
        self._dimensions, self._key = tuple(sizes), f"{group}/{name}"
        self._ending = ExitStack()
        self._ending.callback(self.path.unlink, missing_ok=True)
        self.close = finalize(self, self._ending.close)
        with writing(self.path.parent):
            self.path.touch(0o600 if folder is None else 0o666, exist_ok=False)
            # Used through streams, the file holds no lock, and may be renamed and added to.
            self._stream = self._ending.enter_context(self.path.open("rb", buffering=0))
            self._output = self._ending.enter_context(ShieldedFile(self.path, "r+"))
        if folder is None:
            self.path.unlink()
        else:
            _waiting[str(self.path)] = self
        with self._in_use():
            self._writer = self._ending.enter_context(netcdf.open_file(self._output, "w"))
            self._values = netcdf.make_room(self._writer, group, name, self.shape, dtype, chunks)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with writing(self.path.parent), self._output.in_use():
            yield

    def __getitem__(self, key: Any) -> Array:
        with deferred():
            return np.asarray(self._values[key])

    def __setitem__(self, key: Any, values: Array) -> None:
        with self._in_use():
            self._values[key] = values

    def finished(self) -> "xarray.Variable[Any, Any]":
        """It is read as it is used, and can no longer be written."""
        with self._in_use():
            self._writer.close()
        self._values = self._ending.enter_context(h5py.File(self._stream, "r"))[self._key]
        lazy: Any = indexing.LazilyIndexedArray(_Finished(self))
        lazy = indexing.CopyOnWriteArray(lazy)
        return xarray.Variable(self._dimensions, lazy, encoding={"source": str(self.path)})


class _Finished(BackendArray):
    def __init__(self, spool: Spool) -> None:
        self._spool, self.shape, self.dtype = spool, spool.shape, spool.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return np.asarray(
            indexing.explicit_indexing_adapter(key, self.shape, support, self._spool.__getitem__)
        )

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot see the file, so it is sent the values."""
        return indexing.NumpyIndexingAdapter, (self._spool[...],)


def hand_over(variable: "xarray.Variable[Any, Any]", path: Path) -> bool:
    """Renames a variable's file to `path`, if it is all of one that waits in that folder."""
    spool = _waiting.get(variable.encoding.get("source", ""))
    if spool is None or spool.shape != variable.shape or spool.path.parent != path.absolute().parent:
        return False
    del _waiting[str(spool.path)]
    with suppress(FileNotFoundError):
        spool.path.replace(path)
        return True
    return False
