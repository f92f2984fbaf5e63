"""Two workers against one, on this machine's cores and on a Dask cluster."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.plan import Plan, Section
from benchmarks.processes import in_new_process
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed

TITLE = "Two workers"
TARGET, REPEATS = 1.7, 3
REPLICATIONS, COMBINATIONS, DRAWS, THIN = 1500, 100, 1000, 20

METHOD = f"""\
A calibration of a regression with {REPLICATIONS} replications, a sweep of it over {COMBINATIONS} seeds, and \
four NUTS chains of a logistic regression, {DRAWS:,} draws thinned by {THIN}. The time is that of the whole \
`wb.run`, with no report, once imports are warm: the least of {REPEATS}. Dask has a scheduler and workers of \
one thread on loopback. Everything, with the scheduler and the coordinator, shares two cores."""

type Seconds = dict[str, float]


def run(plan: Plan) -> Section:
    plan.require_ours(cores=2)
    figures = in_new_process(partial(_measure_all, machine.CORES[-2:]))
    rows = [
        [name, place, figure(one[name]), figure(two[name]), *held(one[name] / two[name], TARGET)]
        for place, (one, two) in figures.items()
        for name in one
    ]
    header = ["tasks", "where", "one worker, seconds", "two workers, seconds", "ratio", "target", "result"]
    return Section([METHOD, table(header, rows)], figures)


def _configs(share: float) -> dict[str, dict[str, Any]]:
    """With this share of the work."""
    generator = np.random.default_rng(1)
    x, rows = generator.normal(size=50), generator.normal(size=(1000, 10))
    regression = {
        "model": "a ~ Normal(0, 1); b ~ Normal(0, 1); s ~ HalfNormal(1); y ~ Normal(a + b * x, s)",
        "data": {"x": x, "y": x + generator.normal(size=50)},
    }
    return {
        "calibration": regression
        | {"kind": "calibration", "replications": int(REPLICATIONS * share), "seed": 1},
        "sweep": regression | {"draws": DRAWS, "sweep": {"seed": list(range(int(COMBINATIONS * share)))}},
        "chains": {
            "model": "b[10] ~ Normal(0, 1); y ~ Bernoulli(sigmoid(X @ b))",
            "data": {"X": rows, "y": (rows[:, 0] > generator.logistic(size=1000)).astype(int)},
            "samplers": ["nuts"],
            "draws": int(DRAWS * share),
            "thin": THIN,
            "seed": 1,
        },
    }


def _measure_all(cores: list[int]) -> dict[str, list[Seconds]]:
    import workbench as wb
    from benchmarks.loopback import Loopback

    machine.use_cores(cores)
    warnings.simplefilter("ignore", wb.SuspectRunWarning)
    with TemporaryDirectory() as folder:

        def run_with(**where: Any) -> Callable[[Any], Any]:
            return lambda config: wb.run(config, mkdtemp(dir=folder), report=False, quiet=True, **where)

        figures = {"local": [_measure(run_with(cores=count)) for count in (1, 2)], "Dask": []}
        with Loopback(Path(folder)) as cluster:
            for _ in range(2):
                cluster.add_worker()
                cluster.settle()
                figures["Dask"].append(_measure(run_with(scheduler=cluster.address)))
    return figures


def _measure(run_one: Callable[[Any], Any]) -> Seconds:
    for config in _configs(0.04).values():
        run_one(config)
    rounds = [
        {name: timed(partial(run_one, config))[1] for name, config in _configs(1).items()}
        for _ in range(REPEATS)
    ]
    return {name: min(each[name] for each in rounds) for name in rounds[0]}
