"""Pointwise log likelihoods, against `pm.compute_log_likelihood`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import workbench as wb
from benchmarks.made_up import SEED
from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed
from workbench.compiler.pointwise.likelihood import pointwise_likelihood
from workbench.language.folding import Array
from workbench.results.groups import Groups
from workbench.workflow.densities import store_densities
from workbench.workflow.fitted import Fitted, parameter_values

TITLE = "Pointwise log likelihood"
TARGET = 5
CHAINS, GROUPS, PREDICTORS = 4, 85, 5

METHOD = """\
From the same draws to the group `log_likelihood` of a DataTree, on one core, as the least of several \
repeats. PyMC compiles in every call, so the time of a call on one draw is taken off its time. Nothing is \
taken off ours, which includes making the tape. Past 128 MiB ours goes to a file, while PyMC's stays in \
memory."""


def _regression(pm: Any, data: dict[str, Array]) -> None:
    b, s = pm.Normal("b", shape=PREDICTORS), pm.HalfNormal("s")
    pm.Normal("y", data["X"] @ b, s, observed=data["y"])


def _hierarchy(pm: Any, data: dict[str, Array]) -> None:
    a, c, s = pm.Normal("a", shape=GROUPS), pm.Normal("c"), pm.HalfNormal("s")
    pm.Normal("y", a[data["g"]] + c * data["x"], s, observed=data["y"])


def _logistic(pm: Any, data: dict[str, Array]) -> None:
    pm.Bernoulli("flag", logit_p=data["X"] @ pm.Normal("b", shape=PREDICTORS), observed=data["flag"])


def _counts(pm: Any, data: dict[str, Array]) -> None:
    pm.Poisson("k", pm.math.exp(data["X"] @ pm.Normal("b", shape=PREDICTORS)), observed=data["k"])


def _mixture(pm: Any, data: dict[str, Array]) -> None:
    m, s = pm.Normal("m", shape=3), pm.HalfNormal("s")
    pm.NormalMixture("y", [0.2, 0.3, 0.5], m, s, observed=data["y"])


@dataclass(frozen=True)
class Kind:
    text: str
    build: Callable[[Any, dict[str, Array]], None]


_SLOPES, _SCALE = f"b[{PREDICTORS}] ~ Normal(0, 1); ", "s ~ HalfNormal(1); "
KINDS = {
    "regression": Kind(f"{_SLOPES}{_SCALE}y ~ Normal(X @ b, s)", _regression),
    "hierarchy": Kind(
        f"a[{GROUPS}] ~ Normal(0, 1); c ~ Normal(0, 1); {_SCALE}y ~ Normal(a[g] + c * x, s)", _hierarchy
    ),
    "logistic": Kind(f"{_SLOPES}flag ~ Bernoulli(logit_p=X @ b)", _logistic),
    "counts": Kind(f"{_SLOPES}k ~ Poisson(exp(X @ b))", _counts),
    "mixture": Kind(
        f"m[3] ~ Normal(0, 1); {_SCALE}z[len(y)] ~ Categorical([0.2, 0.3, 0.5]); y ~ Normal(m[z], s)",
        _mixture,
    ),
}
CASES = (
    ("regression", 50, 4000),
    ("hierarchy", 1000, 4000),
    ("logistic", 3000, 4000),
    ("counts", 3000, 4000),
    ("mixture", 1000, 4000),
    ("regression", 10_000, 1000),
    ("regression", 100_000, 400),
)


def _problem(kind: str, rows: int, draws: int) -> tuple[dict[str, Array], wb.Model, Any]:
    """The data, our model, and made-up draws: the time does not depend on their being the posterior's."""
    from arviz_base import from_dict

    generator = np.random.default_rng(SEED)
    data = {"X": generator.normal(size=(rows, PREDICTORS)), "g": generator.integers(GROUPS, size=rows)}
    data |= {"x": generator.normal(size=rows), "y": generator.normal(size=rows)}
    data |= {"flag": generator.integers(2, size=rows), "k": generator.poisson(2, rows)}
    model = wb.Model(KINDS[kind].text, data)
    shapes = {v.name: (CHAINS, draws // CHAINS, *v.node.shape) for v in model.graph.continuous}
    values = {name: generator.normal(name == "s", 0.1, shape) for name, shape in shapes.items()}
    return data, model, from_dict({"posterior": values})


def _measured(call: Callable[[], Any], repeats: int) -> dict[str, float]:
    seconds = min(timed(call)[1] for _ in range(repeats - 1))
    group, last = timed(call)
    (logs,) = group.data_vars.values()
    return {"seconds": min(seconds, last), "total": float(logs[-1, -1].sum())}


def _ours(kind: str, rows: int, draws: int) -> dict[str, float]:
    _, model, posterior = _problem(kind, rows, draws)

    def compute() -> Any:
        tree = posterior.copy()
        fitted = Fitted(model, parameter_values(model, tree, {}), Groups(tree), 0, 1, lambda *_: None)
        store_densities(fitted, "log_likelihood", pointwise_likelihood(model.posterior))
        fitted.groups.attach()
        return tree["log_likelihood"]

    return _measured(compute, 5)


def _peer(kind: str, rows: int, draws: int) -> dict[str, float]:
    import pymc as pm

    data, _, posterior = _problem(kind, rows, draws)
    with pm.Model() as model:
        KINDS[kind].build(pm, data)

    def compute(tree: Any) -> Any:
        return pm.compute_log_likelihood(tree, model=model, extend_inferencedata=False, progressbar=False)

    compiling = _measured(lambda: compute(posterior.isel(chain=[0], draw=[0])), 3)["seconds"]
    whole = _measured(lambda: compute(posterior), 2)
    return whole | {"seconds": whole["seconds"] - compiling, "compiling": compiling}


def run(plan: Plan) -> Section:
    peers = peer_figures(plan, "pointwise", lambda: [_peer(*case) for case in CASES])
    plan.require_ours()
    ours, cells, faults = [_ours(*case) for case in CASES], [], []
    for (kind, rows, draws), own, peer in zip(CASES, ours, peers, strict=True):
        if not np.isclose(own["total"], peer["total"], rtol=1e-8):
            faults.append(f"- {kind}, {rows:,} rows: **the log likelihoods differ**.")
        times = [figure(1000 * each["seconds"]) for each in (own, peer)]
        cells.append(
            [kind, f"{rows:,}", f"{draws:,}", *times, *held(peer["seconds"] / own["seconds"], TARGET)]
        )
    header = ["model", "rows", "draws", "ours, ms", "PyMC, ms", "ratio", "target", "result"]
    return Section([METHOD, table(header, cells), *faults], ours, bool(faults))
