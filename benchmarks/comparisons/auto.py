"""`auto` on all of the suite, against each peer at its best form and metric."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import median

from benchmarks import ours
from benchmarks.comparisons import nuts
from benchmarks.contest import MOST_ESS, NEAR, NEAR_IF_SLOW, SLOW
from benchmarks.match_tables import detail_table, factor_table, notes, ratio_table, summary_table
from benchmarks.matches import Match, challenge, play
from benchmarks.plan import Plan, Section
from benchmarks.plots import PEERS, plot_rates
from benchmarks.problems import planned_problems
from benchmarks.processes import in_new_process
from benchmarks.shortlist import HOPEFUL
from benchmarks.standings import Field
from benchmarks.tables import figure, table
from benchmarks.trials import PLAIN, Problem

TITLE = "`auto` on the suite"
MEAN_TARGET = 10
LEAST_TARGET = 3

SCREENING = f"""\
A peer's variant is left out if it was under {HOPEFUL:.0%} of the best in the survey that survey.yaml \
records. The rest are screened on one seed, and stopped once even {MOST_ESS} effective draws for each draw \
could not win; such a peer has no mark in the plot. Those that reach {NEAR:.0%} of the best median \
({NEAR_IF_SLOW:.0%} if a run takes over {SLOW} s), or fail their check, go on until \
most of their seeds have fallen below it."""

TEXT_TO_DRAWS = """\
Seconds from the model's text to 4 chains of 1,000 draws, without imports. A peer's are for its quickest \
plain variant that was run, however few effective draws that gives. PyTensor caches what it compiles, so \
nutpie's and PyMC's are longer on a machine's first run."""


def run(plan: Plan) -> Section:
    problems = planned_problems(plan, None)
    matches = {problem.name: play(plan, problem, "auto") for problem in problems}
    waits = {problem.name: _wait(plan, problem) for problem in problems}
    avx2_parts, avx2 = _avx2(plan, problems, matches)
    plot_rates(matches, plan.out / "auto.png")
    parts = [
        nuts.METHOD,
        SCREENING,
        ratio_table(matches),
        summary_table(matches, MEAN_TARGET, LEAST_TARGET),
        f"![ESS per second]({plan.out / 'auto.png'})",
        nuts.COUNTS,
        factor_table(matches),
        TEXT_TO_DRAWS,
        _wait_table(matches, waits),
        *avx2_parts,
        detail_table(matches, "gradient"),
        notes(matches),
    ]
    figures = {"matches": matches, "text_to_draws": waits, "avx2": {name: m.ours for name, m in avx2.items()}}
    wrong = any(match.wrong for match in (*matches.values(), *avx2.values()))
    return Section(parts, figures, wrong)


def _wait(plan: Plan, problem: Problem) -> float | None:
    seeds = range(1, plan.few_seeds + 1)
    return median(ours.text_to_draws_seconds(problem, "auto", seed) for seed in seeds) if plan.ours else None


def _peer_wait(field: Field, peer: str) -> str:
    waits = []
    for result in field.results:
        if result.sampler == peer and result.form in PLAIN:
            screening = result.screening.seconds if result.screening else result.stopped_after or 0
            seconds = result.load_seconds + (result.seconds if result.trials else screening)
            waits.append((seconds, "" if result.screening else "over "))
    seconds, bound = min(waits, default=(0, None))
    return "-" if bound is None else bound + figure(seconds)


def _wait_table(matches: Mapping[str, Match], waits: Mapping[str, float | None]) -> str:
    rows = [
        [name, figure(waits[name]), *(_peer_wait(match.field, peer) for peer in PEERS)]
        for name, match in matches.items()
    ]
    return table(["posterior", "workbench", *PEERS], rows)


def _avx2(
    plan: Plan, problems: Sequence[Problem], matches: Mapping[str, Match]
) -> tuple[list[str], dict[str, Match]]:
    from cython_kernels.dispatch import LEVEL, LEVELS

    if LEVEL == "avx2":
        return ["These figures are those of the AVX2 build."], {}
    if "avx2" not in LEVELS or not plan.ours:
        return ["The AVX2 build was not measured."], {}
    fields = [matches[problem.name].field for problem in problems]
    found = in_new_process(partial(_challenge_all, plan, problems, fields), WORKBENCH_CPU="avx2")
    parts = [
        "Our AVX2 build, against the same figures of the peers, which are not held to AVX2:",
        ratio_table(found),
        summary_table(found, MEAN_TARGET, LEAST_TARGET),
        notes({name: match for name, match in found.items() if match.wrong}),
    ]
    return parts, found


def _challenge_all(plan: Plan, problems: Sequence[Problem], fields: Sequence[Field]) -> dict[str, Match]:
    pairs = zip(problems, fields, strict=True)
    return {problem.name: challenge(plan, problem, "auto", field) for problem, field in pairs}
