"""The peak memory of a whole process that samples the coin, against a PyMC script."""

from benchmarks.plan import Plan, Section
from benchmarks.problems import COIN
from benchmarks.processes import coin_script_usage, typical_usage, workbench_command
from benchmarks.tables import figure, table, verdict
from benchmarks.trials import CHAINS

TITLE = "Peak memory on the coin"
ORDER = 4

METHOD = """\
Peak resident memory of the whole process, with warm caches. Both draw 4 chains of 1,000, print a summary \
and save the draws. The script runs PyMC's NUTS and draws no figure; the workbench runs `exact`, \
`metropolis`, `hmc` and `nuts`."""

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


def run(plan: Plan) -> Section:
    peer = coin_script_usage(plan)
    figures = {"PyMC script": peer}
    rows = [["PyMC script", figure(peer.seconds), figure(peer.mebibytes), "", "", ""]]
    for name, options in COMMANDS.items() if plan.ours else ():
        command = workbench_command("run", "config.yaml", *options)
        usage = figures[name] = typical_usage(plan, command, CONFIG)
        share = usage.mebibytes / peer.mebibytes
        measured = [figure(usage.seconds), figure(usage.mebibytes), figure(100 * share, "%")]
        rows.append([f"`{name}`", *measured, "under 100%", verdict(share < 1)])
    header = ["process", "seconds", "peak, MiB", "of the script's peak", "target", "result"]
    return Section(f"{METHOD}\n\n{table(header, rows)}", figures)
