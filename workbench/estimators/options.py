"""The methods of estimation and their settings, spelled alike in YAML and in Python."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field

from workbench.errors import Key
from workbench.schema import Schema, Whole, choice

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
        name, options = choice(entry, METHODS, "a method of estimation", "em: {restarts: 20}", key)
        return cls(name, FitOptions.parse(options, (*key, name)), (*key, name))
