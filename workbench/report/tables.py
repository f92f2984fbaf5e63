"""The cells of the tables that the terminal and the page share."""

from collections.abc import Sequence
from math import isnan

from workbench.report.formats import MISSING, compact, duration, figures, near_one, percent, to_scale
from workbench.results.agreement import Agreement
from workbench.results.diagnostics import R_HAT_LIMIT
from workbench.results.summary import Estimate, Run

MOST_ROWS = 24  # of estimates
AGREES = {"agree": "yes", "disagree": "no", "unknown": "?", None: MISSING}


def sampler_cells(run: Run, agreement: Agreement) -> dict[str, str]:
    return {
        "sampler": run.label,
        "verdict": run.status,
        "draws": f"{run.chains} \N{MULTIPLICATION SIGN} {run.draws:,}" if run.draws else MISSING,
        "prepare": duration(run.prepare_seconds),
        "sample": duration(run.sample_seconds),
        "ESS": compact(run.least_ess),
        "ESS/s": compact(run.ess_per_second),
        "ESS/eval": figures(run.ess_per_evaluation, 2),
        "accept": percent(run.acceptance),
        "agree": AGREES[agreement.outcome(run.label)],
    }


def estimate_cells(estimate: Estimate, scale: float) -> dict[str, str]:
    """`scale` sets the decimals, so that all runs show one element alike."""
    element = estimate.element
    values = {
        "true": element.truth,
        "mean": estimate.mean,
        "sd": estimate.sd,
        "5%": estimate.q5,
        "median": estimate.median,
        "95%": estimate.q95,
    }
    return {
        "variable": element.name,
        **{heading: to_scale(value, scale) for heading, value in values.items()},
        "MCSE": figures(estimate.mcse_mean, 2),
        "bulk ESS": compact(element.convergence.ess_bulk),
        "tail ESS": compact(element.convergence.ess_tail),
        "ESS": compact(element.ess),
        "R-hat": r_hat_cell(element.convergence.r_hat),
    }


def r_hat_cell(value: float) -> str:
    """An R-hat that passes is never rounded up to the limit."""
    return near_one(min(value, R_HAT_LIMIT - 0.001) if value < R_HAT_LIMIT else value, 3)


def scale_of(estimate: Estimate) -> float:
    """The sd, unless a heavy tail has made it far wider than the 90% interval."""
    return min(estimate.sd, estimate.q95 - estimate.q5 or estimate.sd)


def has_truth(runs: Sequence[Run]) -> bool:
    return any(not isnan(each.element.truth) for run in runs for each in run.estimates.values())
