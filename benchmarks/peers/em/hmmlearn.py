"""hmmlearn's Gaussian HMM, with its scaled forward-backward pass."""

from typing import Any

import numpy as np
from hmmlearn.hmm import GaussianHMM

from benchmarks.fits import Fit, Task, Values
from benchmarks.timing import timed

NAME = "hmmlearn"


def fit(task: Task, seed: int, iterations: int, tolerance: float | None) -> Fit:
    least_gain = -np.inf if tolerance is None else tolerance * task.rows
    model, y = _model(task, n_iter=iterations, tol=least_gain, random_state=seed), task.data["y"][:, None]
    _, seconds = timed(lambda: model.fit(y))
    values = {
        "init": model.startprob_,
        "P": model.transmat_,
        "mu": model.means_.ravel(),
        "sigma": np.sqrt(model.covars_.ravel()),
    }
    return Fit(values, float(model.score(y)), model.monitor_.iter, seconds)


def score(task: Task, values: Values) -> float:
    model = _model(task)
    model.startprob_, model.transmat_ = values["init"], values["P"]
    model.means_, model.covars_ = values["mu"][:, None], values["sigma"][:, None] ** 2
    return float(model.score(task.data["y"][:, None]))


def _model(task: Task, **options: Any) -> Any:
    return GaussianHMM(task.data["K"], "diag", covars_prior=0, implementation="scaling", **options)
