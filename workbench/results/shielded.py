"""A file for HDF5 to write, in which it never meets a failure.

After a failed write HDF5 cannot close its file: it reports some other cause, or none, and may crash at exit.
"""

import os
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from workbench.interrupts import deferred

MOST_METADATA = 2**16  # bytes in one write


class ShieldedFile(FileIO):
    """After a failure, writes only seem to succeed. Small ones, which HDF5 may read back, are kept."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._failure: int | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For each call of HDF5 on this file. A failure or a Ctrl-C is raised once the call has returned."""
        with deferred():
            try:
                yield
            finally:
                if self._failure is not None:
                    raise OSError(self._failure, os.strerror(self._failure))

    def write(self, data: Buffer, /) -> int:
        start, whole, done = self.tell(), memoryview(data).cast("B"), 0
        try:
            while done < len(whole) and self._failure is None:
                done += super().write(whole[done:])
        except OSError as error:
            self._failure = error.errno
        if done < len(whole) <= MOST_METADATA:
            self._unwritten.append((start, bytes(whole)))
        self.seek(start + len(whole))
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error.errno
            return size or 0

    def readinto(self, buffer: Any, /) -> int:
        start, whole, done = self.tell(), memoryview(buffer).cast("B"), 0
        while count := super().readinto(whole[done:]):
            done += count
        whole[done:] = bytes(len(whole) - done)
        for place, data in self._unwritten:
            low, high = max(start, place), min(start + len(whole), place + len(data))
            if low < high:
                whole[low - start : high - start] = data[low - place : high - place]
        return len(whole)
