"""The lab's jobs, and reading a file, by NumPy, SciPy, statsmodels and pandas."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.everything.answers import figures, mean_of
from benchmarks.everything.cases import DATA_FILE, SEED, Case, density_points
from benchmarks.everything.jobs import Job

BANDWIDTH = 0.4
BATCH_CELLS = 200_000  # so that a batch stays in the cache


def variates(case: Case) -> Job:
    def store(draws: Any, folder: Path) -> None:
        from scipy import stats

        print(stats.kstest(draws, stats.weibull_min(1.7, scale=2).cdf))
        np.save(folder / "draws.npy", draws)

    return Job(lambda: 2 * np.random.default_rng(SEED).weibull(1.7, case.size.draws), mean_of, store)


def monte_carlo(case: Case) -> Job:
    def call() -> Any:
        loss = np.exp(np.random.default_rng(SEED).normal(0, 0.5, (case.size.parameters, case.size.draws)))
        return mean_of(np.maximum(loss.mean(axis=0) - 1, 0))

    return Job(call, lambda answer: answer)


def _resampling(case: Case) -> dict[str, Any]:
    batch = max(1, BATCH_CELLS // case.size.rows)
    return {"n_resamples": case.size.draws, "vectorized": True, "batch": batch, "rng": SEED}


def bootstrap(case: Case) -> Job:
    from scipy import stats

    def variation(x: Any, axis: int) -> Any:
        return x.std(axis) / x.mean(axis)

    return Job(
        lambda: stats.bootstrap([case.data["x"]], variation, **_resampling(case)),
        lambda found: figures(found.confidence_interval),
    )


def permutation(case: Case) -> Job:
    """Standardised once, so that a correlation is one product."""
    from scipy import stats

    def standardised(name: str) -> Any:
        return stats.zscore(case.data[name])

    def call() -> Any:
        x, y = standardised("x"), standardised("y")
        keys: Any = _resampling(case) | {"permutation_type": "pairings"}
        return stats.permutation_test([x], lambda x, axis: x @ y / len(y), **keys)

    return Job(call, lambda found: figures(found.pvalue))


def cross_validated_density(case: Case) -> Job:
    from statsmodels.nonparametric.kernel_density import KDEMultivariate

    return Job(lambda: KDEMultivariate(case.data["x"], "c", bw="cv_ls").pdf(density_points()), figures)


def density(case: Case) -> Job:
    from scipy.stats import gaussian_kde

    x = case.data["x"]
    return Job(
        lambda: gaussian_kde(x, BANDWIDTH / x.std(ddof=1))(density_points()), lambda y: figures(y, 1e-8)
    )


def data(case: Case) -> Job:
    import pandas

    return Job(lambda: pandas.read_csv(case.folder / DATA_FILE), lambda frame: figures(frame["y"].sum()))
