"""The settings of a run and of each sampler, spelled alike in YAML and in Python."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat

from workbench import limits
from workbench.choices import Choice, Labelled
from workbench.errors import Key
from workbench.schema import Names, Number, Schema, Seed, Whole

TARGETS = (0.8, 0.97)
"""With `target_accept` left out: the acceptance to aim at, and how far warm-up may raise it."""


Probability = Annotated[float, Field(gt=0, lt=1)]
Metric = Literal["auto", "diagonal", "dense"]


class Settings(Schema):
    """What all the samplers of an experiment share."""

    chains: Whole = Field(4, ge=1, le=limits.CHAINS)
    draws: Whole | None = Field(None, ge=1, le=limits.ITERATIONS)
    warmup: Whole | None = Field(None, ge=0, le=limits.ITERATIONS)
    thin: Whole = Field(1, ge=1, le=limits.THIN)
    seed: Seed | None = None
    keep: Names | None = None
    relabel: bool = True
    time_limit: Number | None = Field(None, gt=0)


class Options(Labelled):
    """What any sampler takes. `draws` and `warmup` override the experiment's."""

    draws: Whole | None = Field(None, ge=1, le=limits.ITERATIONS)
    warmup: Whole | None = Field(None, ge=0, le=limits.ITERATIONS)


class MetropolisOptions(Options):
    """`proposal` is a kind of step, or a distribution, or a distribution for each parameter."""

    scale: PositiveFloat | None = None
    proposal: str | dict[str, str] = "normal"
    coordinatewise: bool = False


class SliceOptions(Options):
    width: PositiveFloat | None = None


class HamiltonianOptions(Options):
    step_size: PositiveFloat | None = None
    target_accept: Probability | None = None
    metric: Literal[Metric, "identity"] | None = None


class HmcOptions(HamiltonianOptions):
    steps: Whole | None = Field(None, ge=1, le=limits.LEAPFROG_STEPS)


class NutsOptions(HamiltonianOptions):
    max_tree_depth: Whole = Field(10, ge=1, le=limits.TREE_DEPTH)


class GibbsOptions(Options):
    blocks: list[Any] | None = None


class ParticleGibbsOptions(Options):
    particles: Whole = Field(20, ge=1, le=limits.PARTICLES)


class BlockOptions(Schema):
    """What a block of `gibbs` takes, besides the options of its kind."""

    variables: Names | None = None
    repeat: Whole = Field(1, ge=1, le=limits.REPEATS)


class PymcHmcOptions(Options):
    target_accept: Probability | None = None
    path_length: PositiveFloat | None = None


class PymcNutsOptions(Options):
    target_accept: Probability = 0.8
    max_tree_depth: Whole = Field(10, ge=1, le=limits.TREE_DEPTH)
    metric: Literal["diagonal", "dense"] = "diagonal"


class PymcMetropolisOptions(Options):
    """`scale` is where PyMC's tuning starts. With `warmup: 0` it stays as given."""

    scale: PositiveFloat | None = None


OPTIONS: dict[str, type[Options]] = {
    "auto": NutsOptions,
    "exact": Options,
    "metropolis": MetropolisOptions,
    "slice": SliceOptions,
    "hmc": HmcOptions,
    "nuts": NutsOptions,
    "gibbs": GibbsOptions,
    "particle_gibbs": ParticleGibbsOptions,
    "pymc.nuts": PymcNutsOptions,
    "pymc.hmc": PymcHmcOptions,
    "pymc.metropolis": PymcMetropolisOptions,
    "pymc.slice": Options,
}


class Sampler(Choice[Options]):
    @classmethod
    def parse(cls, entry: Any, key: Key = ()) -> Self:
        return cls.read(entry, OPTIONS, "a sampler", "nuts: {target_accept: 0.9}", key)
