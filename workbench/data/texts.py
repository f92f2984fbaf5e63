"""Columns of text in Arrow's memory. Arrow's own conversions import pandas, so these do without them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.schema import usable_cores

type Texts = pa.ChunkedArray

_MOST_THREADS = 8
_SAMPLE = 50_000


def in_threads[A, B](function: Callable[[A], B], blocks: Sequence[A]) -> list[B]:
    """For work that releases the GIL. A small file is one block, and starts no thread."""
    threads = min(len(blocks), usable_cores(None), _MOST_THREADS)
    if threads < 2:
        return list(map(function, blocks))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, blocks))


def from_buffers(offsets: NDArray[np.int32], data: Any) -> pa.StringArray:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def to_buffers(chunk: pa.StringArray) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts, with the end of the last, and the bytes."""
    _, offsets, data = chunk.buffers()
    edges = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return edges, np.frombuffer(data, np.uint8, edges[-1])


def to_texts(cells: Sequence[str]) -> Texts:
    encoded = [cell.encode(errors="replace") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.chunked_array([from_buffers(offsets, b"".join(encoded))])


def to_numpy(array: pa.Array | pa.ChunkedArray, dtype: type) -> NDArray[Any]:
    """Numbers, truth values, or text that spells numbers."""
    kind = pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype)
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    values: NDArray[Any] = np.empty(len(array), dtype)
    ends = np.cumsum([len(chunk) for chunk in chunks])

    def fill(i: int) -> None:
        values[ends[i] - len(chunks[i]) : ends[i]] = np.from_dlpack(chunks[i].cast(kind))

    in_threads(fill, range(len(chunks)))
    return values


def keep(texts: Texts, is_kept: NDArray[np.bool_]) -> Texts:
    bits = pa.py_buffer(np.packbits(is_kept, bitorder="little"))
    return texts.filter(pa.Array.from_buffers(pa.bool_(), len(is_kept), [None, bits]))


def transform(texts: Texts, function: Callable[[pa.StringArray], pa.StringArray]) -> Texts:
    return pa.chunked_array(in_threads(function, texts.chunks), pa.string())


def equals(texts: Texts, cells: Texts) -> NDArray[np.bool_]:
    return to_numpy(pc.is_in(texts, cells), bool)


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    found = in_threads(lambda chunk: pc.match_substring_regex(chunk, f"^(?:{pattern})$"), texts.chunks)
    return to_numpy(pa.chunked_array(found, pa.bool_()), bool)


def occurring(texts: Texts, characters: str) -> set[str]:
    """Those of the characters that are in some cell."""
    blocks = (data[edges[0] :].tobytes() for edges, data in map(to_buffers, filter(len, texts.chunks)))
    # A search for one byte is many times faster than one for several.
    codes = {character: character.encode() for character in characters}
    return {name for block in blocks for name, code in codes.items() if code[0] in block and code in block}


def encode(texts: Texts) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct cells, and each cell's position among them. A long column of ids is left as it is."""
    if len(texts) > _SAMPLE and len(texts[:_SAMPLE].unique()) == _SAMPLE:
        return texts.to_pylist(), np.arange(len(texts), dtype=np.int32)
    chunks = in_threads(pc.dictionary_encode, texts.chunks)
    if not chunks:
        return [], np.empty(0, np.int32)
    whole = pa.chunked_array(chunks).combine_chunks()
    return whole.dictionary.to_pylist(), to_numpy(whole.indices, np.int32)
