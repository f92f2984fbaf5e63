"""`em` against hmmlearn and scikit-learn: the time of an iteration, and the likelihood that is reached."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from benchmarks import ours
from benchmarks.fits import SLACK, Fit, Pace, Task, chain_task, misreport, mixture_task, pace
from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table, verdict

TITLE = "EM"
ROWS = 100_000
COUNTS = (4, 20)
SEARCH_ROWS = 5000
PEER_RESTARTS = 3
PEER_ITERATIONS = 5000
PEER_TOLERANCE = 1e-8

# A task of a given number of rows, and the target for its ratio.
TASKS: list[tuple[Callable[[int], Task], int]] = [
    *((partial(chain_task, states=states), 4) for states in (2, 4, 16)),
    (partial(mixture_task, components=3, dimensions=2), 5),
    (partial(mixture_task, components=8, dimensions=16), 5),
]

METHOD = f"""\
{ROWS:,} made-up rows. An iteration is timed by the difference between fits of {COUNTS[0]} and {COUNTS[1]} \
iterations from one start, as the median of at most three. The whole call is the longer fit, with each \
side's own choice of a start, and with loading our model. hmmlearn has `implementation="scaling"` and \
scikit-learn full covariances; neither has priors or regularisation, and the HMMs learn their first state's \
probabilities. A time counts if every iteration was made, the log likelihood rose, and the peer gives the \
fitted values the log likelihood that was reported."""

SEARCH = f"""\
The best log likelihood, on {SEARCH_ROWS:,} rows to save time. Ours has its default settings. The peer has \
{PEER_RESTARTS} restarts, each until it gains under {PEER_TOLERANCE:g} a row or has made {PEER_ITERATIONS:,} \
iterations."""


@dataclass(frozen=True)
class Showing:
    """One side's speed on the long data, and its best fit to the short."""

    pace: Pace
    log_likelihood: float
    search_seconds: float
    search_fault: str | None

    @property
    def faults(self) -> list[str]:
        return [fault for fault in (self.pace.fault, self.search_fault) if fault]


@dataclass(frozen=True)
class Duel:
    name: str
    peer_name: str
    target: int
    ours: Showing | None
    peer: Showing


def run(plan: Plan) -> Section:
    duels = [_duel(plan, make(ROWS), make(SEARCH_ROWS), target) for make, target in TASKS]
    faults = [
        f"- {duel.name}: **{name} failed its check**: {fault}."
        for duel in duels
        for name, side in (("workbench", duel.ours), (duel.peer_name, duel.peer))
        for fault in (side.faults if side else ())
    ]
    parts = [METHOD, _speed_table(duels), SEARCH, _search_table(duels), "\n".join(faults)]
    return Section(parts, duels, any(d.ours and d.ours.faults for d in duels))


def _duel(plan: Plan, long: Task, short: Task, target: int) -> Duel:
    peer = import_module(f"benchmarks.peers.em.{long.peer}")

    def show(iterate: Callable[[Task, int], Fit], search: Callable[[Task], Sequence[Fit]]) -> Showing:
        speed = pace(partial(iterate, long), COUNTS, plan.few_seeds, partial(misreport, long, peer.score))
        fits = search(short)
        best = max(fits, key=lambda fit: fit.log_likelihood)
        seconds = sum(fit.load_seconds + fit.seconds for fit in fits)
        return Showing(speed, best.log_likelihood, seconds, misreport(short, peer.score, best))

    def show_peer() -> dict[str, Any]:
        return asdict(show(lambda task, count: peer.fit(task, 1, count, None), partial(_restarts, peer)))

    saved = peer_figures(plan, f"em-{long.peer}-{long.data['K']}", show_peer)
    mine = show(ours.iterate, lambda task: [ours.fit(task)]) if plan.ours else None
    return Duel(long.name, peer.NAME, target, mine, Showing(**saved | {"pace": Pace(**saved["pace"])}))


def _restarts(peer: ModuleType, task: Task) -> list[Fit]:
    return [peer.fit(task, seed, PEER_ITERATIONS, PEER_TOLERANCE) for seed in range(1, PEER_RESTARTS + 1)]


def _speed_table(duels: Sequence[Duel]) -> str:
    rows = []
    for duel in duels:
        paces = [side.pace if side and not side.pace.fault else None for side in (duel.ours, duel.peer)]
        *iterations, ratio = _compared([side.iteration_seconds if side else None for side in paces])
        *calls, call_ratio = _compared([side.call_seconds if side else None for side in paces])
        row = [duel.name, duel.peer_name, *map(figure, iterations), *held(ratio, duel.target)]
        rows.append([*row, *map(figure, calls), figure(call_ratio, "x")])
    header = ["model", "peer", "our iteration, ms", "the peer's", "ratio", "target", "result"]
    return table([*header, "our whole call, ms", "the peer's", "ratio"], rows)


def _compared(seconds: Sequence[float | None]) -> list[float | None]:
    """Our milliseconds, the peer's, and their ratio. A time that noise has made negative is left out."""
    mine, theirs = (1000 * value if value and value > 0 else None for value in seconds)
    return [mine, theirs, theirs / mine if mine and theirs else None]


def _search_table(duels: Sequence[Duel]) -> str:
    rows = []
    for duel in duels:
        sides = (duel.ours, duel.peer)
        mine, theirs = (None if not s or s.search_fault else s.log_likelihood / SEARCH_ROWS for s in sides)
        lead = None if mine is None or theirs is None else mine - theirs
        row = [duel.name, *("-" if value is None else f"{value:.7f}" for value in (mine, theirs))]
        row += ["-" if lead is None else f"{lead:+.1e}", f"at least {-SLACK:g}"]
        row.append(verdict(None if lead is None else lead >= -SLACK))
        rows.append([*row, *(figure(side.search_seconds if side else None) for side in sides)])
    header = ["model", "ours, a row", "the peer's", "difference", "target", "result"]
    return table([*header, "our seconds", "the peer's"], rows)
