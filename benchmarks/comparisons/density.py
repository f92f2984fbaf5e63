"""A cross-validated kernel density, against scikit-learn's grid search."""

from functools import partial
from statistics import median
from typing import Any

import numpy as np

import workbench as wb
from benchmarks.made_up import SEED
from benchmarks.plan import Plan, Section
from benchmarks.saved import peer_figures
from benchmarks.tables import figure, held, table
from benchmarks.timing import timed
from workbench.language.folding import Array

TITLE = "Kernel density"
TARGET = 20
ROWS, PEER_ROWS = (1000, 10_000, 100_000), (1000, 10_000)
BANDWIDTHS = np.geomspace(0.03, 1, 20)
FOLDS = 5
PEER_TOLERANCE = 1e-4

METHOD = f"""\
A mixture of two Normals, the Gaussian kernel, and the likelihood at each of {len(BANDWIDTHS)} bandwidths. \
Ours leaves out each row in turn. scikit-learn's `GridSearchCV` has {FOLDS} folds, since it refits its tree \
for each, and `rtol={PEER_TOLERANCE}`, which is faster than its default. **It is timed at up to \
{PEER_ROWS[-1]:,} rows, and the last ratio sets that time against ours on {ROWS[-1]:,}.** "Default" is \
`wb.density(x)`, which finds its own bandwidths, and its values on the grid."""


def _sample(rows: int) -> Array:
    generator = np.random.default_rng(SEED)
    return np.where(generator.random(rows) < 0.4, -2, 1.5) + generator.normal(size=rows)


def run(plan: Plan) -> Section:
    peers = peer_figures(plan, "density", lambda: {str(rows): _peer(_sample(rows)) for rows in PEER_ROWS})
    plan.require_ours()
    ours = {rows: _ours(plan, _sample(rows)) for rows in ROWS}
    cells, faults = [], []
    for rows, own in ours.items():
        peer_rows = min(rows, PEER_ROWS[-1])
        peer = peers[str(peer_rows)]
        # Folds train on fewer rows, so their scores are a little lower.
        if rows == peer_rows and abs(own["score"] - peer["score"]) > 0.01:
            faults.append(f"- {rows:,} rows: **the best scores differ**.")
        times = [figure(seconds) for seconds in (own["default"], own["seconds"], peer["seconds"])]
        cells.append([f"{rows:,}", *times, f"{peer_rows:,}", *held(peer["seconds"] / own["seconds"], TARGET)])
    header = ["rows", "default, s", "ours, s", "scikit-learn, s", "its rows", "ratio", "target", "result"]
    return Section([METHOD, table(header, cells), *faults], ours, bool(faults))


def _ours(plan: Plan, x: Array) -> dict[str, float]:
    search = partial(wb.density, x, candidates=BANDWIDTHS, criterion="likelihood")
    curve = search().curve
    assert curve is not None
    return {
        "score": -float(curve.scores.min()),
        "seconds": median(timed(search)[1] for _ in range(plan.seeds)),
        "default": median(timed(lambda: wb.density(x).values)[1] for _ in range(plan.seeds)),
    }


def _peer(x: Array) -> dict[str, Any]:
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KernelDensity

    search = GridSearchCV(KernelDensity(rtol=PEER_TOLERANCE), {"bandwidth": BANDWIDTHS}, cv=FOLDS)
    seconds = timed(lambda: search.fit(x[:, None]))[1]
    return {"seconds": seconds, "score": search.best_score_ * FOLDS / len(x)}
