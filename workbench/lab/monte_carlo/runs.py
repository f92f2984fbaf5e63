"""One run of a method: its draws in stretches, each with a stream of its own, and the estimate so far.

The stretches, and the order in which they are merged, depend on nothing but the draws wanted. So any number
of threads gives the same result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from time import thread_time

import numpy as np

from workbench.compiler.forward.ancestral import independent
from workbench.lab.monte_carlo.drawers import antithetic, dimensions, from_shares, inverted
from workbench.lab.monte_carlo.integrand import Batch, Integrand
from workbench.lab.monte_carlo.record import NO_MARKS, Record, Recorder
from workbench.lab.monte_carlo.tally import Tally
from workbench.language.distributions.generator import fast_generator
from workbench.language.folding import Array

BATCHES_IN_A_STRETCH = 8
STRETCHES_AT_ONCE = 32
SPARE_BITS, MOST_BITS = 20, 52

MARKS = np.array(sorted({round(10 ** (step / 32)) for step in range(10, 32 * 13)}), np.int64)
DOUBLINGS = 2 ** np.arange(MOST_BITS, dtype=np.int64)

type Seed = tuple[int, ...]
type Performer = Callable[[Sequence[Callable[[], Record]]], Iterator[Record]]
"""Does the jobs, perhaps at once, and gives their results in order."""


def generator_of(seed: Seed) -> np.random.Generator:
    return fast_generator(np.random.SeedSequence(seed[0], spawn_key=seed[1:]))


@dataclass(frozen=True)
class Curve:
    """Estimates (marks, elements) after so many `draws`, from so many independent `units`."""

    draws: Array
    units: Array
    mean: Array
    error: Array


class Run(ABC):
    record: Record
    draws = 0
    resolution = 0.0
    """The share of the values' range below which a standard error is mere rounding."""

    def __init__(self, recorder: Recorder, seed: Seed) -> None:
        self.integrand, self._recorder, self._seed = recorder.integrand, recorder, seed
        self._stretch = BATCHES_IN_A_STRETCH * self.integrand.batch_size

    @abstractmethod
    def rounded(self, draws: int, is_cap: bool) -> int:
        """A number of draws that it can make: no fewer or, for a cap, if possible no more."""

    @abstractmethod
    def advance(self, draws: int, perform: Performer) -> None:
        """Draws on, to this total."""

    @abstractmethod
    def curve(self, has_history: bool = True) -> Curve:
        """Its last point is the estimate as it stands."""


class IndependentRun(Run):
    """Of single draws, or of antithetic pairs."""

    def __init__(self, integrand: Integrand, depth: int, seed: Seed, is_paired: bool = False) -> None:
        super().__init__(Recorder(integrand, depth, MARKS, is_paired), seed)
        self._unit = 1 + is_paired
        self._stretches = 0
        # Each stretch fills and merges heaps of this depth, which must cost less than its draws.
        self._stretch *= -(-BATCHES_IN_A_STRETCH * depth // self._stretch)

    def rounded(self, draws: int, is_cap: bool) -> int:
        return draws + draws % self._unit * (-1 if is_cap else 1)

    def _job(self, number: int, start: int, draws: int, floor: Record | None) -> Record:
        generator = generator_of((*self._seed, number))
        drawer = antithetic(generator) if self._recorder.is_paired else independent(generator)
        return self._recorder(partial(self.integrand, drawer), draws, start // self._unit, floor)

    def advance(self, draws: int, perform: Performer) -> None:
        while self.draws < draws:
            starts = range(self.draws, draws, self._stretch)[: STRETCHES_AT_ONCE if self.draws else 1]
            floor = self.record.floor() if self.draws else None
            jobs = [
                partial(self._job, number, start, min(self._stretch, draws - start), floor)
                for number, start in enumerate(starts, self._stretches)
            ]
            self._stretches += len(jobs)
            for part in perform(jobs):
                if floor is None:
                    self.record = part
                else:
                    self.record.absorb(part, part.draws // self._unit)
            self.draws = self.record.draws
        if self._recorder.is_paired:
            self.resolution = 1e-7 / self.draws**0.5

    def curve(self, has_history: bool = True) -> Curve:
        tally = self.record.values
        passed = int(MARKS.searchsorted(tally.units)) if has_history else 0
        units = np.concatenate([MARKS[:passed], [tally.units]])
        sums = tally.sums[None]
        if passed:
            sums = np.concatenate([np.concatenate([each for each, _ in tally.history])[:passed], sums])
        return Curve(units * self._unit, units, tally.means(sums), tally.errors(sums, units[:, None]))


class ScrambledRun(Run):
    """Sobol's points, scrambled several times. The spread of the scramblings' estimates is the error."""

    resolution = 1e-14

    def __init__(
        self, integrand: Integrand, depth: int, seed: Seed, scramblings: int, most_draws: int
    ) -> None:
        from scipy.stats.qmc import Sobol

        super().__init__(Recorder(integrand, depth, DOUBLINGS, False), seed)
        started = thread_time()
        self._columns = inverted(integrand.forward.drawn)
        self._generators = [generator_of((*seed, number)) for number in range(scramblings)]
        size = dimensions(self._columns)
        # Scrambling costs more with each bit, so the grid is only so much finer than the points.
        self._bits = min((most_draws // scramblings).bit_length() + SPARE_BITS, MOST_BITS)
        self._engines = [Sobol(size, bits=self._bits, rng=int(g.integers(2**63))) for g in self._generators]
        self._set_up_seconds = thread_time() - started
        self._tallies: list[Tally] = []

    def rounded(self, draws: int, is_cap: bool) -> int:
        count = len(self._engines)
        return count << max(
            (draws // count).bit_length() - 1 if is_cap else ((draws - 1) // count).bit_length(), 0
        )

    def _batch(self, number: int, count: int) -> Batch:
        # The middle of each cell, so that no point is 0.
        shares = self._engines[number].random(count) + 2.0 ** -(self._bits + 1)
        return self.integrand(from_shares(shares, self._columns, self._generators[number]), count)

    def advance(self, draws: int, perform: Performer) -> None:
        count = len(self._engines)
        while self.draws < draws:
            done = self.draws // count
            points = min(draws // count - done, self._stretch)
            jobs = [partial(self._recorder, partial(self._batch, n), points, done) for n in range(count)]
            if not done:
                (self.record,) = perform([partial(jobs[0], None)])
                self.record.seconds += self._set_up_seconds
                self._tallies = [Tally(self.record.values.frame, 0, DOUBLINGS) for _ in jobs]
                self._tallies[0].absorb(self.record.values, points)
                self.record.values.marks = NO_MARKS
            first, floor = int(not done), self.record.floor()
            parts = perform([partial(job, floor) for job in jobs[first:]])
            for tally, part in zip(self._tallies[first:], parts, strict=True):
                tally.absorb(part.values, points)
                self.record.absorb(part, points)
            self.draws = self.record.draws

    def curve(self, has_history: bool = True) -> Curve:
        count, frame = len(self._tallies), self.record.values.frame
        kept = slice(None) if has_history else slice(-1, None)
        sums = np.array([np.concatenate([each for each, _ in t.history])[kept] for t in self._tallies])
        logs = np.array([[log for each, log in t.history for _ in each][kept] for t in self._tallies])
        factors = np.exp(logs - logs.max(axis=0))[..., None]
        weights, totals = sums[..., 0] * factors, sums[..., 2] * factors
        shift = totals.sum(axis=0) / weights.sum(axis=0)
        squares = np.square(totals - shift * weights).sum(axis=0) * count / (count - 1)
        draws = count * DOUBLINGS[: (self.draws // count).bit_length()][kept]
        error = np.sqrt(squares) / weights.sum(axis=0) / frame.scale
        return Curve(draws, np.full(len(draws), count), frame.centre + shift / frame.scale, error)
