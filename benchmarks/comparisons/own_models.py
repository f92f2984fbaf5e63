"""`auto` against nutpie, both on the same PyMC model of each posterior of the suite."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks import ours
from benchmarks.contest import run_field, run_seeds
from benchmarks.match_tables import detail_table, notes, summary_rows
from benchmarks.matches import Match
from benchmarks.peers import pymc_models
from benchmarks.plan import Plan, Section
from benchmarks.problems import planned_problems
from benchmarks.saved import peer_figures
from benchmarks.shortlist import HOPEFUL, Shortlist, read_survey
from benchmarks.standings import Field, Result
from benchmarks.tables import figure, table
from benchmarks.trials import PLAIN, Problem, Variant, variant_name

TITLE = "`auto` on PyMC models"
MEAN_TARGET = 1

METHOD = f"""\
Both samplers get the same PyMC model, compiled by Numba: the plain form on which nutpie did best in the \
survey. nutpie runs at its better metric, of those that made {HOPEFUL:.0%} of its best there, and `auto` \
with its defaults. Each makes 4 chains of 1,000 draws with its own warm-up, on one core. Compiling is timed \
apart, with whatever caches are warm. Figures are medians over at most three seeds."""


def run(plan: Plan) -> Section:
    plan = replace(plan, seeds=plan.few_seeds)
    matches = {problem.name: _play(plan, problem) for problem in planned_problems(plan, None)}
    rows = []
    for name, match in matches.items():
        best = match.field.best()
        peer = [best.name, figure(best.rate), figure(best.load_seconds)] if best else ["-"] * 3
        own = [figure(match.ours.rate), figure(match.ours.load_seconds)] if match.ours else ["-"] * 2
        rows.append([name, *own, *peer, figure(match.ratio(), "x")])
    compiling = "seconds to compile"
    parts = [
        METHOD,
        table(["posterior", "our ESS/s", compiling, "peer", "ESS/s", compiling, "ratio"], rows),
        table(["ratio", "measured", "target", "result"], summary_rows(matches, MEAN_TARGET, None)),
        detail_table(matches, "gradient"),
        notes(matches),
    ]
    return Section(parts, matches, any(match.wrong for match in matches.values()))


def _play(plan: Plan, problem: Problem) -> Match:
    from benchmarks.peers.nuts import nutpie

    surveyed, forms = read_survey().get(problem.name, {}), pymc_models.forms(problem)
    shares = {
        (form, metric): surveyed.get(variant_name("nutpie", form, metric), 0.0)
        for form in forms
        for metric in nutpie.METRICS
    }
    form, metric = max((each for each in shares if each[0] in PLAIN), key=shares.__getitem__)
    hopeless = [each for each in shares if each[0] != form or shares[each] < HOPEFUL * shares[form, metric]]
    shortlist = Shortlist({variant_name("nutpie", *each): shares[each] for each in hopeless})

    def variants() -> Iterator[Variant]:
        """Low rank first: where the survey cannot tell, it is the likelier to set the time to beat."""
        yield from reversed(list(nutpie.variants(problem, shortlist)))

    field = Field.from_json(
        peer_figures(
            plan, f"own_models-{problem.name}", lambda: run_field(problem, variants(), plan.seeds, plan.cap)
        )
    )
    if not plan.ours:
        return Match(None, field)
    variant = ours.on_pymc(problem, form, pymc_models.build(problem, form))
    return Match(run_seeds(problem, variant, field.reference, plan.seeds, Result.of(variant)), field)
