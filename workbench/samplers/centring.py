"""Measures, in a short pilot chain, how far to centre each hierarchical effect."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cython_kernels.samplers.chain import Chain
from cython_kernels.samplers.fisher import FisherFit
from cython_kernels.samplers.hamiltonian_adaptation import HamiltonianAdaptation
from cython_kernels.samplers.metric import Metric
from cython_kernels.samplers.nuts import Nuts
from cython_kernels.tape.tape import Tape
from workbench.compiler.densities import Posterior
from workbench.compiler.functions import Function
from workbench.compiler.rewrites.hierarchies import LONGEST_VECTOR
from workbench.compiler.rewrites.noncentre import Centring
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.samplers.driver import Stage

PILOT_WARMUP = 80
PILOT_DRAWS = 16
PILOT_THIN = 3
NEARLY_CENTRED = 0.85
NECK_EVIDENCE = 10
"""The expected log likelihood ratio against a scale of 0 below which chains will visit the neck.

There any centring at all is a funnel.
"""
PROBE = 1e-4
"""The finite difference, in units of the effect's scale."""


def hierarchical_effects(posterior: Posterior) -> list[Variable]:
    return [v for v in posterior.variables if posterior.rewrites and v.name in posterior.hierarchies]


def recentre(stage: Stage, generator: np.random.Generator) -> Stage:
    posterior = stage.posterior
    if not (effects := hierarchical_effects(posterior)):
        return stage
    tape = Tape(posterior.program)
    points = _pilot(posterior, tape, stage.starts[0], generator)
    gradients = tape.evaluate(points)[1]
    hierarchies = [posterior.hierarchies[effect.name] for effect in effects]
    factors = posterior.function([hierarchy.factor for hierarchy in hierarchies])(points)
    centrings = {}
    for effect, hierarchy, factor in zip(effects, hierarchies, factors, strict=True):
        block, sigma = posterior.blocks[effect.name], abs(np.diagonal(factor, axis1=-2, axis2=-1))
        # Steps are in standard units. Random signs average out the others' part in each one's curvature.
        signs = generator.choice([-1.0, 1.0], sigma.shape)
        axes = np.eye(hierarchy.length) if hierarchy.is_standard else factor
        moved = points.copy()
        moved[:, block] += PROBE * hierarchy.flat(np.matvec(axes, signs))
        with np.errstate(all="ignore"):
            change = (gradients - tape.evaluate(moved)[1])[:, block][:, hierarchy.cells]
            curvature = np.vecmat(change, axes) * signs / PROBE
            precision = (curvature - 1) / sigma**2
            slots = [_centring(precision[..., slot], sigma[..., slot]) for slot in range(hierarchy.length)]
        weights, log_scale = hierarchy.flat(np.moveaxis(np.array(slots), 0, -1))
        if hierarchy.length > LONGEST_VECTOR:
            weights = np.full_like(weights, weights.min() == 1)
        if weights.any() if hierarchy.is_standard else weights.min() < 1:
            centrings[effect.name] = Centring(
                weights.reshape(effect.node.shape), log_scale.reshape(effect.node.shape)
            )
    return _moved(replace(stage, evaluations=stage.evaluations + tape.evaluations), centrings)


def noncentre(stage: Stage) -> Stage:
    """With every hierarchical effect wholly non-centred, whatever its data."""
    centred = [
        v
        for v in hierarchical_effects(stage.posterior)
        if not stage.posterior.hierarchies[v.name].is_standard
    ]
    zeros = {effect.name: np.zeros(effect.node.shape) for effect in centred}
    return _moved(stage, {name: Centring(each, each) for name, each in zeros.items()})


def _pilot(posterior: Posterior, tape: Tape, start: Array, generator: np.random.Generator) -> Array:
    metric = Metric(posterior.size)
    nuts = Nuts(tape, metric, 1, 10)
    adaptation = HamiltonianAdaptation(nuts, FisherFit(metric, 1), 0.8, 0.97, PILOT_WARMUP)
    identity = Tape(Function([posterior.position], [posterior.position]).program)
    chain = Chain(nuts, adaptation, identity, generator.bit_generator, PILOT_WARMUP, PILOT_THIN)
    chain.position = start
    points = np.empty((PILOT_DRAWS, posterior.size))
    statistics = np.empty((1 + len(nuts.statistic_names), PILOT_DRAWS))
    while not chain.advance(points, statistics, 0, max(1, int(1e8 / posterior.cost))):
        pass
    return points


def _moved(stage: Stage, centrings: Mapping[str, Centring]) -> Stage:
    """The same starts under these centrings, or the stage as it is if they are not finite there."""
    if not centrings:
        return stage
    posterior = stage.posterior
    recentred = posterior.recentred(centrings)
    values = posterior.function([variable.node for variable in posterior.variables]).flat(stage.starts)
    starts = recentred.unconstrain.flat(values)
    if not np.isfinite(Tape(recentred.program).evaluate(starts)[0]).all():
        return stage
    forms = {
        name: "centred" if each.is_standard else "non-centred" for name, each in posterior.hierarchies.items()
    }
    done = [
        f"`{name}` {'partly ' * bool(0 < c.weights.mean() < 1)}{forms[name]}" for name, c in centrings.items()
    ]
    return Stage(recentred, starts, stage.evaluations, [*stage.rewrites, *done])


def _centring(data_precision: Array, sigma: Array) -> tuple[Array, Array]:
    """From (draws, elements). A scale from the low end leans to the form that is safe in a funnel's neck."""
    low_scale = np.sort(sigma, axis=0)[len(sigma) // 4]
    ratio = np.nan_to_num(np.maximum(data_precision.mean(axis=0), 0) * low_scale**2, nan=1e9, posinf=1e9)
    weights = ratio / (1 + ratio)
    if (ratio - np.log1p(ratio)).sum() / 2 < NECK_EVIDENCE:
        weights = np.zeros_like(weights)
    elif weights.min() > NEARLY_CENTRED:
        weights = np.ones_like(weights)
    return weights, np.log(low_scale)
