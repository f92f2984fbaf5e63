"""A sampler's fits side by side, as they are stored."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np

from workbench.calibration.replication import Fit, State
from workbench.language.folding import Array

CAUSE_CHARACTERS = 300
_TYPES = {"state": np.int8, "cause": object, "ranks": np.int16, "ess": float, "seconds": float}


class Records:
    """For each field of a `Fit`, an array with a row for each replication."""

    def __init__(self, label: str, replications: int, quantities: int) -> None:
        self.label, blank = label, Fit(State.PENDING)
        self.resumed_from: int | None = None
        self._arrays = {
            field.name: np.full(
                (replications, quantities) if field.name == "ranks" else replications,
                getattr(blank, field.name),
                _TYPES.get(field.name, np.int64),
            )
            for field in fields(Fit)
        }

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def having(self, state: State) -> Array:
        """The numbers of the replications."""
        return np.flatnonzero(self["state"] == state)

    def enter(self, number: int, fit: Fit) -> None:
        """The state comes last, so that Ctrl-C leaves no fit half entered."""
        for name, rows in reversed(self._arrays.items()):
            rows[number] = fit.cause[:CAUSE_CHARACTERS] if name == "cause" else getattr(fit, name)

    def arrays(self) -> dict[str, Array]:
        return {f"{self.label}/{name}": rows for name, rows in self._arrays.items()}

    def take_up(self, stored: Mapping[str, Array]) -> int:
        """Takes the stored fits, but for those that failed. It gives how many replications those need."""
        kept = np.flatnonzero(np.isin(stored.get(f"{self.label}/state", []), (State.RANKED, State.UNUSABLE)))
        self.resumed_from = len(kept)
        if 0 < (needed := int(kept.max(initial=-1)) + 1) <= len(self["state"]):
            for name, rows in self.arrays().items():
                rows[kept] = stored[name][kept]
        return needed
