"""Draws from `wb.variates`, against randompack, NumPy and SciPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count, product
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.timing import processor_seconds

TITLE = "Random variates"
LARGE, SMALL = 1_000_000, 1000
REPEATS, SMALL_CALLS = 9, 100

METHOD = f"""\
Ours is the whole of `wb.variates(text, size=n, seed=s)`: it reads and checks the text, seeds a generator \
and allocates the result. Each call has a text that it has not seen, by its trailing white space. Each peer \
is given a generator that is already seeded: NumPy's `default_rng`, and randompack's default engine. Times \
are the least of {REPEATS}, in processor time. A sample of ours that fails a test of fit is marked wrong."""


@dataclass(frozen=True)
class Case:
    """`arguments` are ours and those of NumPy's `method`, or the method needs none."""

    name: str
    arguments: tuple[float, ...]
    method: str
    scipy: Any
    over_numpy: int | None = 2
    randompack: str | None = None

    @property
    def text(self) -> str:
        return f"{self.name}({', '.join(f'{x:g}' for x in self.arguments)})"

    @property
    def shapes(self) -> tuple[float, ...]:
        """The arguments that peers need for the same distribution."""
        return () if self.randompack else self.arguments[:1] if self.name == "Gamma" else self.arguments


CASES = [
    Case("Uniform", (0, 1), "random", stats.uniform, None, "unif"),
    Case("Normal", (0, 1), "standard_normal", stats.norm, 4, "normal"),
    Case("Exponential", (1,), "standard_exponential", stats.expon, None, "exp"),
    *(Case("Gamma", (shape, 1), "standard_gamma", stats.gamma) for shape in (0.05, 0.5, 1.1, 3, 1000)),
    *(Case("Beta", pair, "beta", stats.beta) for pair in ((0.1, 0.1), (0.5, 0.5), (2, 3), (1000, 500))),
    *(Case("Poisson", (mean,), "poisson", stats.poisson) for mean in (0.1, 5, 100, 1e6)),
    *(
        Case("Binomial", pair, "binomial", stats.binom)
        for pair in ((1, 0.3), (20, 0.5), (1000, 0.001), (1000, 0.5), (10**9, 0.3))
    ),
]


def run(plan: Plan) -> Section:
    peers = peer_figures(plan, "variates", lambda: {case.text: _measure_peers(case) for case in CASES})
    ours = {case.text: _measure_ours(case) for case in CASES} if plan.ours else {}
    large, small = [], []
    for case in CASES:
        own, theirs = ours.get(case.text, {}), peers[case.text]
        for peer, target in (("randompack", case.randompack and 1), ("NumPy", case.over_numpy)):
            if isinstance(target, int):
                large.append([case.text, peer, *_cells(own.get("large"), theirs[peer], 1e3, target)])
        small.append([case.text, *_cells(own.get("small"), theirs["SciPy"], 1e6, 1)])
    verdict = ["ratio", "target", "result"]
    faults = [f"- {text}: **wrong draws**." for text, own in ours.items() if own["fit"] < 1e-6]
    parts = [
        METHOD,
        table([f"{LARGE:,} draws", "peer", "ours, ms", "peer, ms", *verdict], large),
        table([f"{SMALL:,} draws", "ours, µs", "`scipy.stats`, µs", *verdict], small),
    ]
    return Section(parts + faults, {"ours": ours, "peers": peers}, bool(faults))


def _cells(ours: float | None, peer: float, unit: float, target: int) -> list[str]:
    return [figure(ours and unit * ours), figure(unit * peer), *held(ours and peer / ours, target)]


def _seconds(call: Callable[[], object], calls: int = 1) -> float:
    return min(processor_seconds(call, calls) for _ in range(REPEATS))


def _measure_ours(case: Case) -> dict[str, float]:
    from workbench import variates

    text, seeds = case.text, count()
    texts = iter([text + "".join(blanks) for blanks in product(" \t", repeat=10)])
    law = case.scipy(*case.shapes)
    edges = law.ppf(np.linspace(0.02, 0.9, 12))
    below = (variates(text, size=LARGE, seed=1) <= edges[:, None]).sum(axis=1)
    return {
        "large": _seconds(lambda: variates(next(texts), size=LARGE, seed=next(seeds))),
        "small": _seconds(lambda: variates(next(texts), size=SMALL, seed=next(seeds)), SMALL_CALLS),
        "fit": min(stats.binomtest(k, LARGE, p).pvalue for k, p in zip(below, law.cdf(edges), strict=True)),
    }


def _measure_peers(case: Case) -> dict[str, float]:
    import randompack

    generator = np.random.default_rng(1)
    times = {
        "NumPy": _seconds(partial(getattr(generator, case.method), *case.shapes, size=LARGE)),
        "SciPy": _seconds(
            partial(case.scipy.rvs, *case.shapes, size=SMALL, random_state=generator), SMALL_CALLS
        ),
    }
    if case.randompack:
        times["randompack"] = _seconds(partial(getattr(randompack.Rng(), case.randompack), LARGE))
    return times
