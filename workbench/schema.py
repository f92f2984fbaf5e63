"""Validation of settings, with messages that name the key."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from workbench.errors import InputError, Key, did_you_mean


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_boolean)]


class Schema(BaseModel):
    """A group of settings. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, settings: Any, key: Key = ()) -> Self:
        """Validate `settings`, which stand at `key` in the config."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            faults = error.errors()
        fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
        if not fault["loc"]:
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "model_type":
                cause = f"Expected `key: value` settings, not `{settings}`."
            raise InputError(cause, key=key)
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            hint = did_you_mean(name, cls.model_fields) or f" The keys are {', '.join(cls.model_fields)}."
            cause = f"`{name}` is not a known key.{hint}"
        elif fault["type"] == "missing":
            cause = f"`{name}` is missing."
        else:
            reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            cause = f"`{name}` cannot be {str(fault['input'])[:60]}: {reason}."
        raise InputError(cause, key=(*key, name))


def choice(entry: Any, names: Collection[str], noun: str, example: str, key: Key) -> tuple[str, Any]:
    """Reads `name` or `{name: options}`. `noun` is what the names are, with its article."""
    if isinstance(entry, str):
        entry = {entry: None}
    if not isinstance(entry, Mapping) or len(entry) != 1:
        cause = f"{noun.capitalize()} is a name, or one name with its options, as in `{example}`."
        raise InputError(cause, key=key)
    ((name, options),) = entry.items()
    if name not in names:
        hint = did_you_mean(str(name), names) or f" Choose from {', '.join(names)}."
        raise InputError(f"`{name}` is not {noun}.{hint}", key=key)
    return name, {} if options is None else options
