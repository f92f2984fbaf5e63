"""Independent draws from a posterior that has a closed form."""

import json
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from workbench.compiler.conjugacy.closed_forms import ClosedForm, closed_forms
from workbench.compiler.conjugacy.updates import NotConjugateError
from workbench.compiler.forward import Batched
from workbench.errors import SamplingError
from workbench.language.distributions.generator import fast_generator
from workbench.language.drawing import draw
from workbench.language.folding import Array
from workbench.language.laws import Law
from workbench.samplers.pace import Pace
from workbench.samplers.runner import Attributes, Draws, Request, Runner
from workbench.samplers.starts import find_starts

MOST_NAMED = 3
BLOCK_DRAWS, BLOCK_ELEMENTS = 2**18, 2**22
"""The most that a chain draws between two looks at the clock."""


def _share_moments(part: Array, whole: Array) -> tuple[Array, Array]:
    mean = part / whole
    return mean, np.sqrt(mean * (whole - part) / whole / (whole + 1))


# The mean and the standard deviation.
_MOMENTS: dict[str, Callable[..., tuple[Array, Array]]] = {
    "Beta": lambda alpha, beta: _share_moments(alpha, alpha + beta),
    "Gamma": lambda alpha, beta: (alpha / beta, np.sqrt(alpha) / beta),
    "Normal": lambda mu, sigma: (mu, sigma),
    "Dirichlet": lambda a: _share_moments(a, a.sum(axis=-1, keepdims=True)),
}


def _spelled(values: Array) -> str:
    if not values.ndim:
        return f"{values.item():.6g}"
    return f"[{', '.join(map(_spelled, values[:8]))}{', ...' * (len(values) > 8)}]"


def _name(form: ClosedForm) -> str:
    return f"{form.family}({', '.join(map(_spelled, form.arguments()))})"


def _updates(form: ClosedForm) -> list[dict[str, Any]]:
    """A scalar's arguments after 0, 1, 2, 5, 10, ... observations. A flat prior has no curve to show."""
    count = form.observations
    stages = sorted({0, count, *(n for power in range(9) for d in (1, 2, 5) if (n := d * 10**power) < count)})
    found = {n: [float(each) for each in form.arguments(n)] for n in stages}
    return [
        {"observations": n, "arguments": a} for n, a in found.items() if np.isfinite(a).all() and a[1] > 0
    ]


def _record(form: ClosedForm) -> dict[str, Any]:
    arguments = form.arguments()
    mean, sd = _MOMENTS[form.family](*arguments)
    return {
        "family": form.family,
        "name": _name(form),
        "mean": mean.ravel().tolist(),
        "sd": sd.ravel().tolist(),
        "arguments": [each.ravel().tolist() for each in arguments],
        "updates": [] if form.variable.node.shape else _updates(form),
    }


class Independent(Runner):
    """It saves no state, since its draws are made again about as fast as they could be read."""

    has_chains = False

    def __init__(self, request: Request) -> None:
        self._request = request
        self._draws: dict[str, Array] = {}
        self._drawn = 0

    @abstractmethod
    def _block(self, count: int, generator: np.random.Generator) -> dict[str, Array]:
        """The next draws of one chain."""

    def draw(self, count: int, pace: Pace, judged: int = 0) -> Draws:
        request, chains = self._request, self._request.settings.chains
        generators = [fast_generator(request.seeds(chain + 1)) for chain in range(chains)]
        width = sum(variable.node.size for variable in request.model.graph.parameters)
        self._draws, self._drawn = {}, 0
        while (start := self._drawn) < count:
            end = min(start + 1 + BLOCK_ELEMENTS // width, start + BLOCK_DRAWS, count)
            for chain, generator in enumerate(generators):
                pace.limit.check()
                for name, values in self._block(end - start, generator).items():
                    if name not in self._draws:
                        self._draws[name] = np.empty((chains, count, *values.shape[1:]), values.dtype)
                    self._draws[name][chain, start:end] = values
            self._drawn = end
            pace.progress(chains * end, chains * count)
        return Draws(self._draws)

    def so_far(self) -> Draws | None:
        draws = {name: values[:, : self._drawn] for name, values in self._draws.items()}
        return Draws(draws) if self._drawn else None


class Exact(Independent):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.forms: list[ClosedForm] = []
        try:
            self.forms = closed_forms(request.model.graph)
            names = [f"{form.variable.name} ~ {_name(form)}" for form in self.forms]
            self.description = ", ".join(names[:MOST_NAMED] + ["..."] * (len(names) > MOST_NAMED))
        except NotConjugateError as reason:
            self.description = f"There is no closed form to draw from: {reason}. Use `nuts` or `auto`."

    @cached_property
    def _computed(self) -> Batched | None:
        nodes = [node for node in dict.fromkeys(self._request.nodes) if node.op != "variable"]
        return Batched.of(nodes) if nodes else None

    @cached_property
    def _laws(self) -> list[Law]:
        return [form.law for form in self.forms]

    def compile(self) -> None:
        if not self.forms:
            raise SamplingError(self.description)

    def _block(self, count: int, generator: np.random.Generator) -> dict[str, Array]:
        values = {
            form.variable.node: draw(law, generator, (count, *form.variable.node.shape))
            for form, law in zip(self.forms, self._laws, strict=True)
        }
        if computed := self._computed:
            results = computed(*(values[node] for node in computed.inputs), count=count)
            values.update(zip(computed.outputs, results, strict=True))
        return {name: values[value.node] for name, value in self._request.kept.items()}

    def attributes(self) -> Attributes:
        records = {
            form.variable.name: _record(form)
            for form in self.forms
            if form.variable.name in self._request.kept
        }
        return {"method": "exact", "warmup": 0, "evaluations": 0, "closed_form": json.dumps(records)}


class Enumeration(Independent):
    """For a model whose parameters are all discrete, and can be summed out."""

    description = "Exact, by variable elimination"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        find_starts(request.model, 1, np.random.default_rng(0))

    def _block(self, count: int, generator: np.random.Generator) -> dict[str, Array]:
        latents = self._request.model.latents
        drawn = zip(
            latents.variables, latents.draw(np.empty((count, 0)), generator.bit_generator), strict=True
        )
        return {variable.name: states for variable, states in drawn if variable.name in self._request.kept}

    def attributes(self) -> Attributes:
        return {
            "method": "exact",
            "warmup": 0,
            "evaluations": 0,
            "log_evidence": self._request.model.logp({}),
        }
