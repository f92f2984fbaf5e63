"""One feature's measurements: beside its peer, and as its input grows."""

import json
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.everything import script
from benchmarks.everything.answers import Answer, disagreement
from benchmarks.everything.cases import DATA_FILE, Case, Size, Source, make_case
from benchmarks.everything.costs import Cost, least_cost
from benchmarks.everything.features import FEATURES, Feature, Peer
from benchmarks.everything.jobs import Command, Job, Side
from benchmarks.everything.script import FIGURES, REQUEST
from benchmarks.plan import Plan
from benchmarks.processes import measure, workbench_command
from benchmarks.saved import peer_figures

ROOT = Path(__file__).parents[2]
FACTOR = 10
LEAST_MEBIBYTES = 4  # the allocators' own slack: less cannot be told from nothing
COMPILED = Path.home() / ".pytensor"


@dataclass(frozen=True)
class Duel:
    """Seconds, and the least ESS where that is the measure. With a `fault`, the times do not count."""

    feature: str
    way: str
    size: Size
    ours: float
    peer: float
    our_ess: float | None
    peer_ess: float | None
    fault: str | None

    @property
    def ratio(self) -> float:
        """Our time over the peer's, for the same work."""
        if self.our_ess is None or self.peer_ess is None:
            return self.ours / self.peer
        return self.ours / self.peer * self.peer_ess / self.our_ess if self.our_ess else np.inf


@dataclass(frozen=True)
class Growth:
    """Before and after `axis` of `size` grew tenfold."""

    feature: str
    axis: str
    size: Size
    seconds: tuple[float, float]
    mebibytes: tuple[float | None, float | None]

    @property
    def time_ratio(self) -> float:
        return self.seconds[1] / self.seconds[0]

    @property
    def memory_ratio(self) -> float | None:
        before, after = self.mebibytes
        return (
            None
            if before is None or after is None
            else max(after, LEAST_MEBIBYTES) / max(before, LEAST_MEBIBYTES)
        )


def duels(plan: Plan, name: str) -> Iterator[Duel]:
    feature = FEATURES[name]
    for size in feature.sizes[:2]:
        with _case(feature.source, size, with_file=True) as case:
            key = "-".join(map(str, ["everything", name, *vars(size).values()]))
            peer = peer_figures(plan, key, partial(_peer, plan, feature, size))
            if not plan.ours:
                continue
            job, result, cost = _call(feature.ours, case, rehearse=size is feature.sizes[0])
            assert job.command is not None
            sides: dict[str, tuple[Cost, Answer | None]] = {"Python": (cost, job.answer(result))}
            if "command" in plan.parts:
                sides["command"] = _warm(partial(_command, job.command, case))
            theirs = Answer(**peer["answer"])
            for way, (cost, answer) in sides.items():
                times = cost.time(plan.busy), Cost(**peer[way]).time(plan.busy)
                fault = disagreement(answer, theirs) if answer else None
                yield Duel(name, way, size, *times, answer.ess if answer else None, theirs.ess, fault)


def growths(plan: Plan, name: str) -> Iterator[Growth]:
    feature = FEATURES[name]
    size, side = feature.sizes[2], feature.grown or feature.ours

    def cost(size: Size) -> Cost:
        with _case(feature.source, size, with_file=feature.reads_file) as case:
            return _call(side, case, rehearse=True)[2]

    before = cost(size)
    for axis in size.axes:
        after = cost(size.times(FACTOR, axis))
        seconds = before.time(plan.busy), after.time(plan.busy)
        yield Growth(name, axis, size, seconds, (before.mebibytes, after.mebibytes))


@contextmanager
def _case(source: Source, size: Size, with_file: bool) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        case = make_case(source, size, Path(folder))
        if with_file and case.data:
            pd.DataFrame(case.data).to_csv(case.folder / DATA_FILE, index=False)
        yield case


def _call(side: Side, case: Case, rehearse: bool) -> tuple[Job, Any, Cost]:
    """A rehearsal gets the imports done, and wakes memory that a virtual machine is slow to hand back."""
    if rehearse:
        side(case).call()
    return _warm(partial(least_cost, partial(side, case)))


def _warm[T](run: Callable[[], T]) -> T:
    """Runs again if PyTensor had to compile something new."""

    def compiled() -> int:
        return sum(len(files) for _, _, files in os.walk(COMPILED))

    before, result = compiled(), run()
    if compiled() == before:
        return result
    print("  again, with a warm cache", file=sys.stderr, flush=True)
    return run()


def _peer(plan: Plan, feature: Feature, size: Size) -> dict[str, Any]:
    opening, chosen = feature.peer.opening, [FEATURES[name] for name in plan.features or FEATURES]
    peers = [other.peer for other in chosen if other.peer.opening is opening] if opening else [feature.peer]
    return _scripts(tuple(peers), feature.source, size, feature.reads_file)[peers.index(feature.peer)]


@cache
def _scripts(peers: tuple[Peer, ...], source: Source, size: Size, reads_file: bool) -> list[dict[str, Any]]:
    """One process runs them all. Each is charged with its start and its end, and with its own job."""
    with _case(source, size, with_file=True) as case:
        request = peers[0].opening, [peer.side for peer in peers], size, bool(case.data) and not reads_file
        (case.folder / REQUEST).write_bytes(pickle.dumps(request))
        usage = _warm(partial(measure, [sys.executable, "-m", script.__name__, str(case.folder)], ROOT))
        found = json.loads((case.folder / FIGURES).read_bytes())
    shared = np.subtract([usage.seconds, usage.busy], found["spent"])
    return [job | {"command": Cost(*(shared + job["command"]).tolist())} for job in found["jobs"]]


def _command(command: Command, case: Case) -> tuple[Cost, Answer | None]:
    config = case.folder / "config.yaml"
    config.write_text(json.dumps(command.config, default=np.ndarray.tolist))
    with TemporaryDirectory() as out:
        words = [*command.words, str(config), *(["--out", out] if command.answer else [])]
        usage = measure(workbench_command(*words), ROOT)
        return Cost(usage.seconds, usage.busy), command.answer(Path(out)) if command.answer else None
