"""`auto` on two cores, against one."""

from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks import held_out, machine, ours
from benchmarks.plan import Plan, Section
from benchmarks.processes import in_new_process
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed
from benchmarks.trials import Request, rehearse

TITLE = "Two cores"
TARGET = 1.7
MODELS = ("probit", "thousand_groups")
LEAST_SECONDS = 1

METHOD = f"""\
Four chains of two held-out models, with the draws doubled from 1,000 until one core takes over \
{LEAST_SECONDS} s. The time is that of the whole sampling call. Two cores must give the same draws as one."""


def run(plan: Plan) -> Section:
    plan.require_ours(cores=2)
    figures = in_new_process(partial(_measure_all, plan, machine.CORES[-2:]))
    rows = [
        [name, f"{draws:,}", figure(one), figure(two), *held(one / two if same else None, TARGET)]
        for name, (draws, one, two, same) in figures.items()
    ]
    header = ["model", "draws", "one core, seconds", "two cores, seconds", "ratio", "target", "result"]
    faults = [f"- {name}: **the draws differ**." for name, (*_, same) in figures.items() if not same]
    return Section([METHOD, table(header, rows), *faults], figures, bool(faults))


def _measure_all(plan: Plan, cores: list[int]) -> dict[str, tuple[int, float, float, bool]]:
    machine.use_cores(cores)
    return {name: _measure(plan, name) for name in MODELS}


def _measure(plan: Plan, name: str) -> tuple[int, float, float, bool]:
    """The draws of a chain, the seconds on one core and on two, and whether the results were the same."""
    problem = held_out.load(name)
    one, two = (ours.variant(problem, "auto", cores) for cores in (1, 2))
    rehearse(one)
    rehearse(two)
    request = Request(1, problem.draws)
    while timed(partial(one.sample, request))[1] <= LEAST_SECONDS:
        request = replace(request, draws=2 * request.draws)
    times, same = [], True
    for seed in range(1, plan.few_seeds + 1):
        (first, alone), (second, shared) = (
            timed(partial(variant.sample, replace(request, seed=seed))) for variant in (one, two)
        )
        times.append((alone, shared))
        same = same and first["posterior"].equals(second["posterior"])
    alone, shared = map(median, zip(*times, strict=True))
    return request.draws, alone, shared, same
