"""The distributions of single discrete latents, such as a net's nodes, for the page and the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, nan

import numpy as np

from workbench.language.folding import Array
from workbench.report.formats import figures
from workbench.report.selection import best_run
from workbench.results.diagnostics import TAILS
from workbench.results.elements import recorded
from workbench.results.summary import Run

MOST_LISTED_STATES = 8  # a latent with more gets a picture, and a sentence in the terminal
MOST_MARGINALS = 40


@dataclass(frozen=True)
class Marginal:
    """`shares` has, by label, the share of a run's draws in each of `states`."""

    name: str
    states: Array
    probabilities: Array
    shares: Mapping[str, Array]
    truth: float = nan

    @property
    def is_listed(self) -> bool:
        return len(self.states) <= MOST_LISTED_STATES

    @property
    def interval(self) -> tuple[float, float]:
        first, last = self.states[np.searchsorted(np.cumsum(self.probabilities), TAILS)]
        return first, last

    @property
    def sentence(self) -> str:
        top, (first, last) = self.probabilities.argmax(), self.interval
        return (
            f"`{self.name}` is most probably {self.states[top]} ({chance(self.probabilities[top])}), "
            f"and from {first} to {last} with a probability of 0.9 or more."
        )

    def rows(self, labels: Sequence[str]) -> list[list[str]]:
        """Each state, its probability, and its share in each of these runs."""
        columns = [self.probabilities, *(self.shares.get(label) for label in labels)]
        return [
            [str(state), *("-" if column is None else chance(column[number]) for column in columns)]
            for number, state in enumerate(self.states)
        ]


@dataclass(frozen=True)
class Marginals:
    """`source` is the run that gives the probabilities, and `labels` are the runs with shares."""

    source: Run
    each: list[Marginal]
    labels: list[str]
    total: int
    log_evidence: float | None

    @property
    def is_exact(self) -> bool:
        return self.source.method == "exact"

    @property
    def listed(self) -> list[Marginal]:
        return [marginal for marginal in self.each if marginal.is_listed]

    @property
    def evidence(self) -> str:
        if self.log_evidence is None:
            return ""
        plain = f"{figures(exp(self.log_evidence), 6)}; " * (abs(self.log_evidence) < 700)
        return f"Evidence, the probability of the data: {plain}its log is {self.log_evidence:z.6f}."


def chance(probability: float) -> str:
    return f"{probability:.1e}" if 0 < probability < 5e-5 else f"{probability:.4f}"


def marginals(runs: Sequence[Run]) -> Marginals:
    """Of the scalar latents in these finished runs."""
    best = best_run(runs)
    assert best.tree is not None
    groups = best.tree.children
    summed = groups["latent_states"].data_vars if "latent_states" in groups else {}
    sampled = [run for run in runs if run.method != "exact"]
    names = [
        name
        for name in recorded(best.tree, "latents")
        if name in best.estimates
        or (f"{name}_probability" in summed and summed[f"{name}_probability"].ndim == 1)
    ]
    found = []
    for name in names[:MOST_MARGINALS]:
        draws = {run.label: run.estimates[name].element.draws for run in runs if name in run.estimates}
        if (table := summed.get(f"{name}_probability")) is not None:
            order = np.argsort(levels := table[table.dims[0]].values)
            states, probabilities = levels[order], table.values[order]
        else:
            states = np.unique(np.concatenate([each.ravel() for each in draws.values()]))
            probabilities = _shares(draws[best.label], states)
        states = states if (states % 1).any() else states.astype(np.int64)
        shares = {run.label: _shares(draws[run.label], states) for run in sampled if run.label in draws}
        truth = best.estimates[name].element.truth if name in best.estimates else nan
        if np.isfinite(probabilities).all():
            found.append(Marginal(name, states, probabilities, shares, truth))
    labels = [run.label for run in sampled if any(run.label in each.shares for each in found)]
    evidence = best.tree.attrs.get("log_evidence") if "observed_data" in groups else None
    return Marginals(best, found, labels, len(names), None if evidence is None else float(evidence))


def _shares(draws: Array, states: Array) -> Array:
    return np.bincount(np.searchsorted(states, draws.ravel()), minlength=len(states)) / draws.size
