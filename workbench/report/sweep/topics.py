"""Which measures and variables a sweep's report shows, and in what order."""

import re
from dataclasses import dataclass

import numpy as np
import pandas

from workbench.report.sweep.measures import (
    Measure,
    known_measures,
    measure_of,
)
from workbench.report.sweep.tabled import Grid, Tabled

MOST_VARIABLES = 6
MOST_GRIDS = 8
"""In one topic, unless the config names the variables."""
_OF_SAMPLERS = ("ess_per_evaluation", "ess_per_second", "least_ess", "acceptance")
_OF_MODELS = ("bic", "loo", "log_evidence")
_ASIDE = re.compile(r"^run\.|\.\d+$")
"""Repeats of a swept key, and the ends of intervals."""
_SHOWN_WITH_ESTIMATES = ("estimate", "truth")


@dataclass(frozen=True)
class Topic:
    """It `is_asked` if it bears on the sweep's question, and is not only background."""

    title: str
    grids: list[Grid]
    is_asked: bool
    note: str = ""


def topics_of(tabled: Tabled) -> list[Topic]:
    asked, background = (tabled.wishes.measures, []) if tabled.wishes.measures else _names(tabled)
    measures = [measure_of(name, tabled.kind) for name in dict.fromkeys([*asked, *background])]
    topics = []
    for title in dict.fromkeys(measure.topic for measure in measures):
        own = [measure for measure in measures if measure.topic == title and tabled.has(measure.name).any()]
        wanted, note = _with_variables(tabled, own)
        if grids := tabled.grids(wanted):
            topics.append(Topic(title, grids, any(measure.name in asked for measure in own), note))
    return topics


def unmet_wishes(tabled: Tabled) -> list[str]:
    names = [name for name in tabled.wishes.measures if not tabled.has(name).any()]
    stored = {*tabled.variables, *(name.partition("[")[0] for name in set(tabled.variables))}
    names += [name for name in tabled.wishes.variables if name not in stored]
    return [f"`plot` names `{name}`, of which no run has a value." for name in names]


def _names(tabled: Tabled) -> tuple[list[str], list[str]]:
    """The measures that answer the question, and those that are background."""
    if tabled.kind != "posterior":
        return _lab_names(tabled), []
    efficiency = [*_OF_SAMPLERS, *["divergences"] * bool((tabled.column("divergences") > 0).any())]
    is_tuned = [factor.is_of_sampling for factor in tabled.keys]
    is_contest = len(set(tabled.labels[tabled.has("least_ess")])) > 1
    if any(is_tuned) or (is_contest and not is_tuned):
        return efficiency, ["mean", *_OF_MODELS[1:]]
    scores = tabled.grids([(measure_of(name, tabled.kind), "") for name in _OF_MODELS])
    asked = [*(grid.measure.name for grid in scores if grid.rivals), "mean", "sd", "mle_gap", "error"]
    return asked + efficiency * is_contest, [*_OF_MODELS[1:], *efficiency]


def _lab_names(tabled: Tabled) -> list[str]:
    """If none of the usual figures changes, any others that do."""

    def varies(name: str) -> bool:
        runs = pandas.Series(tabled.column(name)).groupby([tabled.labels, tabled.variables])
        return bool((runs.min() < runs.max()).any())

    usual = [name for name in known_measures(tabled.kind) if tabled.has(name).any()]
    skipped = {*usual, *tabled.swept, *_SHOWN_WITH_ESTIMATES, "label", "variable", "folder", "seconds"}
    others = [name for name in map(str, tabled.table) if name not in skipped and not _ASIDE.search(name)]
    return usual + [name for name in others if varies(name)][: 4 if usual else MOST_GRIDS]


def _with_variables(tabled: Tabled, measures: list[Measure]) -> tuple[list[tuple[Measure, str]], str]:
    own = [measure for measure in measures if tabled.is_by_variable(measure)]
    if not own:
        return [(measure, "") for measure in measures], ""
    variables = _variables(tabled, own)
    most = MOST_GRIDS * 2 if tabled.wishes.variables else min(MOST_VARIABLES, max(MOST_GRIDS // len(own), 1))
    note = f"{most} of {len(variables):,} elements are shown. `plot: {{variables: [...]}}` names others."
    wanted = [
        (measure, name) for measure in measures for name in (variables[:most] if measure in own else [""])
    ]
    return wanted, note * (len(variables) > most)


def _variables(tabled: Tabled, measures: list[Measure]) -> list[str]:
    """Those that most combinations have come first, and the first element of each array before the rest."""
    rows = np.any([tabled.has(measure.name) for measure in measures], axis=0)
    shares = pandas.Series(tabled.combinations[rows]).groupby(tabled.variables[rows], sort=False).nunique()
    names = [str(name) for name in shares.index]
    if wishes := tabled.wishes.variables:
        return [*dict.fromkeys(n for wish in wishes for n in names if wish in (n, n.partition("[")[0]))]
    arrays = pandas.Series([name.partition("[")[0] for name in names])
    return [names[place] for place in np.lexsort((arrays.groupby(arrays).cumcount(), -shares.to_numpy()))]
