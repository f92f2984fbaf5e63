"""Calibration fits in a second, against loops that reuse one compiled PyMC or nutpie model."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import workbench as wb
from benchmarks.made_up import SEED
from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed
from workbench.language.folding import Array

TITLE = "Calibration"
FITS, ROWS, RANKED = 1000, 50, 99
WARMUP, DRAWS = 300, 300
X = np.random.default_rng(SEED).normal(size=ROWS)
MODEL = "a ~ Normal(0, 1); b ~ Normal(0, 1); sigma ~ HalfNormal(1); y ~ Normal(a + b * x, sigma)"

METHOD = f"""\
A regression with 3 parameters and {ROWS} rows, on one core. Each fit simulates data, runs one chain for \
{DRAWS} draws, and ranks the parameters and the log likelihood among {RANKED} of them. Ours is a whole \
`wb.run` with the defaults and no report: it includes building the model, measuring each fit's ESS and \
drawing more if that is short, the tests and the files. A peer compiles once, which is not timed, takes each \
data set through a shared variable, tunes for only {WARMUP} steps, keeps a raw trace and checks nothing. \
PyMC runs as a bare loop over one `NUTS` step, without `pm.sample`. Each rate is the best of 3 repeats. \
Coverage is that of the 90% intervals, which shows that each loop does calibrate."""

type Fitter = Callable[[Array, np.random.Generator], Array]
"""From an outcome to (draws, 3)."""


def _pymc_model() -> Any:
    import pymc as pm

    with pm.Model() as model:
        a, b, sigma = pm.Normal("a", 0, 1), pm.Normal("b", 0, 1), pm.HalfNormal("sigma", 1)
        pm.Normal("outcome", a + b * X, sigma, observed=pm.Data("y", X))
    return model


def _pymc() -> Fitter:
    import pymc as pm

    model = _pymc_model()
    step, start = pm.NUTS(model=model), model.initial_point()
    untuned = step.sampling_state

    def fit(y: Array, generator: np.random.Generator) -> Array:
        model["y"].set_value(y)
        step.sampling_state, point, rows = untuned, start, []
        step.setup_chain(generator, WARMUP, DRAWS)
        for number in range(WARMUP + DRAWS):
            if number == WARMUP:
                step.stop_tuning()
            point = step.step(point)[0]
            rows.append((point["a"], point["b"], np.exp(point["sigma_log__"])))
        return np.array(rows[WARMUP:])

    return fit


def _nutpie() -> Fitter:
    import nutpie

    compiled = nutpie.compile_pymc_model(_pymc_model())
    quiet = {"progress_bar": False, "save_warmup": False, "return_raw_trace": True}

    def fit(y: Array, generator: np.random.Generator) -> Array:
        settings = {"tune": WARMUP, "draws": DRAWS, "seed": int(generator.integers(2**62)), **quiet}
        (draws,), _ = nutpie.sample(compiled.with_data(y=y), chains=1, cores=1, **settings).get_arrow_trace()
        return np.column_stack([draws[name].to_numpy() for name in ("a", "b", "sigma")])

    return fit


def _loop(fit: Fitter, fits: int) -> float:
    """The coverage."""
    generator, ranks = np.random.default_rng(SEED), []
    for _ in range(fits):
        a, b, scale = generator.normal(size=3)
        y = generator.normal(a + b * X, abs(scale))
        rows = np.vstack([(a, b, abs(scale)), fit(y, generator)[:: DRAWS // RANKED][-RANKED:]])
        squares = np.square(y - rows[:, :1] - rows[:, 1:2] * X).sum(axis=1)
        values = np.column_stack([rows, -ROWS * np.log(rows[:, 2]) - squares / (2 * rows[:, 2] ** 2)])
        ranks.append((values[1:] < values[0]).sum(axis=0))
    return float(np.mean(np.abs((np.array(ranks) + 0.5) / (RANKED + 1) - 0.5) < 0.45))


def _calibrate(fits: int) -> float:
    config = {"kind": "calibration", "model": MODEL, "data": {"x": X}, "replications": fits, "seed": SEED}
    with TemporaryDirectory() as folder:
        (run,) = wb.run(config, folder, report=False, cores=1, quiet=True).runs
    coverages = [each["coverage"]["0.9"] for each in run.figures["quantities"].values()]
    return float(np.mean(coverages)) if run.status == "ok" and run.figures["ranked"] == fits else np.nan


def _measured(calibrate: Callable[[int], float], fits: int) -> dict[str, float]:
    calibrate(2)  # imports, and lazy compiling
    coverages, seconds = zip(*(timed(lambda: calibrate(fits)) for _ in range(3)), strict=True)
    return {"fits": fits, "rate": fits / min(seconds), "coverage": coverages[0]}


def _peer(make: Callable[[], Fitter], fits: int) -> dict[str, float]:
    fit = make()
    return _measured(lambda count: _loop(fit, count), fits)


PEERS = {"PyMC": (_pymc, 40, 20), "nutpie": (_nutpie, FITS, 3)}
"""Each with its number of fits, and our target."""


def run(plan: Plan) -> Section:
    peers = peer_figures(plan, "calibration", lambda: {n: _peer(*each[:2]) for n, each in PEERS.items()})
    plan.require_ours()
    ours = _measured(_calibrate, FITS)

    def cells(name: str, own: dict[str, float]) -> list[str]:
        return [name, f"{own['fits']:,}", figure(own["rate"]), f"{own['coverage']:.1%}"]

    rows = [[*cells("ours", ours), "", "", ""]]
    rows += [[*cells(n, own), *held(ours["rate"] / own["rate"], PEERS[n][2])] for n, own in peers.items()]
    header = ["loop", "fits", "fits a second", "coverage", "ours over it", "target", "result"]
    faults = ["- **Our calibration did not pass**."] * bool(np.isnan(ours["coverage"]))
    return Section([METHOD, table(header, rows), *faults], ours, bool(faults))
