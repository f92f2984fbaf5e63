"""Which values a run stores, and what it records of them."""

import json
from collections.abc import Mapping

import numpy as np

from workbench.errors import InputError, did_you_mean
from workbench.language.dimensions import SAMPLE_DIMENSIONS
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.graph import Variable
from workbench.language.labels import Value
from workbench.language.missing import with_gaps
from workbench.model import Model
from workbench.samplers.completion import Completion
from workbench.samplers.runner import Request

MOST_NAMED_ELEMENTS = 200


def fixed_elements(variable: Variable) -> list[int]:
    """Those that are constant by construction."""
    shape, distribution = variable.node.shape, variable.law.distribution
    if distribution is DISTRIBUTIONS["LKJCholesky"]:
        rows, columns = np.indices(shape)[-2:]
        return np.flatnonzero((columns > rows) | (rows == 0)).tolist()
    return (
        list(range(variable.node.size))
        if distribution is DISTRIBUTIONS["Dirichlet"] and shape[-1] == 1
        else []
    )


def kept_attributes(
    request: Request, unkept: Mapping[str, Value], completion: Completion
) -> dict[str, str | int]:
    graph, kept = request.model.graph, request.kept
    parameters = [variable for variable in graph.parameters if variable.name in kept]
    stored = [variable for variable in graph.parameters if variable.name in kept or variable.name in unkept]
    return {
        "sampler": request.sampler.name,
        "label": request.sampler.label,
        "seed": request.seed,
        "thin": request.settings.thin,
        "model": request.model.source.text,
        "parameters": json.dumps([variable.name for variable in parameters]),
        "latents": json.dumps([variable.name for variable in graph.latents]),
        "follows_states": json.dumps(completion.following),
        "fixed": json.dumps({v.name: fixed for v in stored if (fixed := fixed_elements(v))}),
        "flat_priors": json.dumps([variable.name for variable in request.model.posterior.improper]),
    }


def kept_values(model: Model, keep: list[str] | None) -> dict[str, Value]:
    parameters = {variable.name: variable.shown or variable.value for variable in model.graph.parameters}
    values = parameters | {name: value for name, value in model.graph.named.items() if value.node.size}
    if keep is None:
        continuous = [variable.name for variable in model.graph.continuous]
        small = [name for name, value in values.items() if value.node.size <= MOST_NAMED_ELEMENTS]
        unknown = with_gaps([values[name].node for name in small])
        rest = [name for name in small if name not in continuous and values[name].node not in unknown]
        keep = [*continuous, *rest] or list(parameters)
    elif not keep:
        raise InputError("`keep` must name something to store.", key=("keep",))
    for name in keep:
        if name not in values:
            cause = f"`keep` lists `{name}`, which is neither a parameter nor computed from one."
            raise InputError(cause + did_you_mean(name, values), key=("keep",))
        if name in SAMPLE_DIMENSIONS:
            statement = model.outline.random.get(name) or model.outline.named.get(name)
            cause = f"Results have an axis called `{name}`, so this needs another name."
            raise InputError(cause, statement.place if statement else None, ("model",))
    return {name: values[name] for name in keep}
