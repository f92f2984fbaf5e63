"""How time grows with the length of a hidden Markov model, and the peak memory of the longest."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import ours
from benchmarks.fits import Task, chain_task, misreport, pace
from benchmarks.plan import Plan, Section
from benchmarks.problems import PROGRAMS
from benchmarks.processes import Usage, measure
from benchmarks.tables import figure, table, verdict
from benchmarks.timing import timed

TITLE = "A long hidden Markov model"
STATES = 4
LENGTHS = (10**4, 10**5, 10**6)
COUNTS = (2, 32)
MOST_GROWTH = 2
MOST_BYTES = 1e9
PROCESSES = {"nuts": "`nuts`, 4 chains of 5 draws and 5 of warm-up, at depth 3", "em": "`em`, 10 iterations"}

METHOD = f"""\
{STATES} states and made-up data. The gradient is checked against a finite difference, and EM as in its own \
section, here between {COUNTS[0]} and {COUNTS[1]} iterations. Growth is the time for each step at the \
greatest length, over that at a tenth of it: 1 if time is linear and 10 if quadratic. The target leaves \
room for data that outgrows the caches."""

MEMORY = f"Peak resident memory of a whole process that loads {LENGTHS[-1]:,} steps from a file and runs:"


@dataclass(frozen=True)
class Timing:
    seconds: dict[str, float]
    faults: list[str]


def run(plan: Plan) -> Section:
    plan.require_ours()
    tasks = {length: chain_task(length, STATES) for length in LENGTHS}
    ours.iterate(tasks[LENGTHS[0]], 1)  # gets imports out of the way
    timings = {length: _time(plan, task) for length, task in tasks.items()}
    usages = _usages(tasks[LENGTHS[-1]])
    faults = [
        f"- {length:,} steps: **the workbench failed its check**: {fault}."
        for length, timing in timings.items()
        for fault in timing.faults
    ]
    parts = [METHOD, _time_table(timings), MEMORY, _memory_table(usages), "\n".join(faults)]
    return Section(parts, {"times": timings, "memory": usages}, bool(faults))


def _time(plan: Plan, task: Task) -> Timing:
    from benchmarks.peers.em.hmmlearn import score

    loading = median(timed(partial(ours.density, task))[1] for _ in range(plan.few_seeds))
    size, evaluate = ours.density(task)
    point, direction = np.random.default_rng(1).normal(0, 0.5, (2, 1, size))
    slope = np.vdot(evaluate(point)[1], direction)
    step = 1e-5
    rise = (evaluate(point + step * direction)[0] - evaluate(point - step * direction)[0]).item() / (2 * step)
    gradient = median(timed(partial(evaluate, point))[1] for _ in range(9))
    em = pace(partial(ours.iterate, task), COUNTS, plan.few_seeds, partial(misreport, task, score))
    faults = [em.fault] if em.fault else []
    if not np.isclose(slope, rise, rtol=1e-5):
        faults.append(f"its gradient gives a slope of {slope:.8g}, not {rise:.8g}")
    return Timing(
        {"loading": loading, "a gradient": gradient, "an EM iteration": em.iteration_seconds}, faults
    )


def _usages(task: Task) -> dict[str, Usage]:
    with TemporaryDirectory() as directory:
        text, data = Path(directory, "chain.model"), Path(directory, "chain.npz")
        text.write_text(task.model, encoding="utf-8")
        np.savez(data, **task.data)
        script = [sys.executable, "-m", "benchmarks.programs.long_chain", str(text), str(data)]
        return {method: measure([*script, method], PROGRAMS.parents[1]) for method in PROCESSES}


def _time_table(timings: Mapping[int, Timing]) -> str:
    rows = []
    shorter, longest = LENGTHS[-2:]
    for work in timings[longest].seconds:
        seconds = {length: timing.seconds[work] for length, timing in timings.items()}
        counts = min(seconds[shorter], seconds[longest]) > 0 and not any(t.faults for t in timings.values())
        growth = (seconds[longest] / longest) / (seconds[shorter] / shorter) if counts else None
        row = [work, *(figure(1000 * value) for value in seconds.values()), figure(growth)]
        rows.append([*row, f"under {MOST_GROWTH}", verdict(None if growth is None else growth < MOST_GROWTH)])
    return table(
        ["work", *(f"{length:,} steps, ms" for length in timings), "growth", "target", "result"], rows
    )


def _memory_table(usages: Mapping[str, Usage]) -> str:
    rows = []
    for method, usage in usages.items():
        peak = usage.mebibytes * 2**20
        row = [PROCESSES[method], figure(usage.seconds), figure(peak / 1e6)]
        rows.append([*row, f"under {MOST_BYTES / 1e6:,.0f}", verdict(peak < MOST_BYTES)])
    return table(["process", "seconds", "peak, MB", "target", "result"], rows)
