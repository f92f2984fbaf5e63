"""Sampling by nutpie and PyMC, once or in a loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from benchmarks.everything.answers import figures, mean_of, posterior_of
from benchmarks.everything.cases import CHAINS, SEED, Case, prior_widths
from benchmarks.everything.jobs import Job
from benchmarks.peers.everything.draws import save, summarise_and_save

WARMUP = 200  # of PyMC's own samplers, on both sides
PYMC_KEYS = {"chains": CHAINS, "cores": 1, "random_seed": SEED, "compute_convergence_checks": False}


def build(name: str, case: Case) -> Any:
    from benchmarks.peers.everything import models

    return getattr(models, name)(case)


def compiled_sampler(model: Any, case: Case, **options: Any) -> Callable[..., Any]:
    """nutpie, as a function of any new values for the model's data, which need `freeze_model=False`."""
    import nutpie

    compiled = nutpie.compile_pymc_model(model, **{"freeze_model": True} | options)
    keys = {"draws": case.size.draws, "chains": CHAINS, "cores": 1, "seed": SEED}

    def sample(data: Any = None, **others: Any) -> Any:
        changed = compiled.with_data(**data) if data else compiled
        return nutpie.sample(changed, progress_bar=False, save_warmup=False, **keys | others)

    return sample


def nuts(name: str, case: Case, **options: Any) -> Job:
    return Job(compiled_sampler(build(name, case), case, **options), posterior_of, summarise_and_save)


def _sample(model: Any, step: Any, case: Case) -> Any:
    import pymc as pm

    return pm.sample(case.size.draws, tune=WARMUP, model=model, step=step, quiet=True, **PYMC_KEYS)


def slices(case: Case) -> Job:
    import pymc as pm

    model = build("lifetimes", case)
    return Job(partial(_sample, model, pm.Slice(model=model), case), posterior_of, summarise_and_save)


def plain_pymc(method: str, case: Case) -> Job:
    """From the data to the draws, as our wrapper goes."""
    import pymc as pm

    def call() -> Any:
        with build("lifetimes", case) as model:
            step = (
                pm.init_nuts(quiet=True, random_seed=SEED)[1] if method == "NUTS" else getattr(pm, method)()
            )
        return _sample(model, step, case)

    return Job(call, partial(posterior_of, by_ess=False), summarise_and_save)


def evidence(case: Case) -> Job:
    import pymc as pm

    def answer(tree: Any) -> Any:
        stages = np.ravel(tree["sample_stats"]["log_marginal_likelihood"].values.tolist()).astype(float)
        logs = stages[np.isfinite(stages)]
        return figures(logs.mean(), logs.std(ddof=1))

    call = partial(
        pm.sample_smc, case.size.draws, model=build("lifetimes", case), progressbar=False, **PYMC_KEYS
    )
    return Job(
        call,
        answer,
        lambda tree, folder: summarise_and_save(tree.filter(lambda n: n.name == "posterior"), folder),
    )


def calibration(case: Case) -> Job:
    """One compiled model, raw traces, and no checks of the fits."""
    sample, x = compiled_sampler(build("lifetimes", case), case, freeze_model=False), case.predictors

    def call() -> Any:
        random, ranks = np.random.default_rng(SEED), []
        for seed in range(case.size.runs):
            b = random.normal(size=case.size.parameters)
            data = {"seen": random.exponential(np.exp(x @ b))}
            (trace,), _ = sample(data, chains=1, seed=seed, return_raw_trace=True).get_arrow_trace()
            ranks.append((np.array(trace["b"].to_pylist())[-case.size.draws :] < b).mean(axis=0))
        return np.array(ranks)

    return Job(call, lambda ranks: mean_of(np.abs(ranks[:, 0] - 0.5) < 0.45))


def sweep(case: Case) -> Job:
    """One compiled model. Each fit is summarised and saved."""
    import pandas
    from arviz_stats import summary

    sample = compiled_sampler(build("lifetimes", case), case, freeze_model=False)

    def call() -> Any:
        tables = {}
        for width in prior_widths(case):
            tree = sample({"width": np.array(width)})
            tables[width] = summary(tree, round_to="none")
            save(tree, Path(mkdtemp(dir=case.folder)))
        table = pandas.concat(tables)
        table.to_csv(case.folder / "sweep.csv")
        return table.xs("b[0]", level=1)

    return Job(call, lambda rows: figures(rows["mean"], rows["mcse_mean"]))


def model(case: Case) -> Job:
    def call() -> Any:
        built = build("terms", case)
        return built.compile_logp()({variable.name: 0.1 for variable in built.value_vars})

    return Job(call, figures)
