"""The mean of a Rayleigh variable by simulation, against vectorised NumPy."""

from collections.abc import Callable
from functools import partial
from math import pi, sqrt
from statistics import median

import numpy as np

import workbench as wb
from benchmarks.checks import STANDARD_ERRORS
from benchmarks.plan import Plan, Section
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed

TITLE = "A Monte Carlo mean"
TARGET = 4
SIZES = (1000, 10**6)
STREAMED = 10**8
REPEATS = 41

MODEL = "x ~ Normal(0, 1); y ~ Normal(0, 1)"
TRUTH = sqrt(pi / 2)

METHOD = f"""\
The mean radius of two standard normals and its standard error, on one core: the median of {REPEATS} calls, \
each with a new seed. Ours is the whole of `wb.monte_carlo`, with its running estimate and its check of the \
tails. It remembers a model that it has read, so it is timed both on one text and on a new text each time. \
NumPy seeds `default_rng`, draws two arrays, and takes `sqrt(x * x + y * y)`, \
`mean` and `std`. The last row is one call of ours, which NumPy would need gigabytes for."""


def _ours(draws: int, seed: int, is_new: bool = False) -> tuple[float, float]:
    text = f"{MODEL}  # {draws} {seed}" if is_new else MODEL
    result = wb.monte_carlo(text, "sqrt(x ** 2 + y ** 2)", draws=draws, seed=seed, cores=1)
    return float(result.mean), float(result.se)


def _numpy(draws: int, seed: int) -> tuple[float, float]:
    generator = np.random.default_rng(seed)
    x, y = generator.standard_normal(draws), generator.standard_normal(draws)
    radius = np.sqrt(x * x + y * y)
    return float(radius.mean()), float(radius.std(ddof=1)) / sqrt(draws)


def _measure(
    estimate: Callable[[int, int], tuple[float, float]], draws: int, repeats: int
) -> tuple[float, bool]:
    """The median seconds, and whether every estimate was within five standard errors of the truth."""
    calls = [timed(partial(estimate, draws, seed)) for seed in range(repeats)]
    is_right = all(abs(mean - TRUTH) < STANDARD_ERRORS * error for (mean, error), _ in calls)
    return median(s for _, s in calls), is_right


def run(plan: Plan) -> Section:
    plan.require_ours()
    figures, rows, is_right = {}, [], True
    for draws in (*SIZES, STREAMED):
        peer = _measure(_numpy, draws, REPEATS)[0] if draws in SIZES else None
        for text in ("same", "new") if peer else ("new",):
            ours, holds = _measure(partial(_ours, is_new=text == "new"), draws, REPEATS if peer else 1)
            is_right &= holds
            figures[f"{draws}, {text} text"] = {"ours": ours, "numpy": peer}
            ratio = peer and peer / ours
            judged = held(ratio, TARGET) if draws == SIZES[-1] else [figure(ratio, "x"), "", ""]
            rows.append([f"{draws:,}", text, figure(1e3 * ours), figure(peer and 1e3 * peer), *judged])
    header = ["draws", "text", "ours, ms", "NumPy, ms", "ratio", "target", "result"]
    fault = "" if is_right else "**An estimate is more than five standard errors from the truth.**"
    return Section([METHOD, table(header, rows), fault], figures, not is_right)
