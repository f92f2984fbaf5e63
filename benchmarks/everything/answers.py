"""A job's result as figures with errors, and whether two sides' answers agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

STANDARD_ERRORS = 5  # as in `checks`, which would load ArviZ into every script
ROUNDING = 1e-6
CHECKED_ELEMENTS = 10  # of each variable
LEAST_ESS = 50  # below which errors are so wide that any answer would pass


@dataclass(frozen=True)
class Answer:
    """Figures, and their standard errors. With an `ess`, times are compared for each effective draw."""

    values: list[float]
    errors: list[float]
    ess: float | None = None


def figures(values: Any, errors: Any = 0.0) -> Answer:
    values, errors = np.broadcast_arrays(np.ravel(values).astype(float), np.ravel(errors).astype(float))
    return Answer(values.tolist(), errors.tolist())


def mean_of(values: Any) -> Answer:
    """Of independent draws."""
    return figures(np.mean(values), np.std(values) / np.sqrt(np.size(values)))


def moments_of(draws: Mapping[str, Any], by_ess: bool = False) -> Answer:
    """The means and mean squares of the first elements of arrays that are (chain, draw, ...)."""
    from benchmarks.checks import least_ess, moments

    arrays = {name: np.asarray(draws[name], float) for name in sorted(draws)}
    first = {name: each.reshape(*each.shape[:2], -1)[..., :CHECKED_ELEMENTS] for name, each in arrays.items()}
    values, errors = np.reshape(list(moments(first).values()), (-1, 2)).T
    return Answer(values.tolist(), errors.tolist(), least_ess(first)[0] if by_ess else None)


def posterior_of(tree: Any, by_ess: bool = True) -> Answer:
    """Of the continuous parameters, without a peer's transformed copies."""
    variables = tree["posterior"].data_vars.items()
    return moments_of({n: v for n, v in variables if v.dtype.kind == "f" and not n.endswith("__")}, by_ess)


def disagreement(ours: Answer, theirs: Answer) -> str | None:
    if len(ours.values) != len(theirs.values):
        return f"ours has {len(ours.values)} figures, and the peer's {len(theirs.values)}"
    for side, answer in (("our", ours), ("the peer's", theirs)):
        if answer.ess is not None and answer.ess < LEAST_ESS:
            return f"{side} chains mix too slowly to be checked"
    errors = np.hypot(ours.errors, theirs.errors)
    for mine, other, error in zip(ours.values, theirs.values, errors, strict=True):
        if not abs(mine - other) <= STANDARD_ERRORS * error + ROUNDING * abs(other) < np.inf:
            return f"ours has {mine:.7g} and the peer {other:.7g}, with an error of {error:.2g}"
    return None
