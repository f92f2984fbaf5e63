"""Choosing a bandwidth for some data: what to leave out, where to search, and what to say of the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from workbench.lab.density.kernels import Kernel
from workbench.lab.density.scores import Scores
from workbench.lab.density.search import LOWEST, OCTAVE, Curve, local_scale, search
from workbench.lab.density.ties import Ties, find_ties, untied
from workbench.language.cells import show
from workbench.language.folding import Array

WIDEST = 4  # ranges of the data. A regression is flat long before
HEAP_SHARE = 0.02
FEWEST_IN_HEAP = 10
MOST_VALUES_OF_A_CATEGORY = 10


@dataclass(frozen=True)
class Selection:
    curve: Curve
    problems: tuple[str, ...]
    notes: tuple[str, ...]


class Sample:
    """`rows` is (axes, n). They are kept sorted, so that their order in the file changes nothing."""

    def __init__(self, names: Sequence[str], rows: Array, response: Array | None) -> None:
        keys = [*rows] if response is None else [*rows, response]
        order = np.lexsort(keys[::-1]) if len(keys) > 1 else np.argsort(keys[0])
        self.names, self.rows = names, rows.take(order, axis=1)
        self.response = None if response is None else response[order]

    @cached_property
    def ties(self) -> list[Ties]:
        return [find_ties(column) for column in self.rows]

    def select(self, kernel: Kernel, criterion: str, candidates: Array | None) -> Selection:
        rows = self._judged
        scales = np.array([local_scale(np.unique(column)) for column in rows])
        score = self._score(Scores(kernel, rows - np.median(rows, axis=1, keepdims=True)), criterion)
        if candidates is not None:
            curve = Curve(candidates, np.array([score(bandwidth) for bandwidth in candidates]))
            return Selection(curve, self._of_candidates(curve), self._of_ties())
        # Silverman's rule, for a kernel of this standard deviation.
        start = 1.06 * scales * rows.shape[1] ** (-1 / (4 + len(rows))) / kernel.sd
        is_uneven = np.array([self.response is None and ties.is_uneven for ties in self.ties])
        floors = kernel.finest * np.array([ties.step for ties in self.ties]) * np.where(is_uneven, 2, 1)
        most = WIDEST * np.ptp(self.rows, axis=1) / kernel.sd
        curve = search(score, np.maximum(start, floors), floors, most)
        problems, notes = [], [*self._of_ties()]
        if is_uneven.any() and (ridge := curve.last_ridge) is not None:
            floors = np.where(is_uneven, ridge, floors)
            curve = search(score, np.maximum(start, floors), floors, most)
            notes.append("The rounding is uneven and mimics detail, so the widest local minimum is taken.")
        for name, chosen, floor, top, first in zip(self.names, curve.best, floors, most, start, strict=True):
            if chosen == floor:
                notes.append(f"The bandwidth of `{name}` is the least that hides its rounding.")
            elif chosen <= first * 2 ** (LOWEST / OCTAVE):
                problems.append(
                    f"The score still falls at the least bandwidth tried for `{name}`, as it does where a "
                    f"density is unbounded. Try a transform such as `log({name})`, or set `bandwidth`."
                )
            elif chosen == top and self.response is not None:
                notes.append(f"Cross-validation finds no effect of `{name}`: the widest bandwidth is best.")
        return Selection(curve, tuple(problems), tuple(notes))

    @cached_property
    def _judged(self) -> Array:
        """The rows that are scored. Two axes whose heaps cross may leave too few, and then all are."""
        if self.response is not None:
            return np.array([ties.values[ties.group] for ties in self.ties])
        if all(len(ties.values) == len(ties.group) for ties in self.ties):
            return self.rows
        rows = untied(self.ties)
        return rows[:, np.argsort(rows[0])] if rows.shape[1] > 1 else np.unique(self.rows, axis=1)

    def _score(self, scores: Scores, criterion: str) -> Callable[[Array], float]:
        if self.response is None:
            return scores.likelihood if criterion == "likelihood" else scores.least_squares
        # Replicates at rounded values are honest. Elsewhere a tie may be a copy, and leaves with its twin.
        groups = np.arange(len(self.response))
        if not all(ties.is_rounded for ties in self.ties):
            keys = np.ravel_multi_index([t.group for t in self.ties], [len(t.values) for t in self.ties])
            groups = np.unique(keys, return_inverse=True)[1]
        return partial(scores.squared_error, response=self.response - self.response.mean(), groups=groups)

    def _of_ties(self) -> tuple[str, ...]:
        notes, count = [], self.rows.shape[1]
        for name, ties in zip(self.names, self.ties, strict=True):
            excess = ties.counts - ties.smooth_counts
            heap = int(np.argmax(excess))
            if ties.is_rounded:
                notes.append(
                    f"`{name}` is rounded, in steps of about {ties.step:.3g}. The bandwidth allows for it."
                )
            elif excess.sum() > HEAP_SHARE * count:
                notes.append(
                    f"`{name}` has only {len(ties.values):,} distinct values in {count:,} rows. "
                    "Tied rows do not predict each other in cross-validation."
                )
            if self.response is not None:
                continue
            if len(ties.values) <= min(MOST_VALUES_OF_A_CATEGORY, count / 3):
                notes.append(f"`{name}` has {len(ties.values)} values: their counts say more than a density.")
            elif excess[heap] > max(HEAP_SHARE * count, FEWEST_IN_HEAP, 3 * np.median(ties.counts)):
                notes.append(
                    f"In {ties.counts[heap] / count:.0%} of rows `{name}` is exactly "
                    f"{show(ties.values[heap].item())}. The height of that peak depends on the bandwidth."
                )
        return tuple(notes)

    @staticmethod
    def _of_candidates(curve: Curve) -> tuple[str, ...]:
        if not np.isfinite(curve.scores).any():
            return ("Every candidate leaves some row with a density of 0. Add wider ones.",)
        sizes = curve.bandwidths.prod(axis=1)
        if len(sizes) > 2 and sizes[curve.position] in (sizes.min(), sizes.max()):
            end = "widest" if sizes[curve.position] == sizes.max() else "narrowest"
            return (f"The {end} candidate is best, so a better one may lie beyond. Leave out `candidates`.",)
        return ()
