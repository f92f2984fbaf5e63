"""What checkpoints add to the time of a run."""

import tempfile
from contextlib import nullcontext
from pathlib import Path
from time import perf_counter
from typing import Any

import workbench as wb
from benchmarks import held_out, machine
from benchmarks.plan import Plan, Section
from benchmarks.processes import in_new_process
from benchmarks.tables import figure, table, verdict
from workbench.experiments.posterior.checkpoint import Checkpoint
from workbench.results.storage import save_run
from workbench.results.summary import summarise
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.pace import Pace
from workbench.sampling.job import prepare

TITLE = "The cost of checkpoints"
MOST_SHARE = 0.03
SECONDS = 0.25
REPEATS = 3
CASES = [
    ("dose_response", "metropolis", {"draws": 20_000, "thin": 20}),
    ("probit", "nuts", {"draws": 4000}),
    ("thousand_groups", "auto", {"draws": 2000}),
]

METHOD = f"""\
Four chains on one core, with a checkpoint every {SECONDS} s in place of the default 5 s, against the same \
sampling with none. Each time is the least of {REPEATS}, and lasts until the last checkpoint is on the disk. \
The whole run also diagnoses and stores the draws."""


def run(plan: Plan) -> Section:
    plan.require_ours()
    figures = in_new_process(_measure_all)
    rows = []
    for name, (plain, kept, rest) in figures.items():
        of_sampling, of_run = (kept - plain) / plain, (kept - plain) / (plain + rest)
        shares = [f"{of_sampling:+.1%}", f"{of_run:+.1%}", f"under {MOST_SHARE:.0%}"]
        rows.append([name, figure(plain), figure(kept), *shares, verdict(of_run < MOST_SHARE)])
    header = ["model", "seconds without", "with", "of sampling", "of the whole run", "target", "result"]
    return Section([METHOD, table(header, rows)], figures)


def _measure_all() -> dict[str, tuple[float, float, float]]:
    machine.use_one_core()
    return {f"{name}, {sampler}": _measure(name, sampler, settings) for name, sampler, settings in CASES}


def _measure(name: str, sampler: str, settings: dict[str, Any]) -> tuple[float, float, float]:
    """The seconds of sampling without checkpoints and with them, and those of what follows."""
    problem = held_out.load(name)
    model = wb.Model(problem.model, problem.data)
    times: dict[bool, list[float]] = {False: [], True: []}
    for is_kept in (False, True) * REPEATS:
        job = prepare(model, Sampler.parse(sampler), Settings.parse(settings | {"seed": 1}))
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = Checkpoint(Path(folder), sampler, job.save, SECONDS) if is_kept else None
            started = perf_counter()
            with checkpoint.kept() if checkpoint else nullcontext():
                tree = job.run(Pace(keeper=checkpoint))
            times[is_kept].append(perf_counter() - started)
    summarise(tree.isel(draw=slice(10)))  # for its imports
    with tempfile.TemporaryDirectory() as folder:
        started = perf_counter()
        save_run(Path(folder), summarise(tree))
        return min(times[False]), min(times[True]), perf_counter() - started
