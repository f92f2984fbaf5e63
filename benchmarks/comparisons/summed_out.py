"""`nuts` on the suite's posteriors with discrete latents, against each peer at its best form and metric."""

from benchmarks.match_tables import detail_table, notes, target_table
from benchmarks.matches import play
from benchmarks.plan import Plan, Section
from benchmarks.problems import planned_problems

TITLE = "NUTS with discrete latents summed out"
TARGET = 8

METHOD = """\
Measured as the suite is. The workbench is given the model with its discrete latent, and the peers' programs \
sum it out by hand, in Stan or PyTensor. No sampler stores draws of the states, but our time includes \
finding their probabilities and the most probable ones."""


def run(plan: Plan) -> Section:
    problems = planned_problems(plan, "summed_out")
    matches = {problem.name: play(plan, problem, "nuts") for problem in problems}
    parts = [METHOD, target_table(matches, TARGET), detail_table(matches, "gradient"), notes(matches)]
    return Section(parts, matches, any(match.wrong for match in matches.values()))
