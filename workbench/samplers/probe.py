"""Measures the data's precision P and pull b on each effect, by finite differences at a few draws."""

from collections.abc import Callable

import numpy as np

from cython_kernels.samplers.watch import Watched
from cython_kernels.tape.tape import Tape
from workbench.compiler.densities import Posterior
from workbench.compiler.rewrites.hierarchies import LONGEST_VECTOR, Hierarchy
from workbench.compiler.rewrites.noncentre import Centring, levelled
from workbench.language import arrays
from workbench.language.distributions.joint import RANDOM_WALK
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.nodes import Node, constant

WEAK_DATA, STRONG_DATA = 0.3, 10
"""The data's precision over the prior's. Below and above these, the plain forms do as well and cost less."""
NECK_EVIDENCE = 30
"""The expected log likelihood ratio against a scale of 0 above which no chain will visit the neck."""
CEILINGS = (1.5, 0.5, 0.15)
"""Of a multiplier, over its usual size. A lower one is taken only if it fits the curvature twice as well."""
NUDGE = 1e-4
"""The finite difference, in units of the effect's scale."""


class Probe:
    """`points` are draws from `posterior`, in which the effects to measure are still as written."""

    def __init__(
        self,
        posterior: Posterior,
        points: Array,
        generator: np.random.Generator,
        check: Callable[[], None] | None,
    ) -> None:
        self._posterior, self._points, self._generator = posterior, points, generator
        self.tape = Watched(Tape(posterior.program), check)
        self._gradients = self.tape.evaluate(points)[1]

    @np.errstate(all="ignore")
    def centring(self, effect: Variable, follows_multiplier: bool) -> Centring | None:
        """None if the effect is best as it was written."""
        posterior, points = self._posterior, self._points
        block, hierarchy = posterior.blocks[effect.name], posterior.hierarchies[effect.name]
        location, factor = posterior.function([hierarchy.location, hierarchy.factor])(points)
        sigma = np.diagonal(factor, axis1=-2, axis2=-1)
        if effect.law.distribution is RANDOM_WALK:
            return self._walk(block, *(each.reshape(-1, *effect.node.shape) for each in (location, sigma)))
        if hierarchy.gain:
            return self._recursion(effect, hierarchy.gain, location[..., 0], sigma[..., 0])
        if hierarchy.has_local_scales:
            return self._one_by_one(block, location[..., 0], sigma[..., 0], hierarchy.is_standard)
        x, slope, curvature = self._derivatives(block, hierarchy, location, factor)
        measured = np.array([x, sigma, slope, curvature])
        if follows_multiplier and hierarchy.multiplier:
            k = posterior.function([hierarchy.multiplier]).flat(points)
            ceilings = _ceilings(k, sigma[..., 0], curvature[..., 0]) if hierarchy.is_offset else None
            return Centring(
                *_multiplied(levelled(constant(k), ceilings).numbers, *measured[..., 0]), ceilings
            )
        slots = [_fitted(*measured[..., slot]) for slot in range(hierarchy.length)]
        precisions, pulls = hierarchy.flat(np.moveaxis(np.array(slots), 0, -1))
        if hierarchy.length > LONGEST_VECTOR:
            precisions = np.full_like(precisions, np.inf if np.isinf(precisions).all() else 0)
        is_as_written = not precisions.any() if hierarchy.is_standard else np.isinf(precisions).all()
        return None if is_as_written else Centring(precisions, pulls)

    def _derivatives(
        self, block: slice, hierarchy: Hierarchy, location: Array, factor: Array
    ) -> tuple[Array, Array, Array]:
        """The effects, and the data's slope and curvature in standard units: (draws, vectors, length)."""
        # Random signs average out the others' part in each one's curvature.
        signs = self._generator.choice([-1.0, 1.0], location.shape)
        axes = np.eye(hierarchy.length) if hierarchy.is_standard else factor
        moved = self._points.copy()
        moved[:, block] += NUDGE * hierarchy.flat(np.matvec(axes, signs))
        slope, later = (
            np.vecmat(each[:, block][:, hierarchy.cells], axes)
            for each in (self._gradients, self.tape.evaluate(moved)[1])
        )
        z = self._points[:, block][:, hierarchy.cells]
        if not hierarchy.is_standard:
            z = np.linalg.solve(factor, (z - location)[..., None])[..., 0]
        return location + np.matvec(factor, z), slope + z, (slope - later) * signs / NUDGE - 1

    def _walk(self, block: slice, mu: Array, sigma: Array) -> Centring | None:
        """None if the data pins down every element. `mu` and `sigma` are the steps', at each point."""

        def pull_of_data(positions: Array, gradients: Array) -> Array:
            x, slopes = (each[:, block].reshape(mu.shape) for each in (positions, gradients))
            tension = (np.diff(x, prepend=0) - mu) / sigma**2
            return np.asarray(slopes - np.diff(tension, append=0))

        least = sigma.min(axis=-1, keepdims=True)
        x = self._points[:, block].reshape(mu.shape)
        found = self._series(block, x, least, pull_of_data, lambda moves: moves)
        return None if _is_pinned(found.precisions * least.min(axis=0) ** 2) else found

    def _recursion(self, shocks: Variable, gain: Node, location: Array, sigma: Array) -> Centring | None:
        """None if the shocks are standard, and the data says little even of their slowest swings."""
        posterior, spread = self._posterior, arrays.broadcast_to(shocks.law.arguments[-1], shocks.node.shape)
        block, hierarchy = posterior.blocks[shocks.name], posterior.hierarchies[shocks.name]
        series = arrays.scan(gain, shocks.node / spread * arrays.reshape(hierarchy.factor, spread.shape))
        gains, spreads, x = posterior.function([arrays.reshape(gain, (1,)), spread, series])(self._points)

        def pull_of_data(positions: Array, gradients: Array) -> Array:
            on_steps = (gradients[:, block] * spreads + positions[:, block] / spreads) / sigma
            return np.asarray(on_steps - gains * np.pad(on_steps[:, 1:], [(0, 0), (0, 1)]))

        def as_shocks(moves: Array) -> Array:
            return np.asarray((moves - gains * np.pad(moves[:, :-1], [(0, 0), (1, 0)])) / sigma * spreads)

        least = abs(sigma).min(axis=-1, keepdims=True)
        found = self._series(block, location + x, least, pull_of_data, as_shocks)
        memory = np.minimum(1 / abs(1 - abs(gains)), x.shape[1])
        is_weak = found.precisions.mean() * ((least * memory) ** 2).max() < WEAK_DATA
        return None if is_weak and hierarchy.is_standard else found

    def _series(
        self,
        block: slice,
        x: Array,
        scale: Array,
        pull_of_data: Callable[[Array, Array], Array],
        in_block: Callable[[Array], Array],
    ) -> Centring:
        """For a series `x` at each point. `pull_of_data` takes positions and their gradients to the data's
        slope in the series, and `in_block` takes moves of the series to those of the position.
        """
        moves, moved = NUDGE * scale * self._generator.choice([-1.0, 1.0], x.shape), self._points.copy()
        moved[:, block] += in_block(moves).reshape(len(moved), -1)
        slopes = pull_of_data(self._points, self._gradients)
        later = pull_of_data(moved, self.tape.evaluate(moved)[1])
        precisions = np.maximum(((slopes - later) / moves).mean(axis=0), 0)
        pulls = (slopes + precisions * x).mean(axis=0)
        return (
            Centring(precisions, pulls)
            if np.isfinite(pulls).all()
            else Centring(*np.zeros((2, *pulls.shape)))
        )

    def _one_by_one(self, block: slice, mu: Array, sigma: Array, is_standard: bool) -> Centring:
        """Each element is moved alone, since the others' scales may be so large as to drown its curvature."""
        units = sigma if is_standard else np.ones_like(sigma)
        x, gradients = self._points[:, block] * units, self._gradients[:, block] / units
        precisions = np.empty(x.shape[1])
        for element, widest in enumerate(abs(sigma).argmax(axis=0)):
            moved, scale, unit = self._points[widest].copy(), sigma[widest, element], units[widest, element]
            moved[block.start + element] += NUDGE * scale / unit
            later = self.tape.evaluate(moved[None])[1][0, block.start + element] / unit
            precisions[element] = max((gradients[widest, element] - later) / (NUDGE * scale) - scale**-2, 0)
        pulls = (gradients + (x - mu) / sigma**2 + precisions * x).mean(axis=0)
        return Centring(np.nan_to_num(precisions, posinf=0), np.nan_to_num(pulls, posinf=0, neginf=0))


def _is_pinned(ratios: Array) -> bool:
    """Whether data whose precisions are these multiples of the prior's leaves no funnel."""
    return bool(ratios.min() > STRONG_DATA and (ratios - np.log1p(ratios)).sum() / 2 > NECK_EVIDENCE)


def _precisions(curvature: Array, variance: Array) -> Array:
    return np.maximum((curvature * variance).sum(axis=0) / (variance**2).sum(axis=0), 0)


def _fitted(x: Array, sigma: Array, slope: Array, curvature: Array) -> tuple[Array, Array]:
    """P and b of each element, by least squares. Each argument is (draws, elements).

    The slope and curvature are the data's, in standard units: sigma (b - P x) and P sigma^2.
    """
    variance = sigma**2
    precisions = _precisions(curvature, variance)
    pulls = (sigma * slope + variance * precisions * x).sum(axis=0) / variance.sum(axis=0)
    low, high = precisions * variance.min(axis=0), precisions * variance.max(axis=0)
    if not (np.isfinite(pulls).all() and high.mean() > WEAK_DATA):
        return np.zeros_like(pulls), np.zeros_like(pulls)
    if _is_pinned(low):
        return np.full_like(pulls, np.inf), np.zeros_like(pulls)
    return precisions, pulls


def _ceilings(k: Array, sigma: Array, curvature: Array) -> Array:
    usual = np.median(abs(k), axis=0)
    options = [np.where(usual > 0, share * usual, np.inf) for share in CEILINGS]
    variances = ((levelled(constant(k), each).numbers * sigma) ** 2 for each in options)
    errors = np.array([((curvature - _precisions(curvature, v) * v) ** 2).sum() for v in variances])
    return options[int(np.argmax(errors <= 2 * errors.min()))]


def _multiplied(
    k: Array, x: Array, sigma: Array, slope: Array, curvature: Array
) -> tuple[Array, Array, Array]:
    """P, b and c, for the product k (x - c). The slope is k sigma (b + P c k - P k x), a line in k."""
    variance = (k * sigma) ** 2
    precisions = _precisions(curvature, variance)
    line = slope / (k * sigma) + precisions * k * x
    # Each draw counts by how far an error in the line would shift the standard value.
    weights = variance / (1 + precisions * variance)
    weights /= weights.sum(axis=0)
    spread = k - (weights * k).sum(axis=0)
    rise = (weights * spread * line).sum(axis=0) / (weights * spread**2).sum(axis=0)
    parts = np.array([precisions, (weights * (line - rise * k)).sum(axis=0), rise / precisions])
    precisions, pulls, origins = np.where(np.isfinite(parts).all(axis=0), parts, 0)
    return precisions, pulls, origins
