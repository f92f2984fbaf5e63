"""Independent draws from a posterior that has a closed form."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from workbench.compiler.conjugacy.closed_forms import ClosedForm, closed_forms
from workbench.compiler.conjugacy.updates import NotConjugateError
from workbench.compiler.functions import Function, split
from workbench.errors import SamplingError
from workbench.language.drawing import draw
from workbench.language.folding import Array
from workbench.samplers.runner import Draws, Progress, Request
from workbench.samplers.starts import find_starts

MOST_NAMED = 3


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


def _record(form: ClosedForm) -> dict[str, Any]:
    arguments, count = form.arguments(), form.observations
    mean, sd = _MOMENTS[form.family](*arguments)
    stages = sorted(
        {0, count, *(n for n in np.outer(10 ** np.arange(9), [1, 2, 5]).ravel().tolist() if n < count)}
    )
    updates = (
        [(n, [float(each) for each in form.arguments(n)]) for n in stages]
        if not form.variable.node.shape
        else []
    )
    return {
        "family": form.family,
        "name": _name(form),
        "mean": mean.ravel().tolist(),
        "sd": sd.ravel().tolist(),
        "arguments": [each.ravel().tolist() for each in arguments],
        # A flat prior has no curve to show.
        "updates": [
            {"observations": n, "arguments": a} for n, a in updates if np.isfinite(a).all() and a[1] > 0
        ],
    }


class Exact:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.forms: list[ClosedForm] = []
        try:
            self.forms = closed_forms(request.model.graph)
            names = [f"{form.variable.name} ~ {_name(form)}" for form in self.forms]
            self.description = ", ".join(names[:MOST_NAMED] + ["..."] * (len(names) > MOST_NAMED))
        except NotConjugateError as reason:
            self.description = f"There is no closed form to draw from: {reason}. Use `nuts` or `auto`."

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        chains = range(self._request.settings.chains)
        return [np.random.Generator(self._request.bit_generator(chain + 1)) for chain in chains]

    def compile(self) -> None:
        if not self.forms:
            raise SamplingError(self.description)

    def draw(self, count: int, cores: int, progress: Progress) -> Draws:
        kept, chains = self._request.kept, len(self._generators)
        function = Function(
            [form.variable.node for form in self.forms], [value.node for value in kept.values()]
        )
        laws = [(form.law, (count, *form.variable.node.shape)) for form in self.forms]
        rows = []
        for generator in self._generators:
            rows.append(
                function.flat(
                    np.hstack([draw(law, generator, shape).reshape(count, -1) for law, shape in laws])
                )
            )
            progress(len(rows) * count, chains * count)
        return Draws(dict(zip(kept, split(np.stack(rows), function.shapes), strict=True)))

    def attributes(self) -> dict[str, str | int | float]:
        records = {
            form.variable.name: _record(form)
            for form in self.forms
            if form.variable.name in self._request.kept
        }
        return {"method": "exact", "warmup": 0, "evaluations": 0, "closed_form": json.dumps(records)}


class Enumeration:
    """For a model whose parameters are all discrete, and can be summed out."""

    description = "Exact, by variable elimination"

    def __init__(self, request: Request) -> None:
        self._request = request
        find_starts(request.model, 1, np.random.default_rng(0))
        self._bit_generators = [request.bit_generator(c + 1) for c in range(request.settings.chains)]

    def compile(self) -> None:
        """Nothing is compiled."""

    def draw(self, count: int, cores: int, progress: Progress) -> Draws:
        latents, chains = self._request.model.latents, []
        for bit_generator in self._bit_generators:
            drawn = zip(latents.variables, latents.draw(np.empty((count, 0)), bit_generator), strict=True)
            chains.append(
                {variable.name: states for variable, states in drawn if variable.name in self._request.kept}
            )
            progress(len(chains) * count, len(self._bit_generators) * count)
        return Draws({name: np.stack([chain[name] for chain in chains]) for name in chains[0]})

    def attributes(self) -> dict[str, str | int | float]:
        return {
            "method": "exact",
            "warmup": 0,
            "evaluations": 0,
            "log_evidence": self._request.model.logp({}),
        }
