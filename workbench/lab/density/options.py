"""The keys of `kind: density`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from workbench import limits
from workbench.choices import Choice, Labelled
from workbench.errors import Key
from workbench.lab.density.kernels import KERNELS
from workbench.lab.study import LabConfig
from workbench.schema import Names, Number, Schema, listed

Bandwidth = Annotated[
    list[Annotated[Number, Field(gt=0)]], BeforeValidator(listed), Field(min_length=1, max_length=2)
]
Candidates = Annotated[
    list[Bandwidth], BeforeValidator(listed), Field(min_length=1, max_length=limits.BANDWIDTHS)
]
Point = Annotated[list[Number], BeforeValidator(listed)]


class Smoothing(Schema):
    """How the bandwidth is found. A kernel's own settings override the config's."""

    bandwidth: Bandwidth | None = None
    candidates: Candidates | None = None
    criterion: Literal["least_squares", "likelihood"] | None = None


class KernelOptions(Labelled, Smoothing):
    pass


class KernelChoice(Choice[KernelOptions]):
    @classmethod
    def parse(cls, entry: Any, key: Key = ()) -> Self:
        table = dict.fromkeys(KERNELS, KernelOptions)
        return cls.read(entry, table, "a kernel", "gaussian: {bandwidth: 0.5}", key)


class Config(LabConfig, Smoothing):
    variables: Annotated[Names, Field(min_length=1, max_length=2)] | None = None
    response: str | None = None
    kernels: Any = "gaussian"
    at: Annotated[list[Point], BeforeValidator(listed), Field(max_length=limits.DENSITY_POINTS)] | None = None
