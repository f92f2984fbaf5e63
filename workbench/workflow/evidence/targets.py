"""A run's posterior as a density to integrate: on unconstrained values, with one numbering of its states."""

from collections.abc import Sequence
from functools import cached_property
from math import lgamma

import numpy as np

from workbench.compiler.densities import Posterior
from workbench.compiler.functions import split
from workbench.compiler.symmetry.relabelling import Labelling, relabel
from workbench.language.folding import Array
from workbench.samplers.centring import recentre
from workbench.samplers.driver import Stage
from workbench.workflow.evidence.bridge import Target
from workbench.workflow.evidence.mirrors import mirrored
from workbench.workflow.fitted import Fitted


class Targets:
    """With K interchangeable states, relabelling cuts the space into K! regions of equal mass, whether or
    not their modes are apart. The draws are moved into one, and the density is 0 outside it.
    """

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, model = fitted, fitted.model
        self._symmetries = model.symmetries
        self.log_copies = sum(lgamma(symmetry.count + 1) for symmetry in self._symmetries)
        self.posterior = model.posterior if self._symmetries else model.reduced
        count = fitted.chains * fitted.draws
        self._values = {v.name: fitted.values[v.name].reshape(count, -1) for v in self.posterior.variables}
        self._labellings: Sequence[Labelling] = ()
        if self._symmetries:
            self._labellings = relabel(model.graph, self._symmetries, self._values)[1]
            self._values = self._relabelled(self._values)

    def _relabelled(self, values: dict[str, Array]) -> dict[str, Array]:
        return relabel(self._fitted.model.graph, self._symmetries, values, self._labellings, False)[0]

    @cached_property
    def plain(self) -> Target:
        return self._target(self.posterior)

    def mirrored(self) -> str | None:
        """A part of a parameter whose other sign is another mode that fits alike."""
        posterior, density = self.posterior, self.plain.log_density
        return mirrored(posterior.variables, self._values, lambda rows: density(posterior.positions(rows)))

    def all(self, generator: np.random.Generator) -> list[Target]:
        """Hierarchical effects are nearer a Normal once they are centred as `auto` would."""
        plain = self.plain
        centred = recentre(Stage(self.posterior, plain.draws[:, -1]), generator).posterior
        return [plain] if centred is self.posterior else [plain, self._target(centred)]

    def _target(self, posterior: Posterior) -> Target:
        tape, variables = posterior.trial_density(), posterior.variables
        constrain = posterior.function([v.node for v in variables]) if self._symmetries else None

        def log_density(points: Array) -> Array:
            logs = np.nan_to_num(tape.evaluate(points, False)[0], nan=-np.inf, neginf=-np.inf)
            if constrain is not None and (rows := np.flatnonzero(logs > -np.inf)).size:
                pieces = split(constrain.flat(points[rows]), [(v.node.size,) for v in variables])
                values = {v.name: piece for v, piece in zip(variables, pieces, strict=True)}
                moved = self._relabelled(values)
                is_moved = np.any([(moved[name] != values[name]).any(axis=1) for name in values], axis=0)
                logs[rows[is_moved]] = -np.inf
            return np.asarray(logs)

        def gradient(points: Array) -> Array:
            return tape.evaluate(points)[1] if posterior.has_gradient else np.full_like(points, np.nan)

        points = posterior.positions(np.hstack([self._values[v.name] for v in variables]))
        draws = points.reshape(self._fitted.chains, self._fitted.draws, -1)
        return Target(log_density, gradient, draws)
