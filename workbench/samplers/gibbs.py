"""Set-up for `gibbs` and `particle_gibbs`: the user's blocks, and then blocks for whatever is left."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np

from cython_kernels.density import Density
from cython_kernels.samplers.gibbs import Block, Conditional, Gibbs, GibbsAdaptation
from cython_kernels.samplers.transition import Adaptation, Transition
from cython_kernels.tape.tape import Tape
from workbench import limits
from workbench.choices import choice
from workbench.compiler.conjugacy.updates import NotConjugateError
from workbench.compiler.densities import Posterior
from workbench.compiler.latents.planning import NotSummableError
from workbench.errors import InputError, Key, did_you_mean
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.model import Model
from workbench.samplers.blocks import Blocks, Update
from workbench.samplers.centring import recentre
from workbench.samplers.hamiltonian import is_tuned
from workbench.samplers.metropolis import is_independence
from workbench.samplers.options import (
    KINDS,
    BlockOptions,
    GibbsOptions,
    HamiltonianOptions,
    MetropolisOptions,
    ParticleGibbsOptions,
    Sampler,
)
from workbench.samplers.recipe import Recipe, Stage, recipe_for
from workbench.samplers.runner import Request

WARMUP = 400

BLOCK_KINDS = (*(name for name, kind in KINDS.items() if kind.is_transition), "particle_gibbs", "exact")

type Entries = Sequence[tuple[Any, Key]]


def gibbs(request: Request, options: GibbsOptions) -> Recipe:
    key = (*request.sampler.key, "blocks")
    return _recipe(
        request, "gibbs", [(entry, (*key, number)) for number, entry in enumerate(options.blocks or ())]
    )


def particle_gibbs(request: Request, options: ParticleGibbsOptions) -> Recipe:
    return _recipe(
        request,
        "particle_gibbs",
        [({"particle_gibbs": {"particles": options.particles}}, request.sampler.key)],
    )


def _planned(request: Request, blocks: Blocks, entries: Entries) -> list[Update]:
    updates: list[Update] = []

    def uncovered() -> list[Variable]:
        covered = {variable for update in updates for variable in update.variables}
        return [variable for variable in blocks.joint.variables if variable not in covered]

    for entry, key in entries:
        updates += _asked(request, blocks, entry, key, uncovered())
    updates += blocks.for_latents([variable for variable in uncovered() if variable.is_latent])
    conjugates = {}
    for variable in filterfalse(blocks.is_crowded, uncovered()):
        with suppress(NotConjugateError):
            conjugates[variable] = blocks.conjugate(variable)
    # NUTS cannot enter the funnel of a centred effect, and to be non-centred it must move with its inputs.
    effects = [v for v in uncovered() if v not in conjugates and v in blocks.effects]
    tied = blocks.with_inputs(effects)
    updates += [update for variable, update in conjugates.items() if variable not in tied]
    if rest := uncovered():
        updates.append(_moving(request, blocks, Sampler.parse("nuts"), rest))
    return updates


def _free_effects(blocks: Blocks, updates: Sequence[Update]) -> list[Variable]:
    """Those that may be recentred: no block but their own moves them or their inputs."""
    owners = Counter(variable for update in updates for variable in update.variables)
    return [
        effect
        for update in updates
        for effect in update.variables
        if update.recentres
        and effect in blocks.effects
        and all(each in update.variables and owners[each] == 1 for each in blocks.with_inputs([effect]))
    ]


def _recipe(request: Request, method: str, entries: Entries, joint: Posterior | None = None) -> Recipe:
    warmup, model = request.warmup(WARMUP), request.model
    request = replace(request, settings=request.settings.model_copy(update={"warmup": warmup}))
    blocks = Blocks(joint or model.with_latents)
    updates = _planned(request, blocks, entries)
    limits.require_memory(
        8 * request.settings.chains * sum(update.program.arena_size for update in updates),
        "The blocks",
        "Ask for fewer `chains`.",
        request.sampler.key,
    )
    places = [blocks.places(update.variables) for update in updates]

    def make(density: Density, generator: np.random.Generator, start: Array) -> tuple[Transition, Adaptation]:
        parts = [
            Block(*update.make(Conditional(Tape(update.program), own), generator, start[own]), update.repeat)
            for update, own in zip(updates, places, strict=True)
        ]
        transition = Gibbs(density, tuple(parts))
        return transition, GibbsAdaptation(transition)

    def stage(first: Stage, generator: np.random.Generator) -> Stage:
        # The pilot chain that measures a centring cannot move latents that are not summed out.
        effects = [] if model.obstacle else _free_effects(blocks, updates)
        return with_latents(model, recentre(first, generator, effects), generator)

    listed = [*map(str, updates[:8]), *["..."] * (len(updates) > 8)]
    return Recipe(
        method,
        f"Gibbs: {'; '.join(listed)}",
        warmup,
        make,
        stage,
        joint=blocks.joint,
        recentred=partial(_recipe, request, method, entries),
    )


def with_latents(model: Model, stage: Stage, generator: np.random.Generator) -> Stage:
    """From starts at which the latents are summed out, to starts that hold a draw of them."""
    summed, joint = stage.posterior, model.with_latents
    if not summed.plan.steps:
        return stage
    joint = joint.recentred(summed.centrings) if summed.centrings else joint
    values = summed.constrain.flat(stage.starts)
    drawn = dict(
        zip(model.latents.variables, model.latents.draw(values, generator.bit_generator), strict=True)
    )
    pieces = [
        drawn[v].reshape(len(values), -1) if v.is_latent else stage.starts[:, summed.blocks[v.name]]
        for v in joint.variables
    ]
    return replace(stage, posterior=joint, starts=np.hstack(pieces))


def _moving(request: Request, blocks: Blocks, sampler: Sampler, variables: Sequence[Variable]) -> Update:
    own = replace(request, sampler=sampler, block_size=len(blocks.places(variables)))
    recipe = recipe_for(own)
    recentres = isinstance(sampler.options, HamiltonianOptions) and is_tuned(own, sampler.options)
    return Update(variables, recipe.description, blocks.density(variables), recipe.make, recentres=recentres)


def _asked(
    request: Request, blocks: Blocks, entry: Any, key: Key, uncovered: list[Variable]
) -> Iterator[Update]:
    """The updates for one entry of `blocks`."""
    kind, given = choice(entry, BLOCK_KINDS, "a block", "hmc: {variables: [mu]}", key)
    if not isinstance(given, Mapping):
        raise InputError(f"Expected `key: value` settings, not `{given}`.", key=(*key, kind))
    settings = dict(given)
    for name in settings.keys() & {"label", "draws", "warmup"}:
        raise InputError(
            f"`{name}` belongs to the sampler, not to one of its blocks.", key=(*key, kind, name)
        )
    shared = BlockOptions.parse(
        {name: settings.pop(name) for name in BlockOptions.model_fields if name in settings}, (*key, kind)
    )
    sampler = Sampler.parse({kind: settings}, key)
    variables = _variables(blocks, shared.variables, sampler, uncovered)
    try:
        for update in _updates(request, blocks, sampler, variables):
            yield replace(update, repeat=shared.repeat)
    except NotSummableError as obstacle:
        cause = f"`{kind}` cannot update this, since {obstacle.reason}. Leave it to plain `gibbs`."
        raise InputError(cause, obstacle.place) from None
    except NotConjugateError as reason:
        raise InputError(f"There is no closed form to draw from: {reason}.", key=sampler.key) from None


def _variables(
    blocks: Blocks, names: list[str] | None, sampler: Sampler, uncovered: list[Variable]
) -> list[Variable]:
    """Left out, they are whichever suit the block and have none yet."""
    known, key = {variable.name: variable for variable in blocks.joint.variables}, (*sampler.key, "variables")
    wants_latents = sampler.name == "particle_gibbs"
    for name in names or ():
        if name not in known:
            raise InputError(f"`{name}` is not a parameter.{did_you_mean(name, known)}", key=key)
        if known[name].is_latent != wants_latents and sampler.name not in ("metropolis", "exact"):
            kind, remedy = (
                ("continuous", "`nuts`")
                if wants_latents
                else ("discrete", "`particle_gibbs` or `metropolis`")
            )
            raise InputError(
                f"`{name}` is {kind}, so `{sampler.name}` cannot update it. Use {remedy}.", known[name].place
            )
    if names is not None:
        variables = [known[name] for name in dict.fromkeys(names)]
    else:
        variables = [variable for variable in uncovered if variable.is_latent == wants_latents]
    if not variables:
        lack = "discrete latents" if wants_latents else "parameters"
        raise InputError(
            f"There are no {lack} for `{sampler.name}` to update. Use `gibbs` or `nuts`.", key=sampler.key
        )
    return variables


def _updates(
    request: Request, blocks: Blocks, sampler: Sampler, variables: list[Variable]
) -> Iterator[Update]:
    options = sampler.options
    latents = [variable for variable in variables if variable.is_latent]
    continuous = [variable for variable in variables if not variable.is_latent]
    if isinstance(options, MetropolisOptions) and is_independence(options):
        raise InputError("A block's `proposal` is normal, uniform or cauchy.", key=(*sampler.key, "proposal"))
    if isinstance(options, ParticleGibbsOptions):
        yield from (blocks.particles(latent, options.particles) for latent in latents)
    elif sampler.name == "exact":
        yield from [blocks.enumerated(latents)] if latents else []
        yield from map(blocks.conjugate, continuous)
    else:
        yield from [blocks.integer_walk(latents)] if latents else []
        yield from [_moving(request, blocks, sampler, continuous)] if continuous else []
