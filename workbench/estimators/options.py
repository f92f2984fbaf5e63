"""The methods of estimation and their settings, spelled alike in YAML and in Python."""

from typing import Any, Self

from pydantic import Field

from workbench import limits
from workbench.choices import Choice, Labelled
from workbench.errors import Key
from workbench.schema import Seed, Whole

METHODS = ("em", "mle", "map")
TOLERANCE = 1e-12


class FitOptions(Labelled):
    """`tolerance` is the rise in log likelihood, for each row, that may be left to gain."""

    restarts: Whole | None = Field(None, ge=1, le=limits.RESTARTS)
    max_iterations: Whole = Field(5000, ge=1, le=limits.FIT_ITERATIONS)
    tolerance: float = Field(TOLERANCE, ge=0)
    seed: Seed | None = None


class Estimator(Choice[FitOptions]):
    @classmethod
    def parse(cls, entry: Any, key: Key = ()) -> Self:
        table = dict.fromkeys(METHODS, FitOptions)
        return cls.read(entry, table, "a method of estimation", "em: {restarts: 20}", key)
