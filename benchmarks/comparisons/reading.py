"""The time to read a million rows of CSV, against plain `pandas.read_csv`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.plan import Plan, Section
from benchmarks.tables import figure, held_under, table
from workbench.data.columns import Wanted
from workbench.data.hashing import hash_arrays
from workbench.data.load import load_data

TITLE = "Reading a million rows"
ROWS = 10**6
TARGET = 1.5
REPEATS = 5

METHOD = f"""\
The least of {REPEATS} readings of a CSV file, by the clock and in CPU time, since both readers use threads. \
Ours ends with the arrays that a model gets. Their hash, which a stored run needs too, is timed apart."""


def run(plan: Plan) -> Section:
    plan.require_ours()
    figures, rows = {}, []
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        for name, (columns, used) in _tables().items():
            pd.DataFrame(columns).to_csv(path, index=False)
            read = partial(load_data, path, Wanted(frozenset(used)))
            data = read()
            hashing = partial(hash_arrays, {each: data.columns[each].values for each in used})
            peer, ours, hashed = _least(partial(pd.read_csv, path)), _least(read), _least(hashing)
            figures[name] = {"pandas": peer, "ours": ours, "hash": hashed}
            times = [figure(1000 * each[0]) for each in (peer, ours, hashed)]
            ratios = [figure(ours[1] / peer[1], "x"), *held_under(ours[0] / peer[0], TARGET)]
            rows.append([name, *times, *ratios])
    header = ["columns", "pandas, ms", "ours, ms", "hash, ms", "in CPU time", "ratio", "target", "result"]
    return Section([METHOD, table(header, rows)], figures)


def _tables() -> dict[str, tuple[dict[str, Any], str]]:
    """The columns of each file, and the letters of those that are used."""
    generator = np.random.default_rng(1)
    x, y = generator.normal(size=(2, ROWS))
    y, counts = y.round(3), generator.integers(100, size=ROWS)
    groups = np.array([f"county {number}" for number in range(100)])[counts]
    days = (np.datetime64("2020-01-01") + generator.integers(1500, size=ROWS)).astype(str)
    times = (np.datetime64("2020-01-01T00:00:00") + 60 * np.arange(ROWS)).astype(str)
    return {
        "three of numbers": ({"x": x, "y": y, "k": counts}, "xyk"),
        "labels and numbers": ({"g": groups, "y": y}, "gy"),
        "days and numbers": ({"d": days, "y": y}, "dy"),
        "two used, three not": ({"g": groups, "y": y, "x": x, "d": days, "t": times}, "gy"),
        "a million distinct times, and numbers": ({"t": times, "y": y}, "ty"),
    }


def _least(call: Callable[[], Any]) -> tuple[float, float]:
    """Seconds by the clock, and of CPU time."""
    times = []
    for _ in range(REPEATS):
        clock, cpu = perf_counter(), process_time()
        call()
        times.append((perf_counter() - clock, process_time() - cpu))
    return min(clock for clock, _ in times), min(cpu for _, cpu in times)
