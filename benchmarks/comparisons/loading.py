"""The time to load a model, against the time that nutpie takes to compile it."""

from functools import partial
from statistics import median

from benchmarks import ours
from benchmarks.plan import Plan, Section
from benchmarks.problems import planned_problems
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, table, verdict
from benchmarks.timing import timed
from benchmarks.trials import DIRECT, Problem

TITLE = "Loading a model"
TARGET = 0.1

METHOD = """\
Ours is `wb.Model` and all that is prepared before the first draw. nutpie's is building and compiling the \
direct form. Imports are left out of both. The target is held against nutpie at its fastest: warm, when the \
same process has compiled the same model before."""


def run(plan: Plan) -> Section:
    figures, rows = {}, []
    for problem in planned_problems(plan):
        peer = peer_figures(plan, f"loading-{problem.name}", partial(_measure_nutpie, plan, problem))
        seconds = _measure_ours(plan, problem) if plan.ours else None
        share = None if seconds is None else seconds / peer["warm"]
        figures[problem.name] = {"ours": seconds, "nutpie": peer}
        times = [figure(value and 1000 * value) for value in (seconds, peer["warm"])]
        met = None if share is None else share < TARGET
        rows.append(
            [problem.name, *times, figure(share and 100 * share, "%"), f"under {TARGET:.0%}", verdict(met)]
        )
    header = ["posterior", "ours, ms", "nutpie warm, ms", "ours / warm", "target", "result"]
    return Section([METHOD, table(header, rows)], figures)


def _measure_ours(plan: Plan, problem: Problem) -> float:
    ours.load_seconds(problem, "nuts")
    return median(ours.load_seconds(problem, "nuts") for _ in range(plan.seeds))


def _measure_nutpie(plan: Plan, problem: Problem) -> dict[str, float]:
    _compile_seconds(problem)
    return {"warm": median(_compile_seconds(problem) for _ in range(plan.few_seeds))}


def _compile_seconds(problem: Problem) -> float:
    from benchmarks.peers.nuts.nutpie import compile_form

    return timed(lambda: compile_form(problem, DIRECT))[1]
