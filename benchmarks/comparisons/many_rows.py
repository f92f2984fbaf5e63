"""The time of a linear regression and the peak memory of a logistic one, at a million rows."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import held_out
from benchmarks.made_up import SEED, linear_rows, logistic_rows
from benchmarks.match_tables import fault_notes
from benchmarks.matches import run_ours
from benchmarks.plan import Plan, Section
from benchmarks.processes import measure, workbench_command
from benchmarks.tables import figure, held_under, table, verdict
from benchmarks.trials import CHAINS, Problem

TITLE = "A million rows"
ROWS = (10**3, 10**6)
COLUMNS = 10
MOST_GROWTH = 1.5
DATA_COPIES, SPARE_BYTES = 4, 400e6
STEPS = 20

LINEAR = """\
alpha ~ Normal(0, 10)
beta[K] ~ Normal(0, 10)
sigma ~ HalfNormal(10)
y ~ Normal(alpha + X @ beta, sigma)
"""

TIME = f"""\
The sampling call of `auto` on a Normal linear regression with {COLUMNS} predictors, once the model is \
loaded. The coefficients are checked against least squares."""

MEMORY = f"""\
Peak resident memory of `workbench run --no-report` on a logistic regression with {ROWS[-1]:,} rows and \
{COLUMNS} predictors, read from a file. It makes {STEPS} warm-up steps and {STEPS} draws in each of {CHAINS} \
chains, which all run at once. The target is {DATA_COPIES} times the data and {SPARE_BYTES / 1e6:.0f} MB."""


def run(plan: Plan) -> Section:
    plan.require_ours()
    results = {f"{rows:,} rows": run_ours(plan, _linear(rows), "auto") for rows in ROWS}
    few, many = results.values()
    faults = fault_notes(results)
    times = [figure(1000 * value) for value in (many.load_seconds, few.seconds, many.seconds)]
    time_table = table(
        ["loading a million, ms", *(f"{name}, ms" for name in results), "ratio", "target", "result"],
        [[*times, *held_under(None if faults else many.seconds / few.seconds, MOST_GROWTH)]],
    )
    size, peak = _logistic_bytes()
    most = DATA_COPIES * size + SPARE_BYTES
    row = [figure(size / 1e6), figure(peak / 1e6), f"under {most / 1e6:.0f}", verdict(peak < most)]
    parts = [TIME, time_table, faults, MEMORY, table(["data, MB", "peak, MB", "target", "result"], [row])]
    figures = {"linear": results, "logistic": {"data_bytes": size, "peak_bytes": peak}}
    return Section(parts, figures, bool(faults))


def _linear(rows: int) -> Problem:
    """The priors are so wide that the coefficients have the moments that flat ones would give."""
    data = linear_rows(np.random.default_rng(SEED), rows, COLUMNS)
    design = np.column_stack([np.ones(rows), data["X"]])
    estimate, (squares,), *_ = np.linalg.lstsq(design, data["y"])
    covariance = squares / (rows - len(estimate) - 3) * np.linalg.inv(design.T @ design)
    problem = Problem.of(f"{rows:,} rows", LINEAR, data, ("alpha", "beta", "sigma"))
    return replace(problem, reference=held_out.coefficient_moments(estimate, covariance))


def _logistic_bytes() -> tuple[int, float]:
    """The size of the data, and the peak."""
    data = logistic_rows(np.random.default_rng(SEED), ROWS[-1], COLUMNS)
    config = {"model": held_out.models()[held_out.LONG], "data": "rows.npz", "samplers": ["auto"]}
    settings = {"chains": CHAINS, "warmup": STEPS, "draws": STEPS, "seed": 1}
    command = workbench_command("run", "config.yaml", "--no-report", "--cores", str(CHAINS))
    with TemporaryDirectory() as directory:
        np.savez(Path(directory, "rows.npz"), **data)
        Path(directory, "config.yaml").write_text(json.dumps(config | settings))
        return data["X"].nbytes + data["y"].nbytes, measure(command, directory).mebibytes * 2**20
