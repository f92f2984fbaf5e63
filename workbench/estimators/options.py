"""The methods of estimation and their settings, spelled alike in YAML and in Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field

from workbench.errors import InputError, Key, did_you_mean
from workbench.schema import Schema, Whole

METHODS = ("em", "mle", "map")
TOLERANCE = 1e-12


class FitOptions(Schema):
    """`tolerance` is the rise in log likelihood, for each row, that may be left to gain."""

    label: str | None = Field(None, coerce_numbers_to_str=True)
    restarts: Whole | None = Field(None, ge=1, le=10_000)
    max_iterations: Whole = Field(5000, ge=1, le=10**7)
    tolerance: float = Field(TOLERANCE, ge=0)
    seed: Whole | None = Field(None, ge=0, lt=2**63)


@dataclass(frozen=True)
class Estimator:
    """A method's name and options, and the key at which they stand in the config."""

    name: str
    options: FitOptions
    key: Key = ()

    @property
    def label(self) -> str:
        return self.options.label or self.name

    @classmethod
    def parse(cls, entry: Any, key: Key = ()) -> Self:
        """Read `"em"` or `{"em": {...}}`."""
        if isinstance(entry, str):
            entry = {entry: None}
        if not isinstance(entry, Mapping) or len(entry) != 1:
            raise InputError(
                "An estimate is a name, or one name with its options, as in `em: {restarts: 20}`.", key=key
            )
        ((name, options),) = entry.items()
        if name not in METHODS:
            hint = did_you_mean(str(name), METHODS) or f" The methods are {', '.join(METHODS)}."
            raise InputError(f"`{name}` is not a method of estimation.{hint}", key=key)
        key = (*key, name)
        return cls(name, FitOptions.parse({} if options is None else options, key), key)
