"""From whatever a user gives as a model in Python, to its posterior."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from workbench.data.columns import Dataset, Wanted
from workbench.errors import InputError, Source
from workbench.foreign.arguments import (
    arguments_of,
    data_keywords,
    name_of,
    plain_data,
    source_of,
    unused_data,
    wanted_by,
)
from workbench.foreign.log_density import LogDensity
from workbench.foreign.posterior import ForeignPosterior
from workbench.foreign.python_posterior import PythonPosterior
from workbench.foreign.reference import Reference, imported, member
from workbench.foreign.tracebacks import running

_HINT = "If it is a log density, and not a function that makes a model, give `size`, `start` or `parameters`."


def _is_pymc(model: Any) -> bool:
    return "pymc" in sys.modules and isinstance(model, sys.modules["pymc.model.core"].BaseModel)


def is_foreign(model: Any) -> bool:
    return isinstance(model, Reference | LogDensity) or callable(model) or _is_pymc(model)


def adopt(
    model: Any, read: Callable[[Wanted], Dataset], keywords: Mapping[str, Any]
) -> tuple[ForeignPosterior, Dataset]:
    """`keywords` are those of `LogDensity` that were given. In a file, `gradient` may be a name."""

    def with_data(model: Any, keywords: Mapping[str, Any], subject: str) -> tuple[ForeignPosterior, Dataset]:
        dataset = read(_wanted(model, keywords))
        return _adopt(model, plain_data(dataset.columns), keywords, subject), dataset

    if not isinstance(model, Reference):
        return with_data(model, keywords, "The model")
    with imported(model.path) as module:
        if isinstance(gradient := keywords.get("gradient"), str):
            name = gradient.removeprefix(f"{model.path.name}:")
            keywords = {**keywords, "gradient": member(module, name, ("gradient",))}
        return with_data(member(module, model.name, ("model",)), keywords, f"`{model.name}`")


def _wanted(model: Any, keywords: Mapping[str, Any]) -> Wanted:
    if _is_pymc(model) or not (callable(model) or isinstance(model, LogDensity)):
        return Wanted()
    if not (keywords or isinstance(model, LogDensity)):
        return wanted_by(model)
    density = model if isinstance(model, LogDensity) else LogDensity(model, **keywords)
    return wanted_by(density.function, not density.takes_keywords, density.declared())


def _adopt(model: Any, data: dict[str, Any], keywords: Mapping[str, Any], subject: str) -> ForeignPosterior:
    source: Source | None = None
    if isinstance(model, LogDensity) or _is_pymc(model):
        for name in keywords:
            raise InputError(f"`{name}` is only for a log density that is a bare function.", key=(name,))
    elif not callable(model):
        raise InputError(
            f"{subject} is {_kind(model)}. It must be a `pymc.Model`, a `wb.LogDensity` or a function.",
            key=("model",),
        )
    elif keywords:
        model = LogDensity(model, **keywords)
    else:
        source, (model, data) = source_of(model), _build(model, data)
    if isinstance(model, LogDensity):
        return PythonPosterior(model, data)
    if data:
        raise unused_data("A PyMC model that is already made")
    from workbench.foreign.pymc_posterior import PymcPosterior

    return PymcPosterior(model, source)


def _build(builder: Callable[..., Any], data: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The model, and the data if the builder took none. A lone argument of any name takes all of it."""
    names = [each.name for each in arguments_of(builder) or () if each.default is each.empty]
    takes_whole = len(names) == 1 and names[0] not in data
    hint = _HINT if names and names != ["data"] and not data.keys() >= set(names) else ""
    try:
        keywords = data_keywords(builder, data, takes_whole)
    except InputError as error:
        raise InputError(f"{error.cause} {_HINT}", key=error.key) from None
    with running(name_of(builder), hint):
        model = builder(*[data] * takes_whole, **keywords)
    if not (isinstance(model, LogDensity) or _is_pymc(model)):
        cause = f"{name_of(builder)} returned {_kind(model)}, not a `pymc.Model` or a `wb.LogDensity`."
        raise InputError(f"{cause} {hint}".strip(), key=("model",))
    return model, {} if takes_whole or keywords else data


def _kind(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"
