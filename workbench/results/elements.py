"""A run's DataTree, read one scalar at a time."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from workbench.results import diagnostics
from workbench.results.diagnostics import Convergence, Draws

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True, eq=False)
class Element:
    """One scalar of a stored variable. What is costly is computed when first asked for, and once."""

    name: str  # as ArviZ writes it: `theta[Choate]`
    variable: str
    position: int  # in the flattened variable
    draws: Draws
    is_parameter: bool = True
    is_fixed: bool = False
    truth: float = nan
    exact_mean: float = nan
    exact_sd: float = nan

    @property
    def is_scalar(self) -> bool:
        return self.name == self.variable

    @cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.draws).all())

    @cached_property
    def is_constant(self) -> bool:
        """Constant by construction. Any other parameter that keeps one value is stuck."""
        return self.is_fixed if self.is_parameter else diagnostics.is_constant(self.draws)

    @cached_property
    def is_judged(self) -> bool:
        """Whether its R-hat and ESS count towards the verdict."""
        if not self.is_finite or self.is_constant:
            return False
        return self.is_parameter or not diagnostics.is_rare_event(self.draws)

    @cached_property
    def convergence(self) -> Convergence:
        return Convergence() if self.is_constant else diagnostics.convergence(self.draws)


def recorded(tree: "DataTree", name: str) -> Any:
    """A root attribute that holds JSON; empty if the run has none."""
    return json.loads(tree.attrs.get(name, "{}"))


def sampler_statistic(tree: "DataTree", name: str) -> NDArray[Any] | None:
    """A variable of `sample_stats`, shaped (chain, draw, ...), if this sampler records it."""
    if "sample_stats" not in tree.children or name not in tree.children["sample_stats"].data_vars:
        return None
    return np.asarray(tree["sample_stats"][name].values)


def acceptance(tree: "DataTree") -> float:
    """The mean probability of accepting a proposal; NaN for a sampler that makes none."""
    rates = sampler_statistic(tree, "acceptance_rate")
    known = np.empty(0) if rates is None else rates[np.isfinite(rates)]
    return float(known.mean()) if known.size else nan


def elements_of(tree: "DataTree") -> list[Element]:
    """Every stored scalar, in the order of the model."""
    posterior = tree.children["posterior"].dataset
    parameters, fixed, truths, closed_forms = (
        recorded(tree, name) for name in ("parameters", "fixed", "truth", "closed_form")
    )
    elements = []
    for key, array in posterior.data_vars.items():
        variable = str(key)
        labels = product(*([str(label) for label in array[dim].values] for dim in array.dims[2:]))
        names = [f"{variable}[{', '.join(label)}]" if label else variable for label in labels]
        form = closed_forms.get(variable, {})
        truth, mean, sd = (
            np.broadcast_to(np.asarray(values, dtype=float).ravel(), len(names)).tolist()
            for values in (truths.get(variable), form.get("mean"), form.get("sd"))
        )
        is_parameter = variable in parameters or "parameters" not in tree.attrs
        constants = set(fixed.get(variable, ()))
        elements += [
            Element(names[i], variable, i, draws, is_parameter, i in constants, truth[i], mean[i], sd[i])
            for i, draws in enumerate(diagnostics.scalars(array.values))
        ]
    return elements
