"""`auto` on models outside the suite, against each peer at its best form and metric."""

from benchmarks import held_out
from benchmarks.comparisons.auto import LEAST_TARGET, MEAN_TARGET
from benchmarks.match_tables import detail_table, notes, summary_rows, target_table
from benchmarks.matches import challenge, nuts_field
from benchmarks.plan import Plan, Section
from benchmarks.tables import table

TITLE = "`auto` on held-out models"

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
    parts = [
        METHOD,
        target_table(matches, LEAST_TARGET),
        table(["ratio", "measured", "target", "result"], summary_rows(matches, MEAN_TARGET, LEAST_TARGET)),
        detail_table(matches, "gradient"),
        notes(matches),
    ]
    return Section(parts, matches, any(match.wrong for match in matches.values()))
