"""What a calibration needs of a model: draws of truths with their data, and the model given such data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.calibration.censoring import with_limits
from workbench.calibration.template import Template
from workbench.compiler.blanks import BlankPosterior
from workbench.compiler.forward import Batched
from workbench.compiler.latents.planning import plan
from workbench.errors import InputError
from workbench.language.folding import Array
from workbench.language.graph import Graph, Role
from workbench.language.laws import total
from workbench.language.nodes import constant
from workbench.model import Model
from workbench.samplers.catalogue import holds_latents, runner_for
from workbench.samplers.pymc import PymcRunner
from workbench.samplers.runner import Request, Runner
from workbench.workflow.prior_predictive.tangles import draw_by_rejection, is_tangled
from workbench.workflow.replication import Replicator
from workbench.workflow.replication.indices import with_live_indices

if TYPE_CHECKING:
    from workbench.samplers.pymc_compilation import Compilation

BLOCK = 64  # replications
MOST_BLANK_COST = 1000
"""Nanoseconds for a gradient. Below this, a fit's gradients together cost less than rewriting its density."""

type Values = dict[str, Array]


@dataclass(frozen=True)
class Simulated:
    """Each parameter's elements and each outcome's values, along a first axis of replications."""

    truth: Values
    data: Values
    log_likelihood: Array


class Simulator(ABC):
    """For one thread. It draws `block` replications at a time. `named` are ranked beside the parameters."""

    block: int

    def __init__(self, model: Model, named: Sequence[str]) -> None:
        self.model, self.named = model, named
        self._compilations: dict[str, Compilation] = {}

    @abstractmethod
    def draw(self, generator: np.random.Generator) -> Simulated:
        """A draw that fails has values at which the log likelihood is not finite."""

    @abstractmethod
    def given(self, data: Values) -> Model:
        """It may be valid only until the next call."""

    @abstractmethod
    def derived(self, points: Mapping[str, Array], data: Values) -> list[Array]:
        """The `named` values and then the log likelihood, at rows of each parameter's elements."""

    def runner(self, request: Request) -> Runner:
        """For the model that was last `given`."""
        runner = runner_for(request)
        if isinstance(runner, PymcRunner):
            runner.earlier = self._compilation(request)
        return runner

    def _compilation(self, request: Request) -> "Compilation":
        from workbench.samplers.pymc_compilation import Compilation

        if (label := request.sampler.label) not in self._compilations:
            self._compilations[label] = Compilation(partial(self._translate, request))
        return self._compilations[label]

    def _translate(self, request: Request, twins: bool) -> Any:
        """A `pymc.Model` that follows the data. A model in Python needs no translation."""
        raise NotImplementedError


def refusal(cause: str, advice: str) -> str:
    return f"Calibration draws from the model, but {cause}. {advice}"


def _obstacles(graph: Graph) -> Iterator[InputError]:
    for term in (term for term in graph.terms if term.role is Role.TARGET):
        yield InputError(refusal("nothing can be drawn from `target +=`", "Write it with `~`."), term.place)
    for variable in graph.parameters:
        if variable.is_improper:
            cause = f"`{variable.name}` has an improper prior"
            yield InputError(refusal(cause, "Give it a proper one, such as a wide `Normal`."), variable.place)
        elif is_tangled(variable) and not variable.law.distribution.is_proper:
            cause = (
                f"`Flat` is not normalised between bounds that depend on parameters, as `{variable.name}` has"
            )
            yield InputError(refusal(cause, "Write `Uniform`."), variable.place)
    for variable in (each for each in graph.observed if each.law.is_unnormalised):
        cause = f"the density of `{variable.name}` is not normalised, since its ordered elements are unlike"
        yield InputError(refusal(cause, "Leave out `ordered=True`."), variable.place)


class GraphSimulator(Simulator):
    """For a model in the workbench's language."""

    def __init__(self, model: Model, named: Sequence[str]) -> None:
        super().__init__(model, named)
        for obstacle in _obstacles(model.graph):
            raise obstacle
        live = with_live_indices(model.graph, model.outline, model.columns)
        graph = replace(live, observed=tuple(replace(v, law=with_limits(v.law)) for v in live.observed))
        self._template = template = Template(graph, list(model.parameters))
        self._tangled = [variable for variable in graph.parameters if is_tangled(variable)]
        self._graph = graph
        # An outcome that is also a latent is drawn once, as that.
        self._drawn = {v.name: v for v in (*graph.observed, *graph.parameters) if not v.is_imputed}
        first = self._tangle(np.random.default_rng(0), BLOCK)
        self._replicator = Replicator(graph, list(self._drawn.values()), first)
        self.block = min(BLOCK, self._replicator.block)
        likelihood = [t for t in template.graph.terms if t.role is Role.LIKELIHOOD]
        parts = [part for term in likelihood if term.law for part in term.law.log_density(term.value)]
        outputs = [*(template.graph.named[name].node for name in named), total([constant(0.0), *parts])]
        self._derive = Batched.of(outputs)
        self._names = {variable.node: variable.name for variable in template.graph.parameters}
        self._shared: dict[str, Any] = {}

    def _tangle(self, generator: np.random.Generator, count: int) -> Values:
        if (values := draw_by_rejection(self._graph, self._tangled, generator, count)) is None:
            variable = self._tangled[0]
            cause = f"draws of `{variable.name}` are too seldom in order"
            advice = "Give its elements one prior, or priors whose centres increase."
            raise InputError(refusal(cause, advice), variable.place)
        return values

    def draw(self, generator: np.random.Generator) -> Simulated:
        count, template = self.block, self._template
        drawn = self._replicator.draw(generator, count, self._tangle(generator, count))
        values = {name: np.asarray(each, float) for name, each in zip(self._drawn, drawn, strict=True)}
        values |= {cells: values[name][:, template.gaps[name]] for name, cells in template.imputed.items()}
        truth = {name: values[name].reshape(count, -1) for name in self.model.parameters}
        data = {name: np.where(gaps, np.nan, values[name]) for name, gaps in template.gaps.items()}
        return Simulated(truth, data, self.derived(truth, data)[-1])

    def given(self, data: Values) -> Model:
        self._data = data
        for name, variable in self._shared.items():
            variable.set_value(data[name])
        graph = self._template.closed(data)
        if self._blank is None:
            return self.model.with_graph(graph)
        values = [data[name] for name in self._template.inputs]
        return self.model.with_graph(graph, self._blank.filled(graph, values))

    @cached_property
    def _blank(self) -> BlankPosterior | None:
        """None where compiling for each data set is needed, or may pay."""
        template = self._template
        if template.graph.latents or not template.has_fixed_priors:
            return None
        blank = BlankPosterior(template.graph, self.model.posterior.rewrites, list(template.inputs.values()))
        return blank if blank.cost <= MOST_BLANK_COST else None

    def _translate(self, request: Request, twins: bool) -> Any:
        from pytensor import shared

        from workbench.compiler.pymc.model import to_pymc

        graph, data = self._template.graph, self._data
        self._shared = self._shared or {name: shared(x, shape=x.shape) for name, x in data.items()}
        inputs = {node: self._shared[name] for name, node in self._template.inputs.items()}
        is_summed = graph.latents and not holds_latents(request.model, request.sampler.name)
        return to_pymc(graph, twins, plan(graph.terms, graph.latents) if is_summed else None, inputs)

    def derived(self, points: Mapping[str, Array], data: Values) -> list[Array]:
        count = len(next(iter(points.values())))
        values = [
            points[self._names[node]].reshape(count, *node.shape)
            if node in self._names
            else data[node.detail]
            for node in self._derive.inputs
        ]
        return self._derive(*values, count=count)
