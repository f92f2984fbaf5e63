"""Draws by NumPy and emcee, and what ArviZ does with draws."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.everything.answers import figures, posterior_of
from benchmarks.everything.cases import CHAINS, SEED, Case
from benchmarks.everything.jobs import Job

WALKERS, BURN_IN = 64, 100


def _tree(**posterior: Any) -> Any:
    from arviz_base import from_dict

    return from_dict({"posterior": posterior})


def _summary(tree: Any) -> Any:
    from arviz_stats import summary

    return summary(tree, round_to="none")


def save(tree: Any, folder: Path) -> None:
    """Without compression, which is quicker."""
    tree.to_netcdf(folder / "draws.nc", engine="h5netcdf")


def summarise_and_save(tree: Any, folder: Path) -> None:
    _summary(tree).to_csv(folder / "summary.csv")
    save(tree, folder)


def exact(case: Case) -> Job:
    import pandas

    def call() -> Any:
        desk, _ = pandas.factorize(case.data["desk"], sort=True)
        shape, rate = 3 + np.bincount(desk), 1 + np.bincount(desk, case.data["y"])
        return _tree(
            rate=np.random.default_rng(SEED).gamma(shape, 1 / rate, (CHAINS, case.size.draws, len(rate)))
        )

    return Job(call, lambda tree: posterior_of(tree, by_ess=False), summarise_and_save)


def ensemble(case: Case) -> Job:
    """emcee, vectorised, with differential evolution. Walkers start about the mode, and count as chains."""
    import emcee
    from scipy.optimize import minimize

    x, y, count = case.predictors, case.data["y"], case.size.parameters
    totals = x.sum(axis=0)

    def log_density(b: Any) -> Any:
        return -(b @ totals) - np.exp(-b @ x.T) @ y - (b**2).sum(axis=-1) / 2

    def energy(b: Any) -> Any:
        return -log_density(b)

    def call() -> Any:
        random, mode = np.random.RandomState(SEED), minimize(energy, np.zeros(count)).x
        start = emcee.State(
            random.normal(mode, len(y) ** -0.5, (WALKERS, count)), random_state=random.get_state()
        )
        sampler = emcee.EnsembleSampler(
            WALKERS, count, log_density, moves=emcee.moves.DEMove(), vectorize=True
        )
        sampler.run_mcmc(start, BURN_IN + CHAINS * case.size.draws // WALKERS)
        return _tree(b=sampler.get_chain(discard=BURN_IN).swapaxes(0, 1))

    return Job(call, posterior_of, summarise_and_save)


def diagnostics(case: Case) -> Job:
    tree = exact(case).call()

    def store(summary: Any, folder: Path) -> None:
        summary.to_csv(folder / "summary.csv")
        save(tree, folder)

    return Job(lambda: _summary(tree), lambda rows: figures(rows["mean"][:10], rows["mcse_mean"][:10]), store)


def saving(case: Case) -> Job:
    job = exact(case)
    tree = job.call()
    tree["observed_data"] = _tree(y=case.data["y"][None, None])["posterior"].to_dataset().squeeze(drop=True)
    return Job(
        lambda: save(tree, case.folder),
        lambda _: job.answer(tree),
        lambda _, folder: _summary(tree).to_csv(folder / "summary.csv"),
    )
