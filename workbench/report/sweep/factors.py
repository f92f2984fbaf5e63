"""The axes of a sweep, and the place of each row of its table along them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

SAMPLING_KEYS = ("samplers", "chains", "draws", "warmup", "thin", "rewrites", "label")
LOG_SPAN = 8
"""The least ratio of the greatest value to the least for which a log axis is considered."""


@dataclass(frozen=True, eq=False)
class Factor:
    """Keys that vary together, of which the first stands for all. `places` has an index for each row.

    `numbers` are in rising order, and absent if the values are text.
    """

    keys: tuple[str, ...]
    labels: tuple[str, ...]
    places: NDArray[np.intp]
    numbers: NDArray[np.float64] | None = None
    is_log: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def name(self) -> str:
        """A sampler's option goes without the word `samplers` and any positions."""
        first, *rest = self.keys[0].split(".")
        words = [word for word in rest if not word.isdecimal() and word != "blocks"]
        return ".".join(words[-2:]) if first == "samplers" and words else self.keys[0]

    @property
    def is_seed(self) -> bool:
        return all(key.split(".")[-1] == "seed" for key in self.keys)

    @property
    def is_of_sampling(self) -> bool:
        return self.keys[0].split(".")[0] in SAMPLING_KEYS

    def setting(self, place: int) -> str:
        return self.labels[place] if self.keys == ("label",) else f"{self.name} = {self.labels[place]}"


def factors_of(table: pandas.DataFrame, keys: Sequence[Mapping[str, Any]]) -> list[Factor]:
    """`keys` are those of the sweep's summary."""
    axes = groupby(sorted(keys, key=lambda key: key["axis"]), lambda key: key["axis"])
    return [_factor(table, list(together)) for _, together in axes]


def _factor(table: pandas.DataFrame, keys: list[Mapping[str, Any]]) -> Factor:
    keys.sort(key=lambda key: len(set(key["values"])) < len(key["values"]))
    leader, names = keys[0], tuple(key["key"] for key in keys)
    is_distinct = len(set(leader["values"])) == len(leader["values"])
    telling = keys[:1] if is_distinct else keys
    settings = list(dict.fromkeys(zip(*(key["values"] for key in telling), strict=True)))
    is_numeric = is_distinct and not isinstance(leader["values"][0], str)
    if is_numeric:
        settings.sort()
    known = pandas.MultiIndex.from_tuples([tuple(map(_spelled, each)) for each in settings])
    columns = [table[key["key"]] for key in telling]
    cells = [column.map({cell: _spelled(cell) for cell in column.unique()}) for column in columns]
    places = known.get_indexer(pandas.MultiIndex.from_arrays(cells))
    if (places < 0).any():
        raise ValueError(f"The table has a value of `{names[0]}` that the summary lacks.")
    if not is_numeric:
        return Factor(names, tuple(", ".join(map(_spelled, each)) for each in settings), places)
    numbers = np.array([each[0] for each in settings], float)
    return Factor(names, _short(leader["values"]), places, numbers, leader["log"] or _looks_log(numbers))


def _spelled(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if cell.is_integer() else f"{cell:.14g}"
    return str(cell)


def _short(values: Sequence[float]) -> tuple[str, ...]:
    """In rising order, with three figures unless more are needed to tell them apart."""
    for digits in range(3, 18):
        labels = tuple(
            str(int(each))
            if each == int(each) and abs(each) < 1e20
            else f"{float(f'{each:.{digits}g}'):.15g}"
            for each in sorted(values)
        )
        if len(set(labels)) == len(labels):
            break
    return labels


def _looks_log(numbers: NDArray[np.float64]) -> bool:
    """Whether the values lie more evenly on a log axis."""
    if len(numbers) < 3 or numbers[0] <= 0 or numbers[-1] < LOG_SPAN * numbers[0]:
        return False
    plain, logs = (np.diff(each).max() / np.ptp(each) for each in (numbers, np.log(numbers)))
    return bool(logs < plain)
