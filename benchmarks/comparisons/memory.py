"""The peak memory of a whole process that samples the coin, against a PyMC script."""

import json
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.plan import Plan, Section, Skipped
from benchmarks.problems import COIN, PROGRAMS
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, table, verdict
from benchmarks.trials import CHAINS, timed

TITLE = "Peak memory on the coin"
ORDER = 4

METHOD = """\
Peak resident memory of the whole process, with warm caches. Both draw 4 chains of 1,000, print a summary \
and save the draws. The script runs PyMC's NUTS and draws no figure; the workbench runs `exact`, \
`metropolis`, `hmc` and `nuts`."""

WORKBENCH = Path(sysconfig.get_path("scripts"), "workbench")
SAMPLERS = ["exact", "metropolis", "hmc", "nuts"]
COMMANDS = {"workbench run --no-report": ["--no-report"], "workbench run": []}
FINISHED = (0, 3)  # a run with suspect diagnostics has still done all of its work

# On Linux a child's peak starts at the size of its parent, so a small process stands between it and this one.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


@dataclass(frozen=True)
class Usage:
    mebibytes: float
    seconds: float


def run(plan: Plan) -> Section:
    if plan.ours and not WORKBENCH.exists():
        raise Skipped(f"{WORKBENCH} does not exist. Run `make install`.")
    script = [sys.executable, str(PROGRAMS / "coin_script.py")]
    peer = Usage(**peer_figures(plan, "memory-coin", lambda: _typical_usage(plan, script)))
    figures = {"PyMC script": peer}
    rows = [["PyMC script", figure(peer.seconds), figure(peer.mebibytes), "", "", ""]]
    for name, options in COMMANDS.items() if plan.ours else ():
        command = [str(WORKBENCH), "run", "coin.yaml", *options]
        usage = figures[name] = _typical_usage(plan, command)
        share = usage.mebibytes / peer.mebibytes
        measured = [figure(usage.seconds), figure(usage.mebibytes), figure(100 * share, "%")]
        rows.append([f"`{name}`", *measured, "under 100%", verdict(share < 1)])
    header = ["process", "seconds", "peak, MiB", "of the script's peak", "target", "result"]
    return Section(f"{METHOD}\n\n{table(header, rows)}", figures)


def measure(command: Sequence[str], directory: str | Path) -> Usage:
    launch = [sys.executable, "-c", LAUNCHER, *command]
    process, seconds = timed(lambda: subprocess.run(launch, cwd=directory, capture_output=True, text=True))
    if process.returncode not in FINISHED:
        raise RuntimeError(f"{' '.join(command)} failed:\n{process.stderr}")
    return Usage(int(process.stdout) / 2**20, seconds)


def _typical_usage(plan: Plan, command: Sequence[str]) -> Usage:
    config = {"model": COIN.model, "data": COIN.data, "samplers": SAMPLERS, "chains": CHAINS}
    with TemporaryDirectory() as directory:
        Path(directory, "coin.yaml").write_text(json.dumps(config | {"draws": 1000, "seed": 1}))
        measure(command, directory)  # fills the caches
        runs = [measure(command, directory) for _ in range(plan.few_seeds)]
    return Usage(median(usage.mebibytes for usage in runs), median(usage.seconds for usage in runs))
