"""`auto` on two spellings of one model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks import ours
from benchmarks.contest import long_run
from benchmarks.made_up import SEED, linear_rows, logistic_rows
from benchmarks.match_tables import fault_notes
from benchmarks.matches import run_ours
from benchmarks.plan import Plan, Section
from benchmarks.standings import Result
from benchmarks.tables import figure, held_under, table
from benchmarks.trials import Problem

TITLE = "Ways of spelling a model"
MOST_RATIO = 2

METHOD = """\
ESS per second on made-up data, over the variables that both spellings have. Both are checked against a long \
run of the second. The ratio is that of the faster to the slower."""

PRIORS = "alpha ~ Normal(0, 5)\nb[4] ~ Normal(0, 2)\n"
PRODUCT, TERMS = "alpha + X @ b", "alpha + b[0] * x0 + b[1] * x1 + b[2] * x2 + b[3] * x3"
LINEAR = PRIORS + "sigma ~ HalfNormal(2)\ny ~ Normal({}, sigma)\n"
LOGIT, SIGMOID = PRIORS + "y ~ Bernoulli(logit_p={})\n", PRIORS + "y ~ Bernoulli(sigmoid({}))\n"
HYPERPRIORS = "mu ~ Normal(0, 5)\ntau ~ HalfNormal(2)\n"
CENTRINGS = {
    "centred": HYPERPRIORS + "a[group] ~ Normal(mu, tau)\n",
    "non-centred": HYPERPRIORS + "raw[group] ~ Normal(0, 1)\na = mu + tau * raw\n",
}


@dataclass(frozen=True)
class Pair:
    name: str
    spellings: dict[str, str]
    data: dict[str, Any]
    shared: tuple[str, ...]


def run(plan: Plan) -> Section:
    plan.require_ours()
    figures: dict[str, Result] = {}
    rows = []
    for pair in _pairs():
        results = _measure(plan, pair)
        figures |= {f"{pair.name}, {spelling}": result for spelling, result in results.items()}
        slower, faster = sorted(result.rate for result in results.values())
        cells = [cell for spelling, result in results.items() for cell in (spelling, figure(result.rate))]
        rows.append([pair.name, *cells, *held_under(faster / slower if slower else None, MOST_RATIO)])
    header = ["model", "one spelling", "ESS/s", "another", "ESS/s", "ratio", "target", "result"]
    faults = fault_notes(figures)
    return Section([METHOD, table(header, rows), faults], figures, bool(faults))


def _measure(plan: Plan, pair: Pair) -> dict[str, Result]:
    problems = {
        spelling: Problem.of(pair.name, text, pair.data, pair.shared)
        for spelling, text in pair.spellings.items()
    }
    *_, second = problems.values()
    reference = long_run(second, ours.variant(second, "auto"), 4)
    return {
        spelling: run_ours(plan, replace(problem, reference=reference), "auto")
        for spelling, problem in problems.items()
    }


def _pairs() -> Iterator[Pair]:
    random = np.random.default_rng(SEED)
    linear, logistic = (make(random, 2000, 4) for make in (linear_rows, logistic_rows))
    for data in (linear, logistic):
        data.update({f"x{k}": column for k, column in enumerate(data["X"].T.copy())})
    shared = ("alpha", "b")
    for name, text, data in (("linear regression", LINEAR, linear), ("logistic regression", LOGIT, logistic)):
        spellings = {"a sum of terms": text.format(TERMS), "`X @ b`": text.format(PRODUCT)}
        yield Pair(name, spellings, data, (*shared, "sigma") if data is linear else shared)
    links = {"`sigmoid`": SIGMOID.format(PRODUCT), "`logit_p`": LOGIT.format(PRODUCT)}
    yield Pair("logistic link", links, logistic, shared)
    for groups, size in ((10, 2), (50, 40)):
        group = np.repeat(np.arange(groups), size)
        effects = random.normal(0.5, 0.5, groups)[group]
        outcomes = {
            "Normal": ("y ~ Normal(a[group], 1)\n", random.normal(effects)),
            "Poisson": ("y ~ Poisson(exp(a[group]))\n", random.poisson(np.exp(effects))),
        }
        for family, (likelihood, y) in outcomes.items():
            spellings = {spelling: text + likelihood for spelling, text in CENTRINGS.items()}
            name = f"{groups} groups of {size} {family} rows"
            yield Pair(name, spellings, {"group": group, "y": y}, ("mu", "tau", "a"))
