"""Giving a config's data to a user's function."""

import inspect
import linecache
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from workbench.data.columns import Column, Wanted
from workbench.errors import InputError, Place, Source, did_you_mean

WHOLE = "data"
_LOOK_UP = re.compile(r"""\b(\w+)\[["']([^"'\n]+)["']\]""")
_ANSWER = re.compile(r"""["'](yes|no)["']""", re.IGNORECASE)
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return f"`{getattr(function, '__name__', type(function).__name__)}`"


def source_of(function: Any) -> Source:
    function = getattr(function, "func", function)
    try:
        lines, first = inspect.getsourcelines(function)
        return Source("".join(lines), inspect.getsourcefile(function) or "model", first)
    except (OSError, TypeError):
        return Source(name_of(function).strip("`"))


def place_of(source: Source) -> Place:
    return Place(source.file, source.first_line if source.file != "model" else None)


def arguments_of(function: Callable[..., Any]) -> list[inspect.Parameter] | None:
    """None if Python cannot tell, as for a function in C."""
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None


def plain_data(columns: Mapping[str, Column]) -> dict[str, Any]:
    """Copies, with single values as Python's own."""
    return {
        name: each.values.copy() if each.values.ndim else each.values.item() for name, each in columns.items()
    }


def wanted_by(function: Callable[..., Any], skipped: int = 0, parameters: Collection[str] = ()) -> Wanted:
    """The names of its arguments, and those that it looks up in one, as in `data["y"]`."""
    arguments = [each for each in (arguments_of(function) or [])[skipped:] if each.name not in parameters]
    names = {each.name for each in arguments if each.kind not in _GATHERING}
    source = source_of(function)
    looked_up = {name for owner, name in _LOOK_UP.findall(source.text) if owner in names}
    optional = {each.name for each in arguments if each.default is not each.empty}
    required = frozenset((names - optional - {WHOLE}) | looked_up)
    # To NumPy the text "no" is true. But code that compares with it, or that cannot be seen, gets the text.
    code = "".join(linecache.getlines(source.file))
    return Wanted(required, frozenset(optional), takes_truths=bool(code) and not _ANSWER.search(code))


def data_keywords(
    function: Callable[..., Any], data: dict[str, Any], skipped: int = 0, parameters: Collection[str] = ()
) -> dict[str, Any]:
    """For the arguments after the first `skipped` that are not `parameters`.

    Each gets the data of its name, and `data` gets the whole dict.
    """
    arguments = arguments_of(function)
    if arguments is None:
        return {}
    subject, names = name_of(function), [argument.name for argument in arguments]
    if not any(argument.kind is inspect.Parameter.VAR_KEYWORD for argument in arguments):
        for name in (name for name in parameters if name not in names):
            cause = f"{subject} has no argument for the parameter `{name}`.{did_you_mean(name, names)}"
            raise InputError(cause, key=("parameters", name))
    keywords = {}
    for position, argument in enumerate(arguments):
        name = argument.name
        if (
            name in parameters
            or argument.kind in _GATHERING
            or (position < skipped and argument.kind in _POSITIONAL)
        ):
            continue
        if name in data:
            keywords[name] = data[name]
        elif name == WHOLE and (data or argument.default is argument.empty):
            keywords[name] = data
        elif argument.default is argument.empty:
            hint = did_you_mean(name, [*data, *parameters])
            cause = f"{subject} takes `{name}`, which is neither a parameter nor in the data.{hint}"
            raise InputError(cause, key=("model",))
    return keywords


def unused_data(subject: str) -> InputError:
    cause = f"{subject} takes no data, so `data` would change nothing."
    return InputError(f"{cause} A function gets it by an argument named `data`.", key=("data",))
