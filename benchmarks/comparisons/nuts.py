"""`nuts` on the suite, against each peer at its best form and metric."""

from collections.abc import Mapping
from statistics import geometric_mean

from benchmarks.matches import Match, detail_table, notes, play, ratio_table
from benchmarks.plan import Plan, Section
from benchmarks.problems import planned_problems
from benchmarks.tables import held, table

TITLE = "NUTS on the suite"
ORDER = 1
MEAN_TARGET = 2
LEAST_TARGET = 1

METHOD = """\
4 chains of 1,000 draws, each sampler with its own warm-up. The time is that of the whole sampling call, \
without loading or compiling the model. ESS is the least of bulk and tail over all parameters. \
Figures are medians over seeds, and a wrong answer counts as 0 ESS/s. A direct form has the parameters of \
suite.yaml; the others are reparametrised or use sufficient statistics. None integrates a parameter out."""

COUNTS = """\
Gradients include warm-up, and their time includes the sampler's own work. \
A peer's are counted on its screening seed. Divergences are summed over the seeds."""


def run(plan: Plan) -> Section:
    matches = {problem.name: play(plan, problem, "nuts", peers="nuts") for problem in planned_problems(plan)}
    parts = [METHOD, ratio_table(matches), _targets(matches), COUNTS, detail_table(matches, "gradient")]
    return Section("\n\n".join([*parts, notes(matches)]), matches, any(m.wrong for m in matches.values()))


def _targets(matches: Mapping[str, Match]) -> str:
    rows = []
    for against, direct in (("the best direct form", True), ("the best of all forms", False)):
        found = (match.ratio(direct=direct) for match in matches.values())
        ratios = [ratio for ratio in found if ratio is not None]
        least = min(ratios, default=None)
        mean = geometric_mean(ratios) if least else least
        for name, value, target in (("geometric mean", mean, MEAN_TARGET), ("least", least, LEAST_TARGET)):
            rows.append([against, f"{name} of {len(ratios)}", *held(value, target)])
    return table(["against", "ratio", "measured", "target", "result"], rows)
