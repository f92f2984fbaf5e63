"""`auto` on models outside the suite, against each peer at its best form and metric."""

from benchmarks import held_out
from benchmarks.comparisons.auto import LEAST_TARGET, MEAN_TARGET
from benchmarks.matches import (
    challenge,
    detail_table,
    mean_and_least,
    notes,
    nuts_field,
    target_table,
)
from benchmarks.plan import Plan, Section
from benchmarks.tables import held, table

TITLE = "`auto` on held-out models"
ORDER = -1

METHOD = f"""\
The models of held_out.yaml, on made-up data, measured as the suite is. All of the peers' forms are plain. \
On `{held_out.LONG}` every sampler, ours too, makes only one chain of {held_out.LONG_STEPS} warm-up steps \
and {held_out.LONG_STEPS} draws, on one seed, and is checked against the Laplace approximation. So few draws \
give an ESS, and so that ratio, only roughly."""


def run(plan: Plan) -> Section:
    names = list(held_out.models())
    matches = {}
    for name in [name for name in names if name in plan.posteriors] or names:
        problem = held_out.load(name)
        matches[name] = challenge(plan, problem, "auto", nuts_field(plan, problem, every_peer=False))
    ratios = [match.ratio() for match in matches.values()]
    (mean, least), count = mean_and_least(ratios), len(ratios) - ratios.count(None)
    rows = [
        [f"geometric mean of {count}", *held(mean, MEAN_TARGET)],
        [f"least of {count}", *held(least, LEAST_TARGET)],
    ]
    parts = [
        METHOD,
        target_table(matches, LEAST_TARGET),
        table(["ratio", "measured", "target", "result"], rows),
        detail_table(matches, "gradient"),
        notes(matches),
    ]
    return Section("\n\n".join(parts), matches, any(match.wrong for match in matches.values()))
