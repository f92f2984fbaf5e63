"""What a `pymc.Model` declares: its names, shapes, labels, bounds and data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
from pymc.backends.arviz import find_constants, find_observations
from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import IntervalTransform, LogOddsTransform, LogTransform
from pymc.model.transform.conditioning import remove_value_transforms
from pymc.model.transform.optimization import freeze_dims_and_data
from pymc.pytensorf import rvs_in_graph
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors

from workbench.errors import InputError, Place
from workbench.foreign.posterior import placeholder, support
from workbench.language.cells import listing
from workbench.language.folding import Array, Shape
from workbench.language.graph import Graph, Variable
from workbench.language.labels import Labels, Value
from workbench.language.nodes import constant


def tensor(variable: Any) -> Any:
    """Also of a variable of `pymc.dims`."""
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def interpreted(inputs: list[Any], outputs: list[Any]) -> Any:
    """For what runs too seldom to be worth compiling."""
    return pytensor.function(inputs, outputs, mode="FAST_COMPILE", on_unused_input="ignore")


def check_supported(model: Any, place: Place | None) -> None:
    if not model.free_RVs:
        raise InputError("The PyMC model has no free variables, so there is nothing to sample.", place)
    if discrete := [x.name for x in model.free_RVs if not x.dtype.startswith("float")]:
        raise InputError(
            f"The PyMC model has discrete free variables: {listing(discrete)}. Sum them out, as `pm.Mixture` "
            "does, or write the model in the workbench's language, which does that for you.",
            place,
            ("model",),
        )


def frozen(model: Any) -> Any:
    """A copy with its data as constants, and its variables still in the order in which they were written."""
    written = [*model.free_RVs, *model.observed_RVs, *model.deterministics]
    copy, order = freeze_dims_and_data(model), {x.name: place for place, x in enumerate(written)}
    copy.check_bounds = model.check_bounds
    for variables in (copy.free_RVs, copy.observed_RVs, copy.deterministics):
        variables.sort(key=lambda variable: order[variable.name])
    return copy


def untransformed(model: Any) -> Any:
    """A copy whose density is on the variables' own values. PyMC makes none of a model with an `initval`."""
    copy = frozen(model)
    copy.rvs_to_initial_values.update(dict.fromkeys(copy.rvs_to_initial_values))
    return remove_value_transforms(copy)


def plain_bounds(model: Any, variable: Any) -> tuple[Any, Any] | None:
    """The bounds under which the workbench's transform is PyMC's. None if there are none such."""
    transform = model.rvs_to_transforms[variable]
    if transform is None:
        return -np.inf, np.inf
    if type(transform) is LogTransform:
        return 0, np.inf
    if type(transform) is LogOddsTransform:
        return 0, 1
    if isinstance(transform, IntervalTransform) and type(transform).backward is IntervalTransform.backward:
        ends = [tensor(end) for end in transform.get_a_and_b(variable.owner.inputs)[:2]]
        if not rvs_in_graph(ends):
            lower, upper = (end.data if hasattr(end, "data") else interpreted([], [end])()[0] for end in ends)
            return lower, upper
    return None


def _operation(variable: Any) -> Any:
    """`pymc.dims` wraps the usual one."""
    return getattr(variable.owner.op, "core_op", variable.owner.op)


def is_restricted(model: Any, name: str) -> bool:
    """Whether a transform of the user's, such as `ordered`, may cut the support. PyMC's draws ignore that."""
    variable = model[name]
    transform, usual = model.rvs_to_transforms[variable], _default_transform(_operation(variable), variable)
    if transform is None or usual is None or transform.name != usual.name:
        return transform is not None
    if not isinstance(transform, IntervalTransform):
        return isinstance(usual, IntervalTransform)
    ends = (list(map(tensor, each.get_a_and_b(variable.owner.inputs)[:2])) for each in (transform, usual))
    return not equal_computations(*ends)


def law_name(variable: Any) -> str:
    op = _operation(variable)
    return str(getattr(op, "_print_name", [type(op).__name__.removesuffix("RV")])[0])


def direct_reads(model: Any) -> dict[str, list[str]]:
    named = {variable: name for name, variable in model.named_vars.items()}
    return {
        name: [named[x] for x in ancestors(variable.owner.inputs, named) if x in named]
        for variable, name in named.items()
        if variable.owner
    }


def _coordinates(values: Iterable[Any]) -> Array:
    """Numbers, dates or text, which are what a file can hold."""
    index = pd.Index(list(values), tupleize_cols=False)
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "iufMm":
        return np.asarray(index)
    return np.array([", ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in index], object)


def expressions_of(model: Any) -> dict[str, Any]:
    """The free variables and the deterministics that are not random, in terms of the unconstrained values."""
    variables = [*model.free_RVs, *model.deterministics]
    expressions = map(tensor, model.replace_rvs_by_values(variables))
    return {x.name: each for x, each in zip(variables, expressions, strict=True) if not rvs_in_graph(each)}


class Reader:
    """`point` is PyMC's unconstrained values by name, at which shapes are found."""

    def __init__(self, model: Any, point: dict[str, Array], place: Place) -> None:
        self._model, self._place = model, place
        self._labels: dict[tuple[str, int], Labels] = {}
        variables = [*model.free_RVs, *model.deterministics]
        self.expressions = expressions_of(model)
        self._random = [variable.name for variable in variables if variable.name not in self.expressions]
        self._shapes = {name: each.type.shape for name, each in self.expressions.items()}
        if unknown := [name for name, shape in self._shapes.items() if None in shape]:
            function = interpreted(model.value_vars, [self.expressions[name].shape for name in unknown])
            shapes = function(*(point[value.name] for value in model.value_vars))
            self._shapes |= {name: tuple(each.tolist()) for name, each in zip(unknown, shapes, strict=True)}

    def _axis(self, dim: str | None, length: int) -> Labels | None:
        if dim is not None and (dim, length) not in self._labels:
            values = self._model.coords.get(dim)
            is_given = values is not None and len(values) == length
            coordinates = _coordinates(values) if is_given else np.arange(length)
            self._labels[dim, length] = Labels(dim, coordinates, dim.replace("/", "_"))
        return None if dim is None else self._labels[dim, length]

    def _value(self, name: str, shape: Shape) -> Value:
        dims = self._model.named_vars_to_dims.get(name) or ()
        dims = dims if len(dims) == len(shape) else (None,) * len(shape)
        return placeholder(name, shape, tuple(map(self._axis, dims, shape)))

    def _data(self, name: str, values: Any) -> Value:
        values = np.array(values)
        return replace(self._value(name, values.shape), node=constant(values))

    def constants(self) -> dict[str, Value]:
        found = find_constants(self._model)
        return {name: self._data(name, x) for name, x in found.items() if np.asarray(x).dtype.kind in "biuf"}

    def graph(self) -> Graph:
        model, place = self._model, self._place
        values = {name: self._value(name, shape) for name, shape in self._shapes.items()}
        parameters = []
        for x in model.free_RVs:
            above = set(ancestors(x.owner.inputs, model.free_RVs))
            parents = [values[other.name].node for other in model.free_RVs if other in above]
            law = support(*plain_bounds(model, x) or (), name=law_name(x), parents=parents)  # type: ignore[misc]
            parameters.append(Variable(x.name, law, values[x.name], place))
        observed = []
        for name, data in find_observations(model).items():
            law = support(name=law_name(model[name]))
            is_discrete = not model[name].dtype.startswith("float")
            law = replace(law, distribution=replace(law.distribution, is_discrete=is_discrete))
            observed.append(Variable(name, law, self._data(name, data), place))
        notices = [f"`{name}` draws random numbers of its own, so it is not stored." for name in self._random]
        named = {x.name: values[x.name] for x in model.deterministics if x.name in values}
        return Graph(tuple(parameters), tuple(observed), (), named, tuple(notices))
