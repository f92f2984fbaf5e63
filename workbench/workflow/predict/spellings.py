"""A label of the new rows is that of the training data, however each file happens to spell it."""

import re
from collections.abc import Collection
from unicodedata import normalize

import numpy as np

from workbench.data.arrays import as_text
from workbench.language.cells import is_missing
from workbench.language.folding import Array


def respelled(new: Array, old: Array) -> Array:
    """The new cells of a column, with any labels as the old cells have them, down to their accents' bytes."""
    if old.dtype != object or new.dtype == bool:
        return new
    known = set(old.flat) - {None}
    if new.dtype != object:
        return _as_spelled(new, known)
    spellings = {normalize("NFC", label): label for label in sorted(known)}
    same = {each: spellings.get(normalize("NFC", each), each) for each in set(new.flat) - known - {None}}
    return np.array([same.get(each, each) for each in new.flat], object).reshape(new.shape)


def _as_spelled(numbers: Array, known: Collection[str]) -> Array:
    """As text. A file that has 7 for the label `007`, or 1.5 for `1.50`, still means that label."""
    spellings: dict[float, list[str]] = {}
    for label in known:
        if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", label):
            spellings.setdefault(float(label), []).append(label)
    texts = as_text(numbers)
    for place, number in enumerate(numbers.ravel().tolist()):
        if len(found := spellings.get(number, [])) == 1:
            texts.flat[place] = found[0]
    return texts


def joined(old: Array, new: Array) -> Array:
    """A label that reads as a number in one file, and as text in the other, is the same label."""
    if new.dtype == object and is_missing(new).all():
        new = np.full(new.shape, np.nan)
    if object in (old.dtype, new.dtype):
        return np.concatenate([as_text(old), as_text(new)])
    is_truth = old.dtype == bool and np.isin(new, (0, 1)).all()
    return np.concatenate([old, new.astype(bool) if is_truth else new])
