"""A model with its data: read, checked and lowered to a tape."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter
from types import MappingProxyType
from typing import Any

import numpy as np

from cython_kernels.dispatch import LEVEL
from cython_kernels.tape.code import Loop
from cython_kernels.tape.tape import Tape
from workbench import limits
from workbench.compiler.densities import Posterior
from workbench.compiler.integration import integrate_out
from workbench.compiler.latents.planning import NotSummableError, plan
from workbench.compiler.latents.states import Latents
from workbench.compiler.symmetry.action import Symmetry
from workbench.compiler.symmetry.finding import find_symmetries
from workbench.data.columns import Dataset, Wanted
from workbench.data.description import describe_data
from workbench.data.hashing import hash_arrays
from workbench.data.load import load_data
from workbench.data.orders import as_fingerprinted
from workbench.display import Displayed
from workbench.errors import InputError, Source, did_you_mean
from workbench.foreign.adoption import adopt, is_foreign
from workbench.foreign.posterior import ForeignPosterior, needs_language
from workbench.foreign.reference import reference_in
from workbench.language.building import build
from workbench.language.folding import Array, Shape
from workbench.language.graph import Graph, Variable
from workbench.language.labels import find_labels
from workbench.language.outline import Outline
from workbench.language.simulation import simulate as simulate_graph
from workbench.language.syntax import parse
from workbench.library import model_source
from workbench.schema import Names, Schema
from workbench.tasks.blas import one_thread


class _Reading(Schema):
    observed: Names | None
    rewrites: bool


class Model(Displayed):
    """A model with its data, checked and ready to sample.

    `text` is model text, a path or a name from the library. Relative paths start at `base`.

    It may also be a model in Python, or `file.py:name` for one: a `pymc.Model`, a `LogDensity`, a function
    that makes either from the data, or a bare log density with `size`, `start` or `parameters`.

    `data` is a dict, a DataFrame, a path, or a list of these. The keywords are the config's keys.
    """

    obstacle: NotSummableError | None = None
    """Why the discrete latents cannot all be summed out. If so, `posterior` holds them too."""
    foreign: ForeignPosterior | None = None
    """The `posterior` of a model in Python. Its `graph` then has names and shapes, but no densities."""
    file_options: Mapping[str, Any] = MappingProxyType({})
    """How its files were read, as far as that holds for new rows too."""
    _layouts: tuple[str, ...] = ()
    _lowers_at_once = True

    @limits.within_means()
    @one_thread()
    def __init__(
        self,
        text: Any,
        data: Any = None,
        *,
        observed: Sequence[str] | None = None,
        simulate: Mapping[str, Any] | None = None,
        rewrites: bool = True,
        base: Path | None = None,
        size: int | None = None,
        start: Any = None,
        parameters: Mapping[str, Any] | None = None,
        gradient: Any = None,
    ) -> None:
        started = perf_counter()
        text = reference_in(text, base) or text
        own = {"size": size, "start": start, "parameters": parameters, "gradient": gradient}
        own = {key: value for key, value in own.items() if value is not None}
        if is_foreign(text):
            for key, value in (("observed", observed), ("simulate", simulate)):
                if value is not None:
                    raise needs_language(key, key=(key,))
            self._adopt(text, partial(load_data, data, base=base), own)
        else:
            for key in own:
                raise InputError(f"`{key}` is only for a log density in Python.", key=(key,))
            reading = _Reading.parse({"observed": observed, "rewrites": rewrites})
            self._read(model_source(text, base), data, reading.observed, simulate, reading.rewrites, base)
        self.load_seconds = perf_counter() - started

    def _read(
        self,
        source: Source,
        data: Any,
        observed: Sequence[str] | None,
        simulate: Mapping[str, Any] | None,
        rewrites: bool,
        base: Path | None,
    ) -> None:
        self.source = source
        self.outline = Outline(parse(self.source))
        dataset = load_data(data, self.outline.wanted(observed), base)
        self.columns, self._layouts, self.file_options = dataset.columns, dataset.layouts, dataset.options
        if simulate is None:
            self.graph = build(self.outline, dataset.columns, observed)
        else:
            self.graph = simulate_graph(self.outline, dataset.columns, observed, simulate)
        self.notices = dataset.notices + self.graph.notices
        self.posterior = self._compile(rewrites)

    def with_graph(self, graph: Graph, posterior: Posterior | None = None) -> "Model":
        """The model of another graph that this text and data gave, such as a part of this one.

        A graph with no latents may come with its `posterior`.
        """
        other = object.__new__(Model)
        other.source, other.outline, other.columns = self.source, self.outline, self.columns
        other.graph, other.notices = graph, graph.notices
        other.load_seconds, other.file_options = 0.0, self.file_options
        other.posterior = posterior or other._compile(self.posterior.rewrites)
        return other

    def _compile(self, rewrites: bool) -> Posterior:
        summing = None
        try:
            summing = plan(self.graph.terms, self.graph.latents) if self.graph.latents else None
        except NotSummableError as obstacle:
            self.obstacle = obstacle
        posterior = Posterior(self.graph, rewrites, plan=summing)
        if self._lowers_at_once:
            _ = posterior.program
        return posterior

    def _adopt(self, model: Any, read: Callable[[Wanted], Dataset], keywords: Mapping[str, Any]) -> None:
        self.foreign, dataset = adopt(model, read, keywords)
        self.posterior, self._layouts = self.foreign, dataset.layouts
        self.source, self.outline, self.graph = self.foreign.source, Outline([]), self.foreign.graph
        self.columns = dataset.columns
        self.notices = dataset.notices + self.graph.notices

    @property
    def parameters(self) -> dict[str, Shape]:
        """The shape of each parameter, by name."""
        return {variable.name: variable.node.shape for variable in self.graph.parameters}

    @property
    def observed(self) -> dict[str, Shape]:
        """The shape of each observed variable, by name."""
        return {variable.name: variable.node.shape for variable in self.graph.observed}

    @property
    def named(self) -> dict[str, Shape]:
        """The named values that depend on parameters."""
        return {name: value.shape for name, value in self.graph.named.items()}

    @property
    def truth(self) -> dict[str, Array]:
        """The values from which `simulate` drew the data."""
        return self.graph.truth

    @cached_property
    def data_hash(self) -> str:
        return hash_arrays(self.used_data)

    @cached_property
    def outcomes_hash(self) -> str:
        """Models that share it explain the same values, so their scores can be compared."""
        outcomes = {variable.name: variable.node.value for variable in self.graph.observed}
        return hash_arrays(outcomes) if outcomes else self.data_hash

    @property
    def used_data(self) -> dict[str, Any]:
        """The data that the model uses, as it was read or simulated, with any order of its labels."""
        used = self.columns if self.foreign else self.outline.used | self.outline.named.keys()
        arrays = as_fingerprinted({name: column for name, column in self.columns.items() if name in used})
        return arrays | {variable.name: variable.node.value for variable in self.graph.observed}

    @limits.within_means()
    def logp(self, values: Mapping[str, Any]) -> float:
        """The normalised log joint density at these values. Discrete latents without one are summed out."""
        if not isinstance(values, Mapping):
            raise InputError(f"`logp` takes a mapping from names to values, not a {type(values).__name__}.")
        for name in values.keys() - self.parameters.keys():
            raise InputError(f"`{name}` is not a parameter.{did_you_mean(str(name), self.parameters)}")
        summed = tuple(variable for variable in self.graph.latents if variable.name not in values)
        joint = self.foreign or self._joint(summed)
        point = [np.empty(0)]
        for variable in joint.variables:
            name, shape, levels = variable.name, variable.node.shape, variable.law.levels
            if name not in values:
                raise InputError(f"A value is needed for the parameter `{name}`.")
            try:
                value = np.broadcast_to(np.asarray(values[name], np.float64), shape).ravel()
            except (TypeError, ValueError, OverflowError):
                raise InputError(f"`{name}` needs numbers of shape {shape}.") from None
            point.append(value if levels is None else find_labels(levels, value))
            if variable.is_latent and not (np.isfinite(point[-1]) & (point[-1] == np.floor(point[-1]))).all():
                return -np.inf
        if self.foreign:
            return self.foreign.logp(np.concatenate(point))
        return float(Tape(joint.program).evaluate(np.concatenate(point)[None], with_gradient=False)[0][0])

    @cached_property
    def _joints(self) -> dict[tuple[Variable, ...], Posterior]:
        """By the latents that they sum out. With nothing to transform, `posterior` is one of them."""
        return {} if self.posterior.variables else {self.graph.latents: self.posterior}

    def _joint(self, summed: tuple[Variable, ...]) -> Posterior:
        if summed not in self._joints:
            try:
                summing = plan(self.graph.terms, summed)
            except NotSummableError as obstacle:
                cause = f"A value is needed for each discrete latent, since {obstacle.reason}."
                raise InputError(cause, obstacle.place) from None
            self._joints[summed] = Posterior(
                self.graph, self.posterior.rewrites, is_unconstrained=False, plan=summing
            )
        return self._joints[summed]

    @cached_property
    def latents(self) -> Latents:
        """The states of those that `posterior` sums out."""
        return Latents(self.posterior.plan, self.posterior.variables)

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The ways in which the states of its discrete latents are interchangeable."""
        return find_symmetries(self.posterior, self.latents) if self.graph.latents else ()

    @cached_property
    def reduced(self) -> Posterior:
        """The posterior with Normal effects integrated out, where that pays. Otherwise `posterior` itself."""
        return self.foreign or integrate_out(self.posterior) or self.posterior

    @cached_property
    def with_latents(self) -> Posterior:
        """The posterior in whose position the discrete latents are too."""
        return Posterior(self.graph, self.posterior.rewrites) if self.posterior.plan.steps else self.posterior

    def to_pymc(self, discrete: bool = False) -> Any:
        """The same model as a `pymc.Model`. Latents are summed out if they can be, unless `discrete`."""
        if self.foreign:
            return self.foreign.to_pymc()
        from workbench.compiler.pymc.model import to_pymc

        return to_pymc(self.graph, plan=None if discrete else self.posterior.plan)

    def describe(self) -> list[str]:
        """What is observed, and what is a parameter."""
        graph = self.graph
        groups = {
            "Observed": {variable.name: variable.value for variable in graph.observed},
            "Parameters": {variable.name: variable.value for variable in graph.continuous},
            "Discrete latents": {variable.name: variable.value for variable in graph.latents},
            "Named values": graph.named,
        }
        return [
            f"{title}: {', '.join(name + value.brackets for name, value in values.items()) or 'none'}"
            for title, values in groups.items()
            if values or (title in ("Observed", "Parameters") and not self.foreign)
        ]

    def describe_data(self) -> list[str]:
        """What was read."""
        names = self.outline.used | self.outline.named.keys() | self.observed.keys()
        used = {name: c.values for name, c in self.columns.items() if self.foreign or name in names}
        return describe_data(self._layouts, used, [name for name in self.columns if name not in used])

    def explain(self) -> list[str]:
        """How the density is computed."""
        if self.foreign:
            return [self.foreign.explain()]
        steps = self.posterior.program.gradient_steps
        count = sum(len(step.body) if isinstance(step, Loop) else 1 for step in steps)
        return [
            f"Rewrites: {', '.join(self.posterior.fired) or 'none'}",
            *([f"Rewrites under auto: {', '.join(self.reduced.fired)}"] if self.reduced.integrated else []),
            f"Tape: vectorised ({LEVEL}); dimensions: {self.posterior.size:,}; steps in a gradient: {count}",
        ]

    def __repr__(self) -> str:
        return f"<Model. {'. '.join(self.describe())}>"


class ModelForOneCall(Model):
    """Its posterior is lowered only if that call needs it, as a point estimate does not."""

    _lowers_at_once = False
