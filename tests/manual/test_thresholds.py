"""The numbers that the manual's prose quotes are those of the constants in the source."""

import re
from pkgutil import resolve_name

import pytest

from tests.manual.pages import ROOT

UNITS = {"": 1, "%": 0.01, "million": 1e6, "minutes": 60, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
FIGURE = rf"(1 in )?(\d[\d,.e]*\d|\d) ?({'|'.join(filter(None, UNITS))})?"

# By page: a phrase, and the constant under `workbench` that its `{}` stand for, in order.
QUOTED = {
    "architecture": {"in tiles of {} elements": "compiler.tiles:TILE"},
    "checks": {
        "given predictors and {} cells": "workflow.posterior_predictive.step:FEWEST_FOR_FIT",
        "at most {} of the replicates": "workflow.predictive.statistics:ALARM",
        "the first {} missing cells": "workflow.posterior_predictive.unseen:MOST_LISTED",
        "up to {} rows with a high k": "workflow.loo.step:MOST_LISTED",
        "the powers {} and {},": "workflow.sensitivity.scaling:POWERS",
        "If both reach {},": "workflow.sensitivity.step:THRESHOLD",
        "with {} to {} `draws`": "workflow.evidence.step:PROPOSALS",
        "once it passes {}.": "workflow.evidence.step:POOR_ERROR",
        "clear if it is at least {} ": "results.ranking.ranking:SMALL_DIFFERENCE",
        "at least {} standard errors": "results.ranking.ranking:ERRORS",
        "With under {} rows": "results.ranking.ranking:FEW_ROWS",
        "at most {} cells": "workflow.predictive.storing:MOST_CONSTANTS",
        "over {} stays on disk": "results.tree_files:LARGE_BYTES",
    },
    "clusters": {
        "{} after it is killed": "tasks.cluster_worker:IDLE_SECONDS",
        "waits {} s to connect": "tasks.connection:CONNECT_SECONDS",
        "and {} s for a worker": "tasks.cluster:WAIT_SECONDS",
        "silent for {} s": "tasks.connection:SILENT_SECONDS",
    },
    "configs": {"about {} of the time": "experiments.posterior.checkpoint:STORING_SHARE"},
    "data": {"among the first {},": "data.headers:SEARCHED_ROWS"},
    "diagnostics": {
        "R-hat is {} or more": "results.diagnostics:R_HAT_LIMIT",
        "From {} on, look": "results.verdict:R_HAT_APART",
        "tail ESS is below {}.": "results.diagnostics:ESS_NEEDED",
        "accepted under {} or over {} of": "results.verdict:ACCEPTANCE_RANGE",
        "fewer than {} draws": "results.diagnostics:FEWEST_DRAWS",
        "leads by {} or more": "results.modes:CLEAR_LEAD",
        "values in under {} of the draws": "results.diagnostics:RARE_SHARE",
        "may reach {} if": "results.verdict:R_HAT_BY_CHANCE",
        "E-BFMI is below {},": "results.verdict:ENERGY_FRACTION_NEEDED",
        "Over {} of trajectories": "results.verdict:DEEP_SHARE_LIMIT",
        "an R-hat below {},": "results.diagnostics:STATE_R_HAT_LIMIT",
        "at least {} times": "results.states:EXPECTED_VISITS",
        "or over {} states": "compiler.symmetry.finding:MOST_STATES",
        "false alarm rate of {}.": "results.agreement:FALSE_ALARM_RATE",
        "An ESS is below {},": "results.agreement:ESS_TO_COMPARE",
    },
    "lab": {
        "false alarm rate of {},": "lab.variates.significance:FALSE_ALARMS",
        "is below {}. These tests": "lab.variates.findings:LEAST_MERIT",
        "doubles past {}.": "language.distributions.generator:LARGEST_COUNT",
        "makes at least {} draws": "lab.monte_carlo.estimates:FIRST_LOOK",
        "a rare event about {} times": "lab.monte_carlo.estimates:ENOUGH_CARRIERS",
        "tail index is above {},": "lab.monte_carlo.tails:NO_MEAN",
        "or above {}. A tail": "lab.monte_carlo.tails:NO_VARIANCE",
        "an ESS under {}.": "lab.monte_carlo.estimates:LEAST_ESS",
        "times rows is at most {}.": "lab.resample.permutation:EXACT_CELLS",
        "a margin is at most {},": "lab.resample.fisher:MOST_FOR_INTERVAL",
    },
    "language": {"by default `Normal(0, {})`": "language.walks:VAGUE_START"},
    "limits": {
        "| {} bytes × dimensions²": "samplers.hamiltonian:DENSE_BYTES",  # noqa: RUF001
        "| {} bytes × replications": "experiments.calibration.plan:RANK_BYTES",  # noqa: RUF001
        "| {} bytes for each element of a parameter": "language.building:PARAMETER_BYTES",
        "Above {} combinations": "compiler.latents.planning:MANY_STATES",
        "statement must be at most {},": "compiler.latents.planning:MOST_REPEATED",
    },
    "predictions": {
        "up to {} elements for each row": "workflow.predict.targets:WIDEST_VALUE",
        "Past {} values": "workflow.predict.step:MOST_VALUES",
    },
    "python": {"finite differences, to {}.": "foreign.differences:TOLERANCE"},
    "results": {
        "inline arrays of over {} values": "experiments.configs.resolved:MAX_INLINE_VALUES",
        "The format is {}.": "stored:FORMAT",
        "over up to {} draws": "samplers.completion:MOST_AVERAGED",
        "leaves it out past {} values": "results.origin:MOST_HASHED",
        "for over {} states": "results.portraits.portray:MOST_STATES",
    },
    "samplers": {
        "Any model. | up to {} |": "samplers.auto:WARMUP",
        "standard algorithm. | {} |": "samplers.hamiltonian:WARMUP",
        "teaching. | {}, plus": "samplers.metropolis:WARMUP",
        "dimensions, up to {} |": "samplers.metropolis:MOST_WARMUP",
        "blocks of your own. | {} |": "samplers.gibbs:WARMUP",
        "ours against. | {} |": "samplers.pymc:WARMUP",
        "each chain takes {},": "sampling.rounds:FIRST_DRAWS",
        "stops at {} draws a chain": "sampling.rounds:MOST_DRAWS",
        "a chain, {} evaluations": "sampling.rounds:MOST_EVALUATIONS",
        "or {} of draws": "sampling.rounds:MOST_GROWN_BYTES",
        "best of at least {} draws": "samplers.starts:CANDIDATES",
        "converged after {} draws": "samplers.remedies:PATIENCE",
        "NUTS makes {} of": "samplers.auto:LARGE_NUTS_SHARE",
        "has at most {} dimensions": "samplers.hamiltonian:MOST_DENSE_BY_CHOICE",
        "step size varies by {},": "samplers.hamiltonian:STEP_JITTER",
        "above {} dimensions, its": "samplers.metropolis:MOST_DENSE",
    },
    "sweeps": {
        "paired t test at {} ": "report.sweep.contests:LEVEL",
        "Data over {} is not copied": "experiments.posterior.training:MOST_REPEATED_BYTES",
        "first {} `failures`": "experiments.sweep.experiment:MOST_FAILURES",
        "up to about {} elements": "calibration.quantities:MOST_ELEMENTS",
        "`max_draws`, {} evaluations": "calibration.replication:MOST_EVALUATIONS",
        "evaluations or {}.": "calibration.replication:MOST_BYTES",
        "with {} power": "calibration.uniformity:POWER",
        "over {} of the fits": "calibration.verdict:TOLERATED_SLOWNESS",
        "an ESS below {})": "calibration.thinning:SLOW_ESS",
        "if over {} fail": "calibration.verdict:TOLERATED_FAILURES",
    },
}


def stated(prose: str, phrase: str) -> list[float]:
    found = re.search(re.escape(phrase).replace(r"\{\}", FIGURE), prose)
    groups = found.groups("") if found else ()
    figures = zip(groups[::3], groups[1::3], groups[2::3], strict=True)
    return [(float(n.replace(",", "")) * UNITS[unit]) ** (-1 if one_in else 1) for one_in, n, unit in figures]


@pytest.mark.parametrize("page", QUOTED)
def test_a_page_states_each_threshold_as_it_is(page):
    prose = " ".join((ROOT / f"docs/{page}.md").read_text(encoding="utf-8").split())
    for phrase, name in QUOTED[page].items():
        value = resolve_name(f"workbench.{name}")
        expected = list(value) if isinstance(value, tuple) else [value]
        assert stated(prose, phrase) == pytest.approx(expected), f"`{phrase}` should give {name}."
