"""A fingerprint of data."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

_BLOCK = 2**14  # values, which stay in the cache
_UNESCAPED = bytes(set(range(32, 127)) - set(b'"\\'))


def hash_arrays(arrays: Mapping[str, Any]) -> str:
    """SHA-256 of the names, shapes and values. 1, 1.0 and true are alike, as are all NaNs and both zeros."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        values = np.asarray(arrays[name])
        digest.update(json.dumps([name, values.shape]).encode())
        if values.dtype == object and (values.ndim != 1 or not values.size):
            digest.update(json.dumps(values.tolist()).encode())
            continue
        flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
        for start in range(0, values.size, _BLOCK):
            block = flat[start : start + _BLOCK]
            if values.dtype == object:
                opening, closing = ", " if start else "[", "]" * (start + _BLOCK >= values.size)
                digest.update(f"{opening}{_json_items(block.tolist())}{closing}".encode())
            else:
                numbers = np.add(block, 0.0, dtype="<f8")
                numbers[np.isnan(numbers)] = np.nan
                digest.update(numbers.data)
    return digest.hexdigest()


def _json_items(labels: list[Any]) -> str:
    """`json.dumps(labels)` without its brackets, and several times faster if nothing needs escaping."""
    with suppress(TypeError):
        text = '", "'.join(labels)
        if text.isascii() and len(text.encode().translate(None, _UNESCAPED)) == 2 * len(labels) - 2:
            return f'"{text}"'
    return json.dumps(labels)[1:-1]
