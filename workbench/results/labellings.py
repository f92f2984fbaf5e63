"""How a run's states were numbered: in its tree, and in words."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.compiler.symmetry.action import Symmetry
from workbench.compiler.symmetry.relabelling import Labelling
from workbench.language.cells import listing
from workbench.results.elements import recorded

if TYPE_CHECKING:
    from xarray import DataTree

    from workbench.results.summary import Run


def labelling_attributes(symmetries: Sequence[Symmetry], labellings: Sequence[Labelling]) -> dict[str, str]:
    records = [
        {
            "latents": [latent.name for latent in symmetry.latents],
            "ordered_by": labelling.keys,
            "centres": labelling.centres.tolist(),
            "variances": labelling.variances.tolist(),
        }
        for symmetry, labelling in zip(symmetries, labellings, strict=True)
    ]
    return {"relabelled": json.dumps(records)} if records else {}


def labellings_of(tree: "DataTree") -> list[Labelling]:
    """For other runs of the same model to follow."""
    return [
        Labelling(np.array(record["centres"]), np.array(record["variances"]), tuple(record["ordered_by"]))
        for record in recorded(tree, "relabelled")
    ]


def leading_labellings(runs: Sequence["Run"]) -> list[Labelling]:
    """Those that an experiment's next run should follow: the first sound run's, or else the first's."""
    trees = [run.tree for run in sorted(runs, key=lambda run: run.status != "ok") if run.tree is not None]
    return labellings_of(trees[0]) if trees else []


def relabelled(tree: "DataTree") -> list[dict[str, Any]]:
    """The latents that were relabelled together, and the variables that set their states' order."""
    return [
        {key: record[key] for key in ("latents", "ordered_by")} for record in recorded(tree, "relabelled")
    ]


def relabelling_notes(tree: "DataTree") -> list[str]:
    return [
        f"The model is symmetric in the states of {listing(record['latents'])}, so the draws were relabelled "
        f"against label switching, in order of {listing(record['ordered_by'])}."
        for record in relabelled(tree)
    ]
