"""Each row's leave-one-out estimate, from a log likelihood that may be on disk."""

from typing import Any

import numpy as np

from workbench.language.folding import Array
from workbench.results.diagnostics import arviz
from workbench.results.smoothing import Smoother
from workbench.results.tree_files import slabs
from workbench.tasks.threads import in_threads
from workbench.workflow.fitted import Fitted

SMOOTHED_ELEMENTS = 2**17


def relative_efficiency(fitted: Fitted) -> float:
    """As `arviz.loo` takes it: the mean ESS of the stored elements, as a share of the draws."""
    if fitted.chains == 1:
        return 1.0
    stored = [array.values for array in fitted.tree.children["posterior"].data_vars.values()]
    sizes = [
        np.ravel(arviz().ess(np.asarray(values, float), chain_axis=0, draw_axis=1, method="mean"))
        for values in stored
    ]
    return float(np.concatenate(sizes).mean()) / fitted.count


def _of_columns(columns: Array, smoother: Smoother, threads: int) -> Array:
    """From (draws, rows) to (3, rows), in parts so short that Ctrl-C need not wait."""
    step = max(SMOOTHED_ELEMENTS // len(columns), 1)

    def estimate(start: int) -> Array:
        # Read down the whole array, a column would miss the cache at every draw.
        rows = columns[:, start : start + step].copy().T.copy()
        found = np.full((3, len(rows)), np.nan)
        if (finite := np.isfinite(rows).all(axis=1)).any():
            found[:, finite] = smoother(rows if finite.all() else rows[finite])
        return found

    return np.hstack(list(in_threads(estimate, range(0, columns.shape[1], step), threads)))


def leave_out(fitted: Fitted, logs: Any, smoother: Smoother) -> Array:
    """From (chain, draw, *rows) to (3, *rows): elpd, p_loo and Pareto k. NaN where a value is not finite."""
    draws, found = fitted.count, np.empty((3, *logs.shape[2:]))
    blocks = slabs(logs.shape)
    for done, block in enumerate(blocks, 1):
        estimates = _of_columns(logs[:, :, *block].reshape(draws, -1), smoother, smoother.processes or 1)
        found[:, *block] = estimates.reshape(found[:, *block].shape)
        fitted.progress(done, len(blocks))
    return found
