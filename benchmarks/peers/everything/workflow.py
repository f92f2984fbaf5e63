"""What PyMC and ArviZ do after nutpie has sampled the shops' model."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.everything.answers import Answer, figures, moments_of, posterior_of
from benchmarks.everything.cases import CHAINS, SEED, Case, new_prices
from benchmarks.everything.jobs import Job
from benchmarks.peers.everything.draws import save, summarise_and_save
from benchmarks.peers.everything.sampling import build, compiled_sampler

QUIET = {"progressbar": False}
PLOTS = ("trace", "rank", "dist", "forest", "pair", "energy")


@cache
def draws(case: Case) -> Any:
    return compiled_sampler(build("shops", case), case)()


def _fitted(case: Case) -> tuple[Any, Any]:
    """A model and draws that a job may change."""
    return build("shops", case), draws(case).copy()


def _step(tree: Any, call: Callable[[], Any], answer: Callable[[Any], Answer]) -> Job:
    """`call` adds its groups to `tree`."""
    return Job(call, answer, lambda _, folder: summarise_and_save(tree, folder))


def predictive(name: str, case: Case) -> Job:
    """With the plainest of our statistics: four of each replicate, and each row's central intervals."""
    import pymc as pm

    model, tree = _fitted(case)
    draw = {
        "prior_predictive": partial(pm.sample_prior_predictive, CHAINS * case.size.draws),
        "posterior_predictive": partial(pm.sample_posterior_predictive, tree, **QUIET),
    }[name]

    def call() -> Any:
        tree[name] = draw(model=model, random_seed=SEED)[name]
        y = tree[name]["y"].values.reshape(-1, len(case.data["y"]))
        return y.mean(1), y.std(1), y.min(1), y.max(1), np.quantile(y, [0.05, 0.25, 0.75, 0.95], axis=0)

    return _step(tree, call, lambda _: moments_of({"y": np.log(tree[name]["y"][..., :9])}))


def _add_log_likelihood(model: Any, tree: Any) -> None:
    import pymc as pm

    found = pm.compute_log_likelihood(tree, model=model, extend_inferencedata=False, **QUIET)
    tree["log_likelihood"] = found


def loo(case: Case) -> Job:
    import arviz_stats

    model, tree = _fitted(case)

    def call() -> Any:
        _add_log_likelihood(model, tree)
        return arviz_stats.loo(tree, pointwise=True)

    return _step(tree, call, lambda found: figures(found.elpd, found.se / 50))


def sensitivity(case: Case) -> Job:
    import arviz_stats
    import pymc as pm

    model, tree = _fitted(case)
    priors = ["mu", "tau", "slope", "shape"]

    def call() -> Any:
        _add_log_likelihood(model, tree)
        tree["log_prior"] = pm.stats.compute_log_prior(
            tree, var_names=priors, model=model, extend_inferencedata=False, **QUIET
        )
        return arviz_stats.psense_summary(tree)

    return _step(tree, call, lambda table: figures(table.loc["shape", ["prior", "likelihood"]]))


def predict(case: Case) -> Job:
    import pymc as pm

    model, tree = _fitted(case)

    def call() -> Any:
        pm.set_data({"price": new_prices(case)["price"]}, model)
        drawn = pm.sample_posterior_predictive(tree, model, predictions=True, random_seed=SEED, **QUIET)
        tree["predictions"] = drawn["predictions"]
        y = drawn["predictions"]["y"].values
        return y.mean((0, 1)), y.std((0, 1)), np.quantile(y, [0.05, 0.5, 0.95], axis=(0, 1))

    return _step(tree, call, lambda _: moments_of({"y": tree["predictions"]["y"]}))


def do(case: Case) -> Job:
    """By hand in NumPy, from the formula of the outcome's mean, which is quicker than `pm.do`."""
    _, tree = _fitted(case)
    shop = np.unique(case.data["shop"], return_inverse=True)[1]

    def call() -> Any:
        level, slope = (tree["posterior"][name].values for name in ("level", "slope"))
        low, high = (np.exp(level[..., shop] + price * slope[..., None]).mean(axis=-1) for price in (0, 1))
        return high - low

    return _step(tree, call, lambda effect: moments_of({"y": effect}))


def report(case: Case) -> Job:
    """The summary of all parameters, and six plots of the scalars and of one shop."""
    import arviz
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    _, tree = _fitted(case)
    few = tree.copy()
    few["posterior"] = tree["posterior"].to_dataset().isel(shop=[0])

    def call() -> None:
        arviz.summary(tree).to_html(case.folder / "summary.html")
        for name in PLOTS:
            drawn = getattr(arviz, f"plot_{name}")(few, backend="matplotlib").get_viz("figure")
            drawn.savefig(case.folder / f"{name}.png")
            pyplot.close(drawn)

    return Job(call, lambda _: posterior_of(tree, by_ess=False), lambda _, folder: save(tree, folder))
