"""Runs a short pilot chain, and moves the chains' starts to the centrings that its draws call for."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from cython_kernels.density import Density
from cython_kernels.samplers.ascent import ascend
from cython_kernels.samplers.chain import Chain
from cython_kernels.samplers.fisher import FisherFit
from cython_kernels.samplers.hamiltonian_adaptation import HamiltonianAdaptation
from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.nuts import Nuts
from cython_kernels.samplers.watch import Watched
from cython_kernels.tape.tape import Tape
from workbench.compiler.densities import Posterior
from workbench.compiler.functions import Function
from workbench.compiler.rewrites.hierarchies import Hierarchy, has_location_and_scale
from workbench.compiler.rewrites.noncentre import Centring
from workbench.language.cells import listing
from workbench.language.distributions.joint import RANDOM_WALK
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.traversal import variables_in, varies
from workbench.samplers.options import TARGETS
from workbench.samplers.probe import Probe
from workbench.samplers.recipe import Stage

ASCENT_STEPS = 50
PILOT_WARMUP = 80
PILOT_DRAWS = 16
PILOT_THIN = 3
FARTHEST_START = 2
"""In standard units, for an effect that has been recentred."""


def _effects(posterior: Posterior) -> dict[Variable, Hierarchy]:
    hierarchies = posterior.hierarchies if posterior.rewrites else {}
    return {v: hierarchies[v.name] for v in posterior.variables if v.name in hierarchies}


def hierarchical_effects(posterior: Posterior) -> list[Variable]:
    effects = _effects(posterior).items()
    return [v for v, each in effects if varies(each.factor) or each.gain or v.law.distribution is RANDOM_WALK]


def may_have_a_neck(posterior: Posterior) -> bool:
    """Whether a parameter sets the spread of others that cannot be recentred."""
    effects = set(hierarchical_effects(posterior))
    laws = [v.law for v in posterior.variables if v not in effects]
    spreads = [law.arguments[-1:] if has_location_and_scale(law) else law.arguments for law in laws]
    return any(not node.is_constant for nodes in spreads for node in nodes)


def recentre(
    stage: Stage, generator: np.random.Generator, among: Collection[Variable] | None = None
) -> Stage:
    """If only some effects may be recentred, `among` them, none follows a multiplier."""
    posterior = stage.posterior
    multiplied = [v for v, each in _effects(posterior).items() if each.multiplier and among is None]
    others = [v for v in hierarchical_effects(posterior) if v not in multiplied]
    others = [v for v in others if among is None or v in among]
    if not (multiplied or others):
        return stage
    tape = Watched(Tape(posterior.program), stage.check)
    # With their scales held, effects have a true mode. A short pilot could not find the way there by itself.
    scales = variables_in([x for v in (*multiplied, *others) for x in posterior.hierarchies[v.name].spreads])
    places = np.arange(posterior.size)
    held = [i for v in posterior.variables if v.node in scales for i in places[posterior.blocks[v.name]]]
    stage = replace(stage, starts=ascend(tape, stage.starts, ASCENT_STEPS, held))
    points = _pilot(posterior, tape, stage.starts[0], generator)
    stage = replace(stage, evaluations=stage.evaluations + tape.evaluations)
    # The data says less of a level once its series moves with it, and less of a multiplier once its effects
    # do, so each is measured after those.
    series = [v for v in others if posterior.hierarchies[v.name].gain]
    for effects in filter(None, (series, multiplied, [v for v in others if v not in series])):
        probe = Probe(stage.posterior, _carried(points, posterior, stage.posterior), generator, stage.check)
        found = {v.name: each for v in effects if (each := probe.centring(v, effects is multiplied))}
        stage = _moved(replace(stage, evaluations=stage.evaluations + probe.tape.evaluations), found)
    return _drawn_in(stage)


def noncentre(stage: Stage) -> Stage:
    """With every hierarchical effect wholly non-centred, whatever its data."""
    centred = [
        v
        for v in hierarchical_effects(stage.posterior)
        if not stage.posterior.hierarchies[v.name].is_standard
    ]
    zeros = {effect.name: np.zeros(effect.node.shape) for effect in centred}
    return _moved(stage, {name: Centring(each, each) for name, each in zeros.items()})


def _pilot(posterior: Posterior, tape: Density, start: Array, generator: np.random.Generator) -> Array:
    metric = Metric(posterior.size)
    nuts = Nuts(tape, metric, 1, 10)
    adaptation = HamiltonianAdaptation(nuts, FisherFit(metric, 1), *TARGETS, PILOT_WARMUP)
    identity = Tape(Function([posterior.position], [posterior.position]).program)
    chain = Chain(nuts, adaptation, identity, generator.bit_generator, PILOT_WARMUP, PILOT_THIN)
    chain.position = start
    points = np.empty((PILOT_DRAWS, posterior.size))
    statistics = np.empty((1 + len(nuts.statistic_names), PILOT_DRAWS))
    chain.advance(points, statistics, 0)
    return points


def _drawn_in(stage: Stage) -> Stage:
    """Partly centred effects are about standard, so a start that is far out would only waste warm-up."""
    posterior, nearer = stage.posterior, stage.starts.copy()
    if not posterior.centrings:
        return stage
    for name, centring in posterior.centrings.items():
        if np.isfinite(centring.precisions).all():
            block = posterior.blocks[name]
            nearer[:, block] = nearer[:, block].clip(-FARTHEST_START, FARTHEST_START)
    is_finite = np.isfinite(Tape(posterior.program).evaluate(nearer)[0])
    return replace(stage, starts=np.where(is_finite[:, None], nearer, stage.starts))


def _carried(points: Array, old: Posterior, new: Posterior) -> Array:
    return points if new is old else new.unconstrain.flat(old.constrain.flat(points))


def _moved(stage: Stage, centrings: Mapping[str, Centring]) -> Stage:
    """The same starts under these centrings too, or the stage as it is if they are not finite there."""
    if not centrings:
        return stage
    posterior = stage.posterior
    recentred = posterior.recentred({**posterior.centrings, **centrings})
    starts = _carried(stage.starts, posterior, recentred)
    if not np.isfinite(Tape(recentred.program).evaluate(starts)[0]).all():
        return stage
    done = [f"`{name}` {_form(posterior.hierarchies[name], each)}" for name, each in centrings.items()]
    return replace(stage, posterior=recentred, starts=starts, rewrites=[*stage.rewrites, *done])


def _form(hierarchy: Hierarchy, centring: Centring) -> str:
    if centring.origins is not None and hierarchy.multiplier:
        return f"rescaled with {listing(sorted(x.detail for x in variables_in([hierarchy.multiplier])))}"
    is_plain = not centring.precisions.any() or np.isinf(centring.precisions).all()
    return ("" if is_plain else "partly ") + ("centred" if hierarchy.is_standard else "non-centred")
