"""Columns of text in Arrow's memory. Arrow's own conversions import pandas, so these do without them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Texts = pa.ChunkedArray

# With Arrow's default allocator, the first large file of a process takes up to twice as long.
POOL = pa.system_memory_pool()


def to_texts(cells: Sequence[str]) -> Texts:
    encoded = [cell.encode(errors="replace") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    return pa.chunked_array([pa.StringArray.from_buffers(len(cells), *buffers)])


def to_numpy(array: pa.ChunkedArray, dtype: type) -> NDArray[Any]:
    """Numbers, truth values, or text that spells numbers."""
    chunks = array.cast(pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype)).chunks
    return np.concatenate([np.empty(0, dtype), *map(np.from_dlpack, chunks)]).astype(dtype, copy=False)


def take(texts: Texts, rows: NDArray[np.intp]) -> Texts:
    return texts.take(
        pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(np.int64))])
    )


def equals(texts: Texts, *cells: str) -> NDArray[np.bool_]:
    return to_numpy(pc.is_in(texts, to_texts(cells)), bool)


def is_filled(texts: Texts) -> NDArray[np.bool_]:
    return to_numpy(pc.binary_length(texts), np.int32) > 0


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$"), bool)


def occurring(texts: Texts, characters: str) -> set[str]:
    """Those of the characters that are in some cell. `texts` may not be a slice."""
    blocks = (chunk.buffers()[2].to_pybytes() for chunk in texts.chunks if len(chunk))
    # A search for one byte is many times faster than one for several.
    codes = {character: character.encode() for character in characters}
    return {name for block in blocks for name, code in codes.items() if code[0] in block and code in block}
