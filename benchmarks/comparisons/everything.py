"""Every feature beside its peer, and at ten times the work: `benchmarks/everything/` has the parts."""

import sys
import traceback
import warnings

from benchmarks.everything.features import FEATURES
from benchmarks.everything.measuring import LEAST_MEBIBYTES, Duel, Growth, duels, growths
from benchmarks.everything.ranking import duel_table, growth_table, tally
from benchmarks.plan import Plan, Section
from workbench import InputError, SamplingError

TITLE = "Everything"

DUELS = """\
The models and made-up data are in `benchmarks/everything/cases.py`. With groups, the rows are those of \
each. From Python, our samplers and estimators start from the model's text, while nutpie's compiling is \
left out. What PyMC compiles in every call counts, with a warm cache. A short call is the least of \
several. A command is one whole process that reads a CSV file and stores its result, as is the peer's \
script; for draws, both also diagnose them. Scripts that begin alike share a process, and each is charged \
with that beginning and its own job: that spares the later ones some imports. Where an ESS is shown, the \
ratio is for each effective draw, by the least ESS among the first ten elements of each parameter. A time \
counts only if the two answers agree, within five standard errors where they are random."""

GROWTH = f"""\
From Python. Memory is a call's peak beyond what the process held before it, and counts as at least \
{LEAST_MEBIBYTES} MiB."""


def run(plan: Plan) -> Section:
    compared: list[Duel] = []
    grown: list[Growth] = []
    failures = []
    with warnings.catch_warnings(action="ignore"):
        for name in plan.features or FEATURES:
            print(name, file=sys.stderr, flush=True)
            try:
                if {"python", "command"} & set(plan.parts):
                    compared += duels(plan, name)
                if plan.ours and "growth" in plan.parts:
                    grown += growths(plan, name)
            except (RuntimeError, InputError, SamplingError):  # the others' figures are still worth having
                traceback.print_exc()
                failures.append(f"**`{name}` failed**: standard error has the cause.")
    plan.require_ours()
    parts = [
        f"{tally(compared, grown)} Times are {'processor time' if plan.busy else 'by the clock'}.",
        *failures,
    ]
    parts += [DUELS, duel_table(compared)] if compared else []
    parts += [GROWTH, growth_table(grown)] if grown else []
    wrong = bool(failures) or any(duel.fault for duel in compared)
    return Section(parts, {"duels": compared, "growths": grown}, wrong)
