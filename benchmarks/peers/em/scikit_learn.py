"""scikit-learn's Gaussian mixture, with full covariances."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchmarks.fits import Fit, Task, Values
from benchmarks.timing import timed

NAME = "scikit-learn"

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def fit(task: Task, seed: int, iterations: int, tolerance: float | None) -> Fit:
    options = {"max_iter": iterations, "tol": tolerance or 0, "random_state": seed}
    model, y = GaussianMixture(task.data["K"], covariance_type="full", reg_covar=0, **options), task.data["y"]
    _, seconds = timed(lambda: model.fit(y))
    values = {"w": model.weights_, "mu": model.means_, "S": model.covariances_}
    return Fit(values, float(model.score_samples(y).sum()), model.n_iter_, seconds)


def score(task: Task, values: Values) -> float:
    model = GaussianMixture(task.data["K"], covariance_type="full")
    model.weights_, model.means_ = values["w"], values["mu"]
    model.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(values["S"])).mT
    return float(model.score_samples(task.data["y"]).sum())
