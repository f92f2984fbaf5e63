"""A sampler's fits side by side, as they are stored."""

import numpy as np

from workbench.calibration.replication import Fit, State
from workbench.lab.outcome import Outcome
from workbench.language.folding import Array

CAUSE_CHARACTERS = 300
_TYPES = {
    "ranks": np.int16,
    "ranked_draws": np.int16,
    "draws": np.int64,
    "ess": float,
    "divergences": np.int64,
    "cause": object,
    "state": np.int8,  # last, so that Ctrl-C leaves no fit half entered
}


class Records:
    """For each field of a `Fit`, an array with a row for each replication. Only the `seconds` are summed."""

    def __init__(self, label: str, replications: int, quantities: int) -> None:
        self.label, self.seconds, blank = label, 0.0, Fit(State.PENDING)
        self.resumed_from: int | None = None
        self._arrays = {
            name: np.full(
                (replications, quantities) if name == "ranks" else replications, getattr(blank, name), kind
            )
            for name, kind in _TYPES.items()
        }

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def having(self, state: State) -> Array:
        """The numbers of the replications."""
        return np.flatnonzero(self["state"] == state)

    def enter(self, number: int, fit: Fit) -> None:
        self.seconds += fit.seconds
        for name, rows in self._arrays.items():
            rows[number] = fit.cause[:CAUSE_CHARACTERS] if name == "cause" else getattr(fit, name)

    def arrays(self) -> dict[str, Array]:
        return {f"{self.label}/{name}": rows for name, rows in self._arrays.items()}

    def take_up(self, stored: Outcome) -> int:
        """Takes the stored fits, but for those that failed. It gives how many replications those need."""
        states = stored.arrays.get(f"{self.label}/state", np.empty(0))
        kept = np.flatnonzero(np.isin(states, (State.RANKED, State.UNUSABLE)))
        self.seconds = sum(run.figures["seconds"] for run in stored.runs if run.label == self.label)
        self.resumed_from = len(kept)
        if 0 < (needed := int(kept.max(initial=-1)) + 1) <= len(self["state"]):
            for name, rows in self.arrays().items():
                rows[kept] = stored.arrays[name][kept]
        return needed
