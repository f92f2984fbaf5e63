"""The time and the peak memory of a whole process that samples the coin, against a PyMC script."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.plan import Plan, Section
from benchmarks.problems import COIN, PROGRAMS
from benchmarks.processes import Usage, measure, workbench_command
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held_under, table, verdict
from benchmarks.trials import CHAINS

TITLE = "A whole process on the coin"
MOST_SHARE = 0.5
ARGUMENTS = ("run", "coin", "--no-report", "--set", "samplers=[nuts]", "--set", "draws=1000")
SAMPLERS = ["exact", "metropolis", "hmc", "nuts"]
COMMANDS = {"workbench run --no-report": ["--no-report"], "workbench run": []}
CONFIG = {
    "model": COIN.model,
    "data": COIN.data,
    "samplers": SAMPLERS,
    "chains": CHAINS,
    "draws": 1000,
    "seed": 1,
}

TIME = f"""\
`workbench {" ".join(ARGUMENTS)}`, and a script that runs PyMC's NUTS. Both draw 4 chains of 1,000, print a \
summary and save the draws. Times are from start to exit, with warm caches."""

MEMORY = """\
Peak resident memory of the whole process. The script draws no figure, and the workbench here runs `exact`, \
`metropolis`, `hmc` and `nuts`."""


def run(plan: Plan) -> Section:
    script = [sys.executable, str(PROGRAMS / "coin_script.py")]
    peer = Usage(**peer_figures(plan, "memory-coin", lambda: _typical_usage(plan, script)))
    seconds = _typical_usage(plan, workbench_command(*ARGUMENTS)).seconds if plan.ours else None
    times = table(
        ["workbench, seconds", "PyMC script, seconds", "ratio", "target", "result"],
        [
            [
                figure(seconds),
                figure(peer.seconds),
                *held_under(seconds and seconds / peer.seconds, MOST_SHARE),
            ]
        ],
    )
    usages = {"PyMC script": peer}
    rows = [["PyMC script", figure(peer.seconds), figure(peer.mebibytes), "", "", ""]]
    for name, options in COMMANDS.items() if plan.ours else ():
        usage = usages[name] = _typical_usage(plan, workbench_command("run", "config.yaml", *options), CONFIG)
        share = usage.mebibytes / peer.mebibytes
        measured = [figure(usage.seconds), figure(usage.mebibytes), figure(100 * share, "%")]
        rows.append([f"`{name}`", *measured, "under 100%", verdict(share < 1)])
    peaks = table(["process", "seconds", "peak, MiB", "of the script's peak", "target", "result"], rows)
    return Section([TIME, times, MEMORY, peaks], {"seconds": seconds, "usages": usages})


def _typical_usage(plan: Plan, command: Sequence[str], config: Mapping[str, Any] | None = None) -> Usage:
    """With warm caches, in a new folder that holds any `config` as config.yaml."""
    with TemporaryDirectory() as directory:
        if config:
            Path(directory, "config.yaml").write_text(json.dumps(config))
        measure(command, directory)  # fills the caches
        runs = [measure(command, directory) for _ in range(plan.few_seeds)]
    return Usage(*map(median, zip(*map(astuple, runs), strict=True)))
