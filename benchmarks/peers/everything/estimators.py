"""Point estimates by statsmodels, scikit-learn and hmmlearn."""

from typing import Any

import numpy as np

from benchmarks.everything.answers import figures
from benchmarks.everything.cases import SEED, Case
from benchmarks.everything.jobs import Job

RESTARTS = 4  # on both sides
TOLERANCE = 1e-7  # in the log likelihood of a row
ITERATIONS = 100  # so that a restart that is stuck does not hold the peer up


def mle(case: Case) -> Job:
    """With standard errors, as ours. An exponential outcome is a gamma one of scale 1."""
    from statsmodels.genmod.families import Gamma, links
    from statsmodels.genmod.generalized_linear_model import GLM

    def call() -> Any:
        fit = GLM(case.data["y"], case.predictors, Gamma(links.Log())).fit(scale=1.0)
        return fit.params, fit.bse

    return Job(call, lambda found: figures(found[0], 1e-5))


def mode(case: Case) -> Job:
    """The penalty is that of standard Normal priors. It gives no standard errors."""
    from sklearn.linear_model import GammaRegressor

    model = GammaRegressor(alpha=1 / case.size.rows, fit_intercept=False, solver="newton-cholesky", tol=1e-7)
    return Job(lambda: model.fit(case.predictors, case.data["y"]), lambda fit: figures(fit.coef_))


def _channels(case: Case) -> Any:
    return np.column_stack([case.data["u"], case.data["v"]])


def mixture(case: Case) -> Job:
    from sklearn.mixture import GaussianMixture

    keys = {
        "reg_covar": 0,
        "tol": TOLERANCE,
        "max_iter": ITERATIONS,
        "n_init": RESTARTS,
        "random_state": SEED,
    }
    model, rows = GaussianMixture(case.size.parameters, covariance_type="diag", **keys), _channels(case)
    return Job(lambda: model.fit(rows), lambda fit: figures(fit.score(rows)))


def chain(case: Case) -> Job:
    from hmmlearn.hmm import GaussianHMM

    rows = _channels(case)
    keys = {
        "covars_prior": 0,
        "implementation": "scaling",
        "tol": TOLERANCE * len(rows),
        "n_iter": ITERATIONS,
    }

    def call() -> float:
        models = (GaussianHMM(case.size.parameters, "diag", random_state=s, **keys) for s in range(RESTARTS))
        return max(float(model.fit(rows).score(rows)) for model in models)

    return Job(call, lambda best: figures(best / len(rows)))
