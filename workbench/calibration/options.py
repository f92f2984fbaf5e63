"""The keys that a calibration has beyond those of a posterior."""

from pydantic import Field

from workbench import limits
from workbench.schema import Number, Schema, Whole


class Procedure(Schema):
    replications: Whole = Field(1000, ge=1, le=limits.CALIBRATION_FITS)
    ranked_draws: Whole = Field(99, ge=1, le=limits.RANKED_DRAWS)
    max_draws: Whole = Field(20_000, ge=1, le=limits.ITERATIONS)
    false_alarm_rate: Number = Field(0.01, ge=1e-5, le=0.5)
