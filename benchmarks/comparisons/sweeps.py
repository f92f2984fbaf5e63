"""Whether a long sweep's coordinator grows, and whether its combinations slow down."""

import json
import subprocess
import time
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks import machine
from benchmarks.plan import Plan, Section
from benchmarks.problems import COIN
from benchmarks.processes import FINISHED, workbench_command
from benchmarks.tables import figure, table, verdict
from workbench.stored import JOURNAL

TITLE = "A sweep of 10,000 combinations"
SIDE = 100
PARTS = 10
MOST_GROWTH = 0.05
MOST_SLOWING = 0.2

METHOD = f"""\
`workbench run --no-report` on all cores, over {SIDE} numbers of flips and {SIDE} seeds of the coin. Each \
combination has two chains of 250 exact draws, so the time is that of the sweep itself and of each folder. \
The memory is the coordinator's resident set, read from outside. The first tenth counts from the first \
combination to end."""


class Reading(NamedTuple):
    seconds: float
    cpu_seconds: float
    ended: int
    mebibytes: float


def run(plan: Plan) -> Section:
    plan.require_ours()
    with TemporaryDirectory() as directory:
        readings = watch(Path(directory), SIDE)
    marks = [
        next(each for each in readings if each.ended >= max(SIDE**2 * n / PARTS, 1)) for n in range(PARTS + 1)
    ]
    spans = list(pairwise(marks))
    times = [1000 * (last.seconds - first.seconds) / (last.ended - first.ended) for first, last in spans]
    cpu = [
        1000 * (last.cpu_seconds - first.cpu_seconds) / (last.ended - first.ended) for first, last in spans
    ]
    sizes = [last.mebibytes for _, last in spans]
    peak = max(each.mebibytes for each in readings)
    growth, slowing = peak / sizes[0] - 1, sum(times[-3:]) / sum(times[:3]) - 1
    tenths = [
        [f"{SIDE**2 * (n + 1) // PARTS:,}", figure(times[n]), figure(cpu[n]), f"{sizes[n]:.1f}"]
        for n in range(PARTS)
    ]
    targets = [
        ("peak memory, to the end, over that after the first tenth", growth, MOST_GROWTH),
        ("time for each in the last three tenths, over that in the first three", slowing, MOST_SLOWING),
    ]
    rows = [
        [name, f"{found:+.1%}", f"under {most:.0%}", verdict(found < most)] for name, found, most in targets
    ]
    markdown = [
        METHOD,
        table(["combinations", "ms for each", "ms of CPU, in all processes", "coordinator, MiB"], tenths),
        table(["measure", "change", "target", "result"], rows),
    ]
    return Section(markdown, {"milliseconds": times, "cpu": cpu, "mebibytes": sizes, "peak": peak})


def watch(directory: Path, side: int) -> list[Reading]:
    """Ten times a second. The journal gains a line as each combination ends."""
    sweep = {"data.n": {"from": 100, "to": 99 + side}, "seed": {"from": 1, "to": side}}
    config = {"model": COIN.model, "data": COIN.data, "samplers": ["exact"], "chains": 2, "draws": 250}
    (directory / "config.yaml").write_text(json.dumps(config | {"sweep": sweep}))
    command = workbench_command("run", "config.yaml", "--out", "out", "--no-report")
    journal, readings, ended, read = directory / "out" / JOURNAL, [], 0, 0
    used: dict[int, float] = {}
    unpin = partial(machine.use_cores, machine.CORES)
    with psutil.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, preexec_fn=unpin) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # a process may end between two readings
                resident = process.memory_info().rss / 2**20
                used |= {each.pid: sum(each.cpu_times()[:2]) for each in (process, *process.children())}
            if journal.exists():
                with journal.open("rb") as file:
                    file.seek(read)
                    ended, read = ended + file.read().count(b"\n"), file.tell()
            readings.append(Reading(time.perf_counter(), sum(used.values()), ended, resident))
            time.sleep(0.1)
    if process.returncode not in FINISHED:
        raise RuntimeError(f"The sweep ended with exit status {process.returncode}.")
    return readings
