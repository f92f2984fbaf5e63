"""The two rankings. Each maps a model's name to its figures, best first."""

from collections.abc import Mapping, Sequence
from math import hypot, inf
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.language.folding import Array
from workbench.quiet import ignoring_warnings
from workbench.results.diagnostics import arviz
from workbench.results.findings import findings_of

if TYPE_CHECKING:
    from xarray import DataTree

type Scores = dict[str, dict[str, float]]


def checked_for(tree: "DataTree", check: str) -> Mapping[str, Any] | None:
    """A check's figures. `exact` finds the evidence of a Bayes net unasked."""
    if (found := findings_of(tree).get(check)) is not None and not found.failed:
        return found.figures
    if check == "evidence" and "log_evidence" in tree.attrs:
        return {"log": float(tree.attrs["log_evidence"]), "se": 0.0}
    return None


def _row_scores(tree: "DataTree", outcomes: Sequence[str]) -> list[Array]:
    """Each outcome's elpd, row by row. One whose every cell is missing has none."""
    stored = tree.children["loo"].data_vars
    keys = (f"{name}_elpd" for name in outcomes)
    return [stored[key].values.ravel() if key in stored else np.empty(0) for key in keys]


def by_loo(trees: Mapping[str, "DataTree"], outcomes: Mapping[str, Sequence[str]]) -> Scores:
    """The differences from the best, their errors and the stacking weights are ArviZ's."""
    import arviz_stats
    import xarray
    from arviz_stats.utils import ELPDDataLOO

    rows = {name: np.concatenate(_row_scores(tree, outcomes[name])) for name, tree in trees.items()}
    # ArviZ takes their exponentials, and a shift that is the same for all models changes none of these.
    best = np.max(list(rows.values()), axis=0)
    shifted = {
        name: ELPDDataLOO(
            elpd=(elpd - best).sum(),
            se=0.0,
            p=0.0,
            n_samples=0,
            n_data_points=elpd.size,
            scale="log",
            warning=False,
            good_k=inf,
            elpd_i=xarray.DataArray(elpd - best),
        )
        for name, elpd in rows.items()
    }
    with ignoring_warnings():
        table = arviz_stats.compare(shifted, round_to="none")
    scores = {}
    for name, row in table.iterrows():
        shares = findings_of(trees[name])["loo"].figures["outcomes"]
        own = [shares[outcome] for outcome in outcomes[name] if outcome in shares]
        elpd, error, _, _ = arviz().loo_summary(rows[name], 0.0)
        scores[name] = {
            "elpd": float(elpd),
            "se": float(error),
            "p_loo": sum(share["p_loo"] for share in own),
            "elpd_diff": float(row["elpd_diff"]),
            "dse": float(row["dse"]),
            "weight": float(row["weight"]),
            "high_k": sum(share["high_k"] for share in own),
        }
    return scores


def by_evidence(found: Mapping[str, Mapping[str, Any]]) -> Scores:
    """Bayes factors are against the best, and probabilities take the models to be equally likely."""
    names = sorted(found, key=lambda name: -found[name]["log"])
    best = found[names[0]]
    odds = np.exp([found[name]["log"] - best["log"] for name in names])
    return {
        name: {
            "log": found[name]["log"],
            "se": found[name]["se"],
            "log_bayes_factor": found[name]["log"] - best["log"],
            "dse": 0.0 if name == names[0] else hypot(found[name]["se"], best["se"]),
            "probability": float(share),
        }
        for name, share in zip(names, odds / odds.sum(), strict=True)
    }
