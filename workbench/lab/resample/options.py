"""The keys of `kind: resample`, and the options of each analysis."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from workbench import limits
from workbench.choices import Labelled
from workbench.lab.study import LabConfig
from workbench.schema import Whole, listed

DEFAULT_RESAMPLES = 9999


def _rows(value: Any) -> Any:
    return listed(value.to_numpy() if hasattr(value, "to_numpy") else value)


def _hyphenated(value: Any) -> Any:
    return value.replace("_", "-") if isinstance(value, str) else value


Text = Annotated[str, Field(coerce_numbers_to_str=True)]
Texts = Annotated[list[Text], BeforeValidator(listed), Field(min_length=1, max_length=limits.GROUPS)]
Level = Annotated[float, Field(gt=0, lt=1)]
Resamples = Annotated[Whole, Field(ge=2, le=limits.RESAMPLES)]
Count = Annotated[Whole, Field(ge=0, le=limits.TABLE_TOTAL)]
Counts = Annotated[list[Count], BeforeValidator(listed), Field(min_length=1, max_length=2)]
Alternative = Annotated[Literal["two-sided", "less", "greater"], BeforeValidator(_hyphenated)]


class Config(LabConfig):
    """An analysis may have a `level` and `resamples` of its own."""

    analyses: Any
    level: Level = 0.95
    alpha: Level = 0.05
    resamples: Resamples | None = None


class Options(Labelled):
    """`of` names columns of the data."""

    of: Texts | None = None


class GroupOptions(Options):
    """`by` is a column of labels, and `groups` picks some of them, in order."""

    by: Text | None = None
    groups: Annotated[list[Any], BeforeValidator(listed), Field(min_length=1)] | None = None


class StatisticOptions(GroupOptions):
    """`statistic` is the name of a summary, or an expression."""

    statistic: str = "mean"
    q: float | None = Field(None, ge=0, le=1)
    ddof: Whole = Field(0, ge=0, le=1)
    contrast: Literal["difference", "ratio"] | None = None
    paired: bool | None = None
    resamples: Resamples | None = None


class BootstrapOptions(StatisticOptions):
    level: Level | None = None
    bca: bool = True


class PermutationOptions(StatisticOptions):
    alternative: Alternative | None = None
    shuffle: Text | None = None
    exact: bool | None = None


class WaldOptions(StatisticOptions):
    level: Level | None = None
    alternative: Alternative = "two-sided"
    null_value: float | None = None
    estimate: float | None = None
    standard_error: float | None = Field(None, gt=0)
    successes: Counts | None = None
    trials: Counts | None = None


class FisherOptions(Options):
    table: Annotated[list[list[Count]], BeforeValidator(_rows)] | None = None
    alternative: Alternative = "two-sided"
    level: Level | None = None
    resamples: Resamples | None = None


class EcdfOptions(GroupOptions):
    level: Level | None = None


class CorrectionOptions(Options):
    p_values: Annotated[list[Annotated[float, Field(ge=0, le=1)]], BeforeValidator(listed)] | None = None
    names: Annotated[list[Text], BeforeValidator(listed)] | None = None
