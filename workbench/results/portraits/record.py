"""Portraits, and their place in a run's DataTree."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from workbench.language.folding import Array

if TYPE_CHECKING:
    from xarray import DataTree

GROUP = "portraits"


@dataclass(frozen=True)
class Portrait:
    """The content of one picture. `facts` go into JSON, and `arrays` are of numbers."""

    kind: str
    facts: Mapping[str, Any]
    arrays: Mapping[str, Array] = field(default_factory=dict)


def store(tree: "DataTree", portraits: Sequence[Portrait]) -> None:
    import xarray

    variables = {
        f"{number}_{name}": ([f"{number}_{name}_{axis}" for axis in range(array.ndim)], array)
        for number, portrait in enumerate(portraits)
        for name, array in portrait.arrays.items()
    }
    contents = json.dumps([(each.kind, each.facts, list(each.arrays)) for each in portraits])
    tree[GROUP] = xarray.DataTree(xarray.Dataset(variables, attrs={"contents": contents}))


def stored(tree: "DataTree | None") -> list[Portrait]:
    if tree is None or GROUP not in tree.children:
        return []
    group = tree.children[GROUP]
    return [
        Portrait(kind, facts, {name: group.dataset[f"{number}_{name}"].values for name in names})
        for number, (kind, facts, names) in enumerate(json.loads(group.attrs["contents"]))
    ]
