"""Numerical maximisation that does not depend on the units of the parameters.

Each round measures how far the objective can be followed along each direction, and runs SciPy's L-BFGS in
those units.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from cython_kernels.tape.code import Program
from cython_kernels.tape.tape import Tape
from workbench.language.folding import Array

DROP = 0.04
"""The second difference that a probe aims at: that of a step of a fifth of a standard error."""
MOST_PROBED = 1000
"""Above this many parameters, the curvature of each pair is never measured."""
MOST_ROTATED = 200
"""Above this many, a climb measures them all at once and not one by one."""
MOST_SIMPLEX = 20
_STEP = 0.01
_NOISE = 1e-7
_SHAKES, _SHAKING_ROUNDS, _HALVINGS = 8, 30, 20


class Surface:
    """A program as a function of some of its inputs. It remembers the highest point that it has met."""

    def __init__(self, program: Program, position: Array, is_free: Array | None = None) -> None:
        self._tape = Tape(program)
        self._free = np.arange(len(position)) if is_free is None else np.flatnonzero(is_free)
        self.move_to(position)

    def move_to(self, position: Array) -> None:
        self.position, self.height = position.copy(), -np.inf
        self(self.point[None])

    def move_free_to(self, point: Array) -> None:
        position = self.position.copy()
        position[self._free] = point
        self.move_to(position)

    def without(self, is_held: Array) -> "Surface":
        """A function of fewer inputs, from the same point."""
        fewer = copy(self)
        fewer._free = self._free[~is_held]
        return fewer

    def slopes(self, points: Array) -> Array:
        """Gradients at points that are not remembered."""
        return copy(self)(points, True)[1]

    @property
    def point(self) -> Array:
        return self.position[self._free]

    def __call__(self, points: Array, with_gradient: bool = False) -> tuple[Array, Array]:
        positions = self.position[None].repeat(len(points), axis=0)
        positions[:, self._free] = points
        heights, gradients = self._tape.evaluate(positions, with_gradient)
        if heights[best := heights.argmax()] > self.height:
            self.position, self.height = positions[best], float(heights[best])
        return heights, gradients[:, self._free] if with_gradient else gradients


@dataclass(frozen=True)
class Frame:
    """Steps from a point, as rows, and the objective's second difference along each: 0 if it is noise."""

    steps: Array
    drops: Array

    def curvature(self, surface: Surface, point: Array) -> Array:
        """The negative Hessian in units of the steps."""
        ahead, behind = (surface(point + sign * _STEP * self.steps, True)[1] for sign in (1, -1))
        with np.errstate(all="ignore"):
            matrix = (behind - ahead) @ self.steps.T / (2 * _STEP)
            return np.asarray((matrix + matrix.T) / 2)


def _unit(height: float) -> float:
    """What a change in the objective is measured in: more than 1 only where rounding would swamp that."""
    return max(1.0, 1e-8 * abs(height))


@np.errstate(all="ignore")
def probe(surface: Surface, point: Array, directions: Array, reach: float = 1e12) -> Frame:
    """Scales each direction, by at most `reach`, until the objective bends by about `DROP` along it."""
    count, height = len(directions), surface(point[None])[0][0]
    lengths, short, long = np.ones(count), np.zeros(count), np.full(count, np.inf)
    found, drops = np.full(count, 1 / reach), np.zeros(count)
    pending = np.arange(count)
    while len(pending):
        tried = lengths[pending]
        steps = directions[pending] * tried[:, None]
        drop = abs(2 * height - surface(point + steps)[0] - surface(point - steps)[0]) / _unit(height)
        is_long = ~(drop < 3 * DROP)
        guess = tried * np.fmin(np.fmax(np.sqrt(DROP / drop), 1e-3), 1e3)
        long[pending[is_long]], short[pending[~is_long]] = tried[is_long], tried[~is_long]
        found[pending[~is_long]], drops[pending[~is_long]] = tried[~is_long], drop[~is_long]
        low, high = short[pending], long[pending]
        is_bracketed = (low > 0) & (high < np.inf)
        guess[is_bracketed] = np.sqrt(low[is_bracketed] * high[is_bracketed])
        lengths[pending] = guess
        is_done = (~is_long & (drop > DROP / 4)) | (high < 1.2 * low) | (guess > reach) | (guess < 1e-30)
        pending = pending[~is_done]
    return Frame(directions * found[:, None], np.where(drops > _NOISE, drops * _unit(height), 0))


@np.errstate(all="ignore")
def shake(surface: Surface, point: Array, lengths: Array) -> Array:
    """Each parameter's second difference, with its couplings, from a few fixed random steps of them all."""
    generator, shape = np.random.default_rng(0), (_SHAKES, len(point))
    steps = lengths * generator.choice([-1, 1], shape) * generator.uniform(0.5, 1.5, shape)
    (low, behind), (high, ahead) = (surface(point + sign * steps, True) for sign in (-1, 1))
    drops = np.sqrt(np.mean(((behind - ahead) * lengths / 2) ** 2, axis=0))
    return np.asarray(drops if np.isfinite(low + high).all() else drops + np.nan)


@np.errstate(all="ignore")
def balance(surface: Surface, point: Array, lengths: Array, sides: Array | int = 0) -> tuple[Array, Array]:
    """The lengths and drops that `probe` would find along the axes, roughly, at a cost linear in their count.

    One along which nothing changes keeps its length. `sides` of 1 or -1 keep the steps to that side.
    """
    found, drops, unit = lengths, np.zeros(len(point)), _unit(surface.height)
    tried, moves, limits = lengths, np.zeros(len(point)), np.full(len(point), np.log(10))
    for _ in range(_SHAKING_ROUNDS):
        drop = shake(surface, point + 1.5 * sides * tried, tried) / unit
        if not np.isfinite(drop).all():
            tried = tried / 10
            continue
        found, drops = np.where(drop > _NOISE, tried, lengths), np.where(drop > _NOISE, drop * unit, 0)
        wanted = np.log(DROP / drop) / 2
        if (abs(wanted) < 0.5).all():
            break
        limits[wanted * moves < 0] /= 2  # as in a bisection, since a wall is far steeper than a parabola
        moves = np.clip(wanted, -limits, limits)
        tried = tried * np.exp(moves)
    return found, drops


@np.errstate(all="ignore")
def _leave_plateaus(surface: Surface, lengths: Array) -> None:
    """Follows each parameter's own slope for as long as it rises, if it steepens on the way.

    Just inside a bound, the slope in an unconstrained parameter is too slight for L-BFGS, or rounds to 0.
    """
    point = surface.point
    first = surface.slopes(point[None])[0]
    is_lost = abs(first * lengths) < 1e-20
    reach = np.where(is_lost, -point, 2 * lengths * np.sign(first))
    shares, steepest = np.zeros(len(point)), np.zeros(len(point))
    for part in 0.5 ** np.arange(1, _HALVINGS):
        rises = surface.slopes((point + (shares + part) * reach)[None])[0] * reach
        shares, steepest = shares + part * (rises >= 0), np.fmax(steepest, rises)
    surface((point + shares * reach * (is_lost | (steepest > 10 * abs(first * reach))))[None])


def _rotated(surface: Surface, point: Array, frame: Frame) -> Frame:
    """Along the axes of the curvature, in which strongly correlated parameters come apart."""
    curvature = frame.curvature(surface, point)
    if not np.isfinite(curvature).all():
        return frame
    return _bounded(probe(surface, point, (axes := np.linalg.eigh(curvature)[1].T @ frame.steps), 1e6), axes)


def _bounded(frame: Frame, directions: Array) -> Frame:
    """A direction along which nothing changes keeps its length, so that a search does not drift on noise."""
    return Frame(np.where(frame.drops[:, None] == 0, directions, frame.steps), frame.drops)


def climb(
    surface: Surface,
    at: Callable[[Array], Array],
    pull_back: Callable[[Array], Array],
    bounds: tuple[Array, Array] | None = None,
    least_slope: float = 1e-9,
) -> float:
    """L-BFGS from 0, on offsets that `at` turns into points. Gives the steepest slope that is left."""
    from scipy.optimize import Bounds, minimize

    size, level, unit = len(surface.point), surface.height, _unit(surface.height)

    def descent(offset: Array) -> tuple[float, Array]:
        heights, gradients = surface(at(offset)[None], True)
        with np.errstate(all="ignore"):
            slope = pull_back(gradients[0]) / unit
        if not (heights[0] > level - 1e30 * unit and (abs(slope) < 1e100).all()):
            # A line search cannot back away from an infinity.
            return 10 * (1 + (surface.height - level) / unit), np.zeros(size)
        return (level - heights[0]) / unit, -slope

    options = {
        "maxiter": max(50, size // 2) if size <= MOST_PROBED else 100,
        "ftol": 1e-15 * (1 + abs(level) / unit),
        "gtol": least_slope,
        "maxls": 30,
    }
    found = minimize(  # type: ignore[call-overload]
        descent,
        np.zeros(size),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds and Bounds(*bounds),
        options=options,
    )
    return float(abs(found.jac).max())


class Ascent:
    """Raises a surface's highest point, one round at a time."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._lengths = np.ones(len(surface.point))

    def __call__(self) -> None:
        surface, size = self.surface, len(self._lengths)
        if not size or surface.height == -np.inf:
            return
        before, point = surface.height, surface.point
        times: Callable[[Array, Array], Array]
        if size > MOST_ROTATED:
            self._lengths = balance(surface, point, self._lengths)[0]
            _leave_plateaus(surface, self._lengths)
            steps, times = self._lengths / DROP**0.5, np.multiply
        else:
            axes, times = np.diag(self._lengths), np.matmul
            frame = _bounded(probe(surface, point, axes), axes)
            self._lengths = np.diag(frame.steps).copy()
            steps = (_rotated(surface, point, frame) if size > 1 else frame).steps / DROP**0.5
        origin = surface.point
        slope = climb(surface, lambda offset: origin + times(offset, steps), partial(times, steps))
        if surface.height - before < 1e-3 < slope and size <= MOST_SIMPLEX:
            self._without_gradient()

    def _without_gradient(self) -> None:
        """At a kink, or against an edge that the data sets, the gradient does not show the way."""
        from scipy.optimize import minimize

        surface, size = self.surface, len(self._lengths)
        minimize(  # type: ignore[call-overload]
            lambda point: min(-surface(point[None])[0][0], 1e300),
            surface.point,
            method="Nelder-Mead",
            options={
                "initial_simplex": surface.point + np.vstack([np.zeros(size), np.diag(self._lengths)]),
                "xatol": np.inf,
                "fatol": 1e-13 * (1 + abs(surface.height)),
                "adaptive": size > 2,
            },
        )
