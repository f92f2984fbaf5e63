"""The time and the size of a report on 1,000 parameters, against ArviZ's summary and ten of its plots."""

import io
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import workbench as wb
from benchmarks.plan import Plan, Section
from benchmarks.problems import COIN
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held_under, table, verdict
from benchmarks.timing import timed
from benchmarks.trials import CHAINS

TITLE = "The report"
GROUPS = 997
MOST_MEGABYTES = 10
SEVERAL = ("auto", "nuts", "hmc", "gibbs")

METHOD = """\
A hierarchy with 1,000 parameters, and 4 chains of 1,000 draws. Ours is `wb.write_report` on draws that have \
not been diagnosed. ArviZ's is `summary` of all of them, and ten plots of the three scalars and one effect, \
each saved as a PNG. Imports are left out of both."""

MODEL = """
mu ~ Normal(0, 5)
tau ~ HalfNormal(2)
sigma ~ HalfNormal(2)
a[group] ~ Normal(mu, tau)
y ~ Normal(a[group], sigma)
"""
PLOTS = ("trace", "rank", "autocorr", "dist", "forest", "pair", "ess", "ess_evolution", "mcse")


def run(plan: Plan) -> Section:
    peer = peer_figures(plan, "report", _measure_arviz)
    ours = _measure_ours() if plan.ours else {}
    seconds, total = ours.get("seconds"), peer["summary"] + peer["plots"]
    theirs = f"{figure(total)} ({figure(peer['summary'])} + {figure(peer['plots'])})"
    times = table(
        ["ours, s", "ArviZ, s (summary + plots)", "ours / ArviZ", "target", "result"],
        [[figure(seconds), theirs, *held_under(seconds and seconds / total, 1)]],
    )
    rows = [
        [name, figure(size), f"under {MOST_MEGABYTES}", verdict(size < MOST_MEGABYTES)]
        for name, size in ours.get("megabytes", {}).items()
    ]
    sizes = table(["samplers", "MB", "target", "result"], rows)
    coin = f"The report of the coin takes {figure(ours.get('coin_seconds'))} s."
    return Section([METHOD, times, sizes, coin], {"ours": ours, "ArviZ": peer})


def _draws(sampler: str, seed: int = 1, groups: int = GROUPS) -> Any:
    random, group = np.random.default_rng(0), np.arange(4 * groups) % groups
    data = {"group": group, "y": random.normal(random.normal(size=groups)[group])}
    return wb.sample(MODEL, data, sampler=sampler, chains=CHAINS, draws=1000, seed=seed, diagnose=False)


def _measure_ours() -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        wb.write_report(_draws("auto", groups=3), path)
        coin = wb.sample(COIN.model, COIN.data, sampler="nuts", draws=1000, seed=1, diagnose=False)
        coin_seconds = timed(partial(wb.write_report, coin, path))[1]
        trees = [_draws(sampler) for sampler in SEVERAL]
        seconds = timed(partial(wb.write_report, trees[0], path))[1]
        sizes = {SEVERAL[0]: path.stat().st_size / 1e6}
        sizes[", ".join(SEVERAL)] = wb.write_report(trees, path).stat().st_size / 1e6
    return {"seconds": seconds, "coin_seconds": coin_seconds, "megabytes": sizes}


def _measure_arviz() -> dict[str, float]:
    import arviz

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        small, tree = _draws("auto", groups=3), _draws("auto")
        arviz.summary(small)
        _plot(small, PLOTS[:1])
        return {"summary": timed(partial(arviz.summary, tree))[1], "plots": timed(partial(_plot, tree))[1]}


def _plot(tree: Any, names: tuple[str, ...] = (*PLOTS, "energy")) -> None:
    import arviz
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    few = tree.copy()
    few["posterior"] = tree["posterior"].to_dataset().isel(group=[0])
    for name in names:
        drawn = getattr(arviz, f"plot_{name}")(few, backend="matplotlib").get_viz("figure")
        drawn.savefig(io.BytesIO(), format="png")
        pyplot.close(drawn)
