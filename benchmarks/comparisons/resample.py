"""The bootstrap and permutation tests of the mean and the median, against SciPy's vectorised ones."""

import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

import workbench as wb
from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.timing import processor_seconds

TITLE = "Bootstrap and permutation tests"
TARGET = 5

# Rows and resamples.
SIZES = ((30, 34), (30, 1000), (30, 9999), (1000, 1000), (1000, 9999), (100_000, 200))
BATCH_CELLS = (2**15, 2**19)
SECONDS = 0.15

METHOD = """\
Whole calls of `wb.resample`, `scipy.stats.bootstrap` and `scipy.stats.permutation_test`, on log-normal \
data; a test has half of the rows in each sample. Both give the percentile interval, which is SciPy's \
fastest. SciPy has the fastest of three batches: 2^15 values, 2^19 values, and all at once up to 10^7 \
values. Times are the least CPU time of several calls. Memory is the peak that `tracemalloc` sees in one \
call, for SciPy at its fastest batch. The first size is a thousand resampled values and the fourth a \
million."""


@dataclass(frozen=True)
class Case:
    analysis: str
    statistic: str
    rows: int
    resamples: int

    @property
    def name(self) -> str:
        return f"{self.analysis}-{self.statistic}-{self.rows}-{self.resamples}"

    def samples(self) -> list[Any]:
        values = np.random.default_rng(self.rows).lognormal(size=self.rows)
        return [values] if self.analysis == "bootstrap" else np.split(values, 2)

    def ours(self) -> Callable[[], Any]:
        data = dict(zip("ab", self.samples(), strict=False))
        options: dict[str, Any] = {"statistic": self.statistic, "of": list(data)}
        analysis = {self.analysis: options | ({"bca": False} if self.analysis == "bootstrap" else {})}
        return lambda: wb.resample(data, analysis, resamples=self.resamples, seed=1)[0]

    def scipy(self, batch: int) -> Callable[[], Any]:
        summary = getattr(np, self.statistic)
        shared: dict[str, Any] = {"vectorized": True, "n_resamples": self.resamples, "batch": batch, "rng": 1}
        if self.analysis == "bootstrap":
            return partial(stats.bootstrap, tuple(self.samples()), summary, method="percentile", **shared)

        def difference(a: Any, b: Any, axis: int) -> Any:
            return summary(a, axis=axis) - summary(b, axis=axis)

        return partial(stats.permutation_test, tuple(self.samples()), difference, **shared)


def run(plan: Plan) -> Section:
    figures, rows, is_wrong = {}, [], False
    for analysis, statistic, size in product(("bootstrap", "permutation"), ("mean", "median"), SIZES):
        case = Case(analysis, statistic, *size)
        peer = peer_figures(plan, f"resample-{case.name}", partial(_measure_scipy, case))
        ours = _measure_ours(case) if plan.ours else {}
        figures[case.name] = {"ours": ours, "scipy": peer}
        # Each spread is an estimate, with a relative error of about one over the root of the resamples.
        is_wrong |= bool(ours) and abs(np.log(ours["spread"] / peer["spread"])) > 6 / case.resamples**0.5
        measured = [each.get(key) for key in ("milliseconds", "mebibytes") for each in (ours, peer)]
        ratio = peer["milliseconds"] / ours["milliseconds"] if ours else None
        sizes = [f"{number:,}" for number in size]
        rows.append([f"{analysis}, {statistic}", *sizes, *map(figure, measured), *held(ratio, TARGET)])
    header = ["analysis", "rows", "resamples", "ours, ms", "SciPy, ms", "ours, MiB", "SciPy, MiB"]
    markdown = table([*header, "SciPy / ours", "target", "result"], rows)
    return Section([METHOD, markdown], figures, bool(is_wrong))


def _milliseconds(call: Callable[[], Any]) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS:
        times.append(processor_seconds(call))
    return 1000 * min(times)


def _traced(call: Callable[[], Any]) -> tuple[Any, float]:
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def _measure_ours(case: Case) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore", category=wb.SuspectRunWarning):
        milliseconds = _milliseconds(case.ours())
        result, mebibytes = _traced(case.ours())
    return {"milliseconds": milliseconds, "mebibytes": mebibytes, "spread": float(result.distribution.std())}


def _measure_scipy(case: Case) -> dict[str, float]:
    batches = {min(max(cells // case.rows, 1), case.resamples) for cells in BATCH_CELLS}
    if case.rows * case.resamples <= 10**7:
        batches.add(case.resamples)
    milliseconds, batch = min((_milliseconds(case.scipy(batch)), batch) for batch in batches)
    result, mebibytes = _traced(case.scipy(batch))
    values = result.bootstrap_distribution if case.analysis == "bootstrap" else result.null_distribution
    return {
        "milliseconds": milliseconds,
        "mebibytes": mebibytes,
        "batch": batch,
        "spread": float(values.std()),
    }
