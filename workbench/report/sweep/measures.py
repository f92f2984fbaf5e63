"""What a sweep's report can plot, and how each is read."""

from dataclasses import dataclass

LOWER, HIGHER = -1, 1


@dataclass(frozen=True)
class Measure:
    """`name` is a column of the table, or one of those that `tabled.py` derives.

    `better` is the direction in which it improves, if there is one. A `is_ratio` measure may get a log axis.
    `errors` are the columns that may hold a single run's standard error.
    """

    name: str
    title: str
    topic: str
    better: int = 0
    is_ratio: bool = False
    errors: tuple[str, ...] = ()


EFFICIENCY, SCORES, ESTIMATES, PRECISION, FIGURES = (
    "Efficiency",
    "Scores",
    "Estimates",
    "Precision",
    "Figures",
)
_POSTERIOR = (
    Measure("ess_per_evaluation", "ESS per evaluation", EFFICIENCY, HIGHER, True),
    Measure("ess_per_second", "ESS per second", EFFICIENCY, HIGHER, True),
    Measure("least_ess", "ESS", EFFICIENCY, HIGHER, True),
    Measure("acceptance", "acceptance", EFFICIENCY),
    Measure("divergences", "divergences", EFFICIENCY, LOWER),
    Measure("seconds", "seconds of sampling", EFFICIENCY, LOWER, True),
    Measure("prepare_seconds", "seconds of preparation", EFFICIENCY, LOWER, True),
    Measure("evaluations", "evaluations", EFFICIENCY, LOWER, True),
    Measure("ess_bulk", "bulk ESS", EFFICIENCY, HIGHER, True),
    Measure("ess_tail", "tail ESS", EFFICIENCY, HIGHER, True),
    Measure("r_hat", "R-hat", EFFICIENCY, LOWER),
    Measure("bic", "BIC", SCORES, LOWER),
    Measure("aic", "AIC", SCORES, LOWER),
    Measure("loo", "LOO", SCORES, HIGHER),
    Measure("log_evidence", "log evidence", SCORES, HIGHER, errors=("log_evidence_se",)),
    Measure("log_likelihood", "log likelihood", SCORES, HIGHER),
    Measure("mean", "estimate", ESTIMATES, errors=("mcse_mean", "se")),
    Measure("median", "median", ESTIMATES),
    Measure("sd", "posterior sd", PRECISION, is_ratio=True),
    Measure("mle_gap", "distance from the MLE", PRECISION, is_ratio=True),
    Measure("error", "distance from the truth", PRECISION, is_ratio=True),
    Measure("mcse_mean", "Monte Carlo error", PRECISION, LOWER, True),
    Measure("se", "standard error", PRECISION, is_ratio=True),
    Measure("parameter_count", "parameters", FIGURES),
)
_LAB = (
    Measure("mean", "estimate", ESTIMATES, errors=("se", "standard_error")),
    Measure("se", "standard error", PRECISION, LOWER, True),
    Measure("standard_error", "standard error", PRECISION, is_ratio=True),
    Measure("error", "distance from the truth", PRECISION, is_ratio=True),
    Measure("replications.rmse", "root mean square error", PRECISION, LOWER, True),
    Measure("variance_times_cost", "variance times cost", EFFICIENCY, LOWER, True),
    Measure("nanoseconds", "nanoseconds for a draw", EFFICIENCY, LOWER, True),
    Measure("acceptance", "acceptance", EFFICIENCY, HIGHER),
    Measure("replications.coverage_95", "coverage of 95% intervals", FIGURES),
    Measure("score", "cross-validation score", FIGURES, LOWER),
    Measure("bandwidth", "bandwidth", FIGURES, is_ratio=True),
    Measure("p_value", "p-value", FIGURES, is_ratio=True),
)


def known_measures(kind: str) -> dict[str, Measure]:
    return {measure.name: measure for measure in (_POSTERIOR if kind == "posterior" else _LAB)}


def measure_of(name: str, kind: str) -> Measure:
    """Any other column is plotted under its own name."""
    return known_measures(kind).get(name) or Measure(name, name, FIGURES, is_ratio=True)
