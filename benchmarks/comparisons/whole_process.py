"""The time of a whole process that samples the coin, against a PyMC script."""

from benchmarks.plan import Plan, Section
from benchmarks.processes import coin_script_usage, typical_usage, workbench_command
from benchmarks.tables import figure, held_under, table

TITLE = "A whole process on the coin"
ORDER = 11
MOST_SHARE = 0.5
ARGUMENTS = ("run", "coin", "--no-report", "--set", "samplers=[nuts]", "--set", "draws=1000")

METHOD = f"""\
`workbench {" ".join(ARGUMENTS)}`, and a script that runs PyMC's NUTS. Both draw 4 chains of 1,000, print a \
summary and save the draws. Times are from start to exit, with warm caches."""


def run(plan: Plan) -> Section:
    peer = coin_script_usage(plan).seconds
    seconds = typical_usage(plan, workbench_command(*ARGUMENTS)).seconds if plan.ours else None
    row = [figure(seconds), figure(peer), *held_under(seconds and seconds / peer, MOST_SHARE)]
    header = ["workbench, seconds", "PyMC script, seconds", "ratio", "target", "result"]
    return Section(f"{METHOD}\n\n{table(header, [row])}", {"workbench": seconds, "PyMC script": peer})
