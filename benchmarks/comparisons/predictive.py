"""Posterior predictive draws, against `pm.sample_posterior_predictive`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed

TITLE = "Posterior predictive draws"
TARGET = 5
CHAINS, REPEATS = 4, 2

METHOD = f"""\
Both start from a DataTree of posterior draws, and end with one that has a replicate of the outcome for \
each. PyMC's model is written in its own distributions. Its function is compiled, and our tapes are built, \
before the clock starts. The whole check adds those tapes, the statistics and what the plots need. Times \
are the least of {REPEATS}, in processor time. Replicates of ours whose mean or sd is not \
PyMC's are marked wrong."""

type Data = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """`peer` adds the same model to PyMC's current one. `draws` are of each chain."""

    name: str
    text: str
    data: Callable[[np.random.Generator], Data]
    peer: Callable[[Any, Data], object]
    draws: int = 1000


def _regression(name: str, rows: int, law: str, draws: int = 1000) -> Case:
    def data(rng: np.random.Generator) -> Data:
        x = rng.normal(size=(rows, 5))
        eta = x @ np.linspace(-0.5, 0.5, 5)
        outcomes = {
            "Normal": rng.normal(eta),
            "Bernoulli": (rng.logistic(size=rows) < eta).astype(int),
            "Poisson": rng.poisson(np.exp(eta)),
        }
        return {"X": x, "y": outcomes[law]}

    def peer(pm: Any, data: Data) -> object:
        eta = pm.Normal("a", 0, 2) + data["X"] @ pm.Normal("b", 0, 2, shape=5)
        if law == "Normal":
            return pm.Normal("y", eta, pm.HalfNormal("s", 2), observed=data["y"])
        if law == "Poisson":
            return pm.Poisson("y", pm.math.exp(eta), observed=data["y"])
        return pm.Bernoulli("y", logit_p=eta, observed=data["y"])

    outcome = {
        "Normal": "s ~ HalfNormal(2); y ~ Normal(a + X @ b, s)",
        "Bernoulli": "y ~ Bernoulli(logit_p=a + X @ b)",
        "Poisson": "y ~ Poisson(exp(a + X @ b))",
    }
    return Case(
        f"{name}, {rows:,} rows", f"a ~ Normal(0, 2); b[5] ~ Normal(0, 2); {outcome[law]}", data, peer, draws
    )


def _grouped(rng: np.random.Generator) -> Data:
    g, x = np.arange(919) % 85, rng.integers(2, size=919)
    return {"g": g, "x": x, "y": rng.normal(rng.normal(size=85)[g] - x)}


def _grouped_peer(pm: Any, data: Data) -> object:
    a = pm.Normal("a", pm.Normal("m", 0, 2), pm.HalfNormal("t", 1), shape=85)
    return pm.Normal(
        "y", a[data["g"]] + pm.Normal("b", 0, 2) * data["x"], pm.HalfNormal("s", 1), observed=data["y"]
    )


def _mixture_peer(pm: Any, data: Data) -> object:
    w, mu = pm.Dirichlet("w", np.ones(2)), pm.Normal("mu", 0, 5, shape=2)
    return pm.NormalMixture("y", w, mu, 1, observed=data["y"])


CASES = [
    Case(
        "coin",
        "p ~ Beta(2, 2); y ~ Binomial(20, p)",
        lambda _: {"y": 14},
        lambda pm, data: pm.Binomial("y", 20, pm.Beta("p", 2, 2), observed=data["y"]),
    ),
    _regression("linear regression", 100, "Normal"),
    Case(
        "85 groups, 919 rows",
        "m ~ Normal(0, 2); t ~ HalfNormal(1); a[85] ~ Normal(m, t); b ~ Normal(0, 2); s ~ HalfNormal(1)\n"
        "y ~ Normal(a[g] + b * x, s)",
        _grouped,
        _grouped_peer,
    ),
    _regression("logistic regression", 1000, "Bernoulli"),
    _regression("Poisson regression", 1000, "Poisson"),
    Case(
        "mixture, 1,000 rows",
        "w ~ Dirichlet(ones(2)); mu[2] ~ Normal(0, 5); z[len(y)] ~ Categorical(w); y ~ Normal(mu[z], 1)",
        lambda rng: {"y": rng.normal(4.0 * (rng.random(1000) < 0.3))},
        _mixture_peer,
    ),
    _regression("linear regression", 10_000, "Normal", 250),
    _regression("linear regression", 100_000, "Normal", 40),
    _regression("logistic regression", 100_000, "Bernoulli", 40),
]


def run(plan: Plan) -> Section:
    peers = peer_figures(plan, "predictive", lambda: {case.name: _measure_peer(case) for case in CASES})
    ours = {case.name: _measure_ours(case) for case in CASES} if plan.ours else {}
    rows, faults = [], []
    for case in CASES:
        own, peer = ours.get(case.name, {}), peers[case.name]
        times = [own.get("seconds"), own.get("whole"), peer["seconds"]]
        ratio = peer["seconds"] / own["seconds"] if own else None
        rows.append(
            [
                case.name,
                f"{CHAINS * case.draws:,}",
                *(figure(t and 1e3 * t) for t in times),
                *held(ratio, TARGET),
            ]
        )
        if own and max(abs(own[key] - peer[key]) for key in ("mean", "sd")) > 8 * peer["error"]:
            faults.append(f"- {case.name}: **wrong draws**.")
    header = ["model", "draws", "ours, ms", "whole check, ms", "PyMC, ms", "ratio", "target", "result"]
    return Section([METHOD, table(header, rows), *faults], {"ours": ours, "peers": peers}, bool(faults))


def _timed(call: Callable[[], Any]) -> dict[str, float]:
    """`call` gives the DataTree."""
    times = []
    for _ in range(REPEATS):
        tree, seconds = timed(call, process_time)
        times.append(seconds)
        y = tree["posterior_predictive"]["y"].values
        del tree
    return {
        "seconds": min(times),
        "mean": float(y.mean()),
        "sd": float(y.std()),
        "error": y.std() / y.size**0.5,
    }


@cache
def _fitted(case: Case) -> tuple[Data, Any, Any]:
    import workbench as wb

    data = case.data(np.random.default_rng(1))
    model = wb.Model(case.text, data)
    return data, model, wb.sample(model, chains=CHAINS, draws=case.draws, seed=1, cores=1, diagnose=False)


def _measure_ours(case: Case) -> dict[str, float]:
    import workbench as wb
    from workbench.results.groups import Groups
    from workbench.samplers.pace import no_progress
    from workbench.workflow.fitted import Fitted, parameter_values
    from workbench.workflow.posterior_predictive.step import PosteriorPredictive
    from workbench.workflow.step import Asked

    _, model, draws = _fitted(case)
    step = PosteriorPredictive(model, Asked({}, ()))

    def replicate() -> Any:
        groups = Groups(draws.copy())
        fitted = Fitted(model, parameter_values(model, draws, {}), groups, 1, 1, no_progress)
        step.replicate(fitted)
        groups.attach()
        return groups.tree

    whole = _timed(lambda: wb.check(model, draws, "posterior_predictive", cores=1))
    return _timed(replicate) | {"whole": whole["seconds"]}


def _measure_peer(case: Case) -> dict[str, float]:
    import pymc as pm
    from pymc.sampling import forward

    data, _, draws = _fitted(case)
    with pm.Model() as model:
        case.peer(pm, data)
    compile_function, compiled = forward.compile_forward_sampling_function, list[Any]()

    def compile_once(*arguments: Any, **keywords: Any) -> Any:
        if not compiled:
            compiled.append(compile_function(*arguments, **keywords))
        return compiled[0]

    def replicate() -> Any:
        return pm.sample_posterior_predictive(draws, model, progressbar=False, random_seed=1)

    with patch.object(forward, "compile_forward_sampling_function", compile_once):
        replicate()
        return _timed(replicate)
