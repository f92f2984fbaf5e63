"""Columns of text in Arrow's memory. Arrow's own conversions import pandas, so these do without them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.schema import usable_cores
from workbench.tasks.threads import in_threads

type Texts = pa.ChunkedArray

_MOST_THREADS = 8
_SAMPLE = 50_000


def for_each[A, B](function: Callable[[A], B], chunks: Sequence[A]) -> list[B]:
    """On threads. A small file is one chunk, and starts none."""
    return list(in_threads(function, chunks, min(usable_cores(None), _MOST_THREADS)))


def _from_buffers(offsets: NDArray[np.int32], data: Any) -> pa.StringArray:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def to_buffers(chunk: pa.StringArray) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts, with the end of the last, and the bytes."""
    _, offsets, data = chunk.buffers()
    edges = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return edges, np.frombuffer(data, np.uint8, edges[-1])


def to_texts(cells: Sequence[str]) -> Texts:
    encoded = [cell.encode(errors="replace") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.chunked_array([_from_buffers(offsets, b"".join(encoded))])


def to_numpy(array: pa.Array | pa.ChunkedArray, dtype: type) -> NDArray[Any]:
    """Numbers, truth values, or text that spells numbers."""
    kind = pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype)
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    values: NDArray[Any] = np.empty(len(array), dtype)
    ends = np.cumsum([len(chunk) for chunk in chunks])

    def fill(i: int) -> None:
        values[ends[i] - len(chunks[i]) : ends[i]] = np.from_dlpack(chunks[i].cast(kind))

    for_each(fill, range(len(chunks)))
    return values


def keep(texts: Texts, is_kept: NDArray[np.bool_]) -> Texts:
    bits = pa.py_buffer(np.packbits(is_kept, bitorder="little"))
    return texts.filter(pa.Array.from_buffers(pa.bool_(), len(is_kept), [None, bits]))


def transform(texts: Texts, function: Callable[[pa.StringArray], pa.StringArray]) -> Texts:
    return pa.chunked_array(for_each(function, texts.chunks), pa.string())


def take(texts: Texts, rows: NDArray[np.intp]) -> Texts:
    positions = pa.py_buffer(rows.astype(np.int64))
    return texts.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, positions]))


def without_nulls(texts: Texts) -> Texts:
    """With empty text in their place."""
    return transform(texts, lambda chunk: _from_buffers(*to_buffers(chunk)))


def stripped(texts: Texts) -> Texts:
    """Text that starts and ends in visible ASCII is not copied."""

    def strip(chunk: pa.StringArray) -> pa.StringArray:
        edges, data = to_buffers(chunk)
        codes = data.view(np.int8)
        ends = (codes.take(at, mode="clip") for at in (edges[:-1], edges[1:] - 1))
        is_bare = codes.min(initial=127) > ord(" ") or all(each.min(initial=127) > ord(" ") for each in ends)
        return chunk if is_bare else pc.utf8_trim_whitespace(chunk)

    return transform(texts, strip)


def lengths(texts: Texts) -> NDArray[np.int32]:
    """In bytes."""
    return np.concatenate([np.empty(0, np.int32), *(np.diff(to_buffers(chunk)[0]) for chunk in texts.chunks)])


def equals(texts: Texts, cells: Texts) -> NDArray[np.bool_]:
    return to_numpy(pc.is_in(texts, cells), bool)


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    found = for_each(lambda chunk: pc.match_substring_regex(chunk, f"^(?:{pattern})$"), texts.chunks)
    return to_numpy(pa.chunked_array(found, pa.bool_()), bool)


def occurring(texts: Texts, characters: str) -> set[str]:
    """Those of the characters that are in some cell."""
    codes = {character: character.encode() for character in characters}
    found: set[str] = set()
    for edges, data in map(to_buffers, texts.chunks):
        # Most characters lie outside the range of a column's bytes, which is quick to find.
        own = data[edges[0] :]
        low, high = own.min(initial=255), own.max(initial=0)
        if sought := [name for name, code in codes.items() if name not in found and low <= code[0] <= high]:
            block = own.tobytes()
            found.update(name for name in sought if codes[name][0] in block and codes[name] in block)
    return found


def are_times(texts: Texts) -> bool:
    """Whether all are ISO dates or times of which none, or else each, has an offset from UTC."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            for_each(partial(pc.cast, target_type=pa.timestamp("us", zone)), texts.chunks)
            return True
    return False


def encode(texts: Texts) -> tuple[Texts, NDArray[np.int32]]:
    """The distinct cells, and each cell's position among them. A long column of ids is left as it is."""
    if not len(texts) or (len(texts) > _SAMPLE and len(texts[:_SAMPLE].unique()) == _SAMPLE):
        return texts, np.arange(len(texts), dtype=np.int32)
    whole = pa.chunked_array(for_each(pc.dictionary_encode, texts.chunks)).combine_chunks()
    return pa.chunked_array([whole.dictionary]), to_numpy(whole.indices, np.int32)
