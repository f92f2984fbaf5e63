"""What can be found wrong with a sweep before any combination runs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from workbench import lab
from workbench.data.load import remembering
from workbench.data.sources import DataFile
from workbench.errors import InputError, Key, did_you_mean
from workbench.experiments.run import module_for
from workbench.experiments.sweep.grid import Grid
from workbench.foreign.reference import reference_in
from workbench.library import model_source

MOST_TRIED = 200


@dataclass(frozen=True)
class Sound:
    """A combination whose input is valid, and what `workbench check` says of it."""

    number: int
    lines: list[str]


def first_sound(grid: Grid) -> Sound:
    """If none of the first and of a sample of the others is, the fault is taken for the whole sweep's."""
    _require_used(grid)
    faults = []
    with remembering({}):
        for number in (0, *Random(0).sample(range(1, len(grid)), min(len(grid), MOST_TRIED) - 1)):
            try:
                return Sound(number, _checked(grid, number))
            except InputError as error:
                faults.append(error)
    fault, document = faults[0], grid.opened.document
    if all(other.cause == fault.cause for other in faults):
        for swept in (each for each in grid.keys if fault.place == document.place(each.values[0].origin)):
            fault.place = document.place(swept.origin)
    raise fault


def faults(grid: Grid) -> Iterator[tuple[int, InputError]]:
    """Of every combination if they are few, and otherwise of some that between them take the first values."""
    along = range(min(max(grid.shape), MOST_TRIED))
    spread = (grid.number([n % length for length in grid.shape]) for n in along)
    with remembering({}):
        for number in range(len(grid)) if len(grid) <= MOST_TRIED else spread:
            try:
                _checked(grid, number)
            except InputError as error:
                yield number, error


def _checked(grid: Grid, number: int) -> list[str]:
    return list(module_for(grid.opened.kind).check(grid.config(number)))


def _require_used(grid: Grid) -> None:
    """A name in the data that no model of the sweep uses would vary nothing, in silence."""
    for swept in grid.keys:
        setting, *parts = swept.key.split(".")
        name = next((part for part in parts if not part.isdecimal() and part != "replace"), None)
        is_name = setting == "data" and name and name not in DataFile.model_fields
        if is_name and (words := _words(grid)) and name not in words:
            place = grid.opened.document.place(swept.origin)
            raise InputError(f"The model does not use `{name}`.{did_you_mean(str(name), words)}", place)


def _words(grid: Grid) -> set[str]:
    """Those of the models and, in the lab, of the formulas. A model in Python leaves none to go by."""
    document, texts = grid.opened.document, []
    given: list[tuple[str, Any, Key]]
    given = [(key, value, (key,)) for key, value in grid.base.values.items() if not grid.swept(key)]
    given += [(swept.key, value.value, value.origin) for swept in grid.keys for value in swept.values]
    for key, value, origin in given:
        if key == "model":
            with suppress(InputError):
                if reference_in(value, document.base(origin)):
                    return set()
                texts.append(re.sub("#.*", "", model_source(value, document.base(origin)).text))
        elif grid.opened.kind in lab.KINDS and key.partition(".")[0] != "data":
            texts.append(repr(value))
    return set(re.findall(r"\w+", "\n".join(texts)))
