"""`nuts` on the suite, against each peer at its best form and metric."""

from benchmarks.match_tables import detail_table, notes, ratio_table, summary_table
from benchmarks.matches import play
from benchmarks.plan import Plan, Section
from benchmarks.problems import planned_problems

TITLE = "NUTS on the suite"
MEAN_TARGET = 2
LEAST_TARGET = 1

METHOD = """\
4 chains of 1,000 draws, each sampler with its own warm-up. The time is that of the whole sampling call, \
without loading or compiling the model. ESS is the least of bulk and tail over all parameters. \
Figures are medians over seeds, and a wrong answer counts as 0 ESS/s. A plain form samples the parameters \
of suite.yaml, centred or not; the others have other coordinates or use sufficient statistics. None \
integrates a parameter out."""

COUNTS = """\
Gradients include warm-up, and their time includes the sampler's own work. \
A peer's are counted on its screening seed. Divergences are summed over the seeds."""


def run(plan: Plan) -> Section:
    matches = {problem.name: play(plan, problem, "nuts") for problem in planned_problems(plan)}
    summary = summary_table(matches, MEAN_TARGET, LEAST_TARGET)
    parts = [METHOD, ratio_table(matches), summary, COUNTS, detail_table(matches, "gradient")]
    return Section([*parts, notes(matches)], matches, any(m.wrong for m in matches.values()))
