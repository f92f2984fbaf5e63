"""A short cut for a smooth objective with one clear maximum, such as that of most regressions.

The curvature that sets the units of the climb also shows that it has ended on top, and gives the standard
errors. Whatever is in doubt here is left to the careful climbs and to `curvature.examine`.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from cython_kernels.samplers.ascent import ascend
from cython_kernels.tape.tape import Tape
from workbench.estimators.ascent import DROP, Surface, climb, probe
from workbench.estimators.predictors import Predictors, find_predictors
from workbench.estimators.space import Space
from workbench.language.folding import Array

ROUNDS = 8
OPENING_STEPS = 30
CLEAR = 0.02
"""How far an objective may depart from a parabola, as a share, and still count as one."""
SINGULAR = 1e-13
TO_BOUND = 4
"""An error this large, in the logarithm of a distance from a bound, shows a climb on its way there."""
# In standard errors:
ON_TOP = 1e-3
NEAR = 0.01
AROUND = 0.1


@dataclass(frozen=True)
class Summit:
    """A maximum about which the objective is a parabola. The rows of `axes` are independent errors."""

    space: Space
    position: Array
    axes: Array


@np.errstate(all="ignore")
def shared_summit(
    space: Space, starts: Sequence[Array], is_stopped: Callable[[], bool]
) -> tuple[Summit, list[Surface]] | None:
    """If the climbs from all these values end on one summit: that, and where each of them ended."""
    surfaces = [_opened(space, starts[0])]
    if (axes := _to_summit(surfaces[0], space, is_stopped)) is None:
        return None
    summit = Summit(space, surfaces[0].position, axes)
    for start in starts[1:]:
        surfaces.append(_opened(space, start))
        if not _reaches(surfaces[-1], summit, is_stopped):
            return None
    return summit, surfaces


def _opened(space: Space, start: Array) -> Surface:
    """Most of the way up by the samplers' climb, whose steps cost no Python."""
    position = space.position_of(start)
    return Surface(space.objective, ascend(Tape(space.objective), position[None], OPENING_STEPS)[0])


def _to_summit(surface: Surface, space: Space, is_stopped: Callable[[], bool]) -> Array | None:
    """Gives the summit's axes, if it finds one."""
    axes, before, predictors = np.eye(space.size), -np.inf, find_predictors(space)
    for _ in range(ROUNDS):
        if not surface.height > before or is_stopped():
            break
        point, before = surface.point, surface.height
        if (measured := _axes(surface, predictors, axes, space.bound_counts > 0)) is None:
            break
        axes = measured
        slopes = axes @ surface.slopes(point[None])[0]
        if (length := np.linalg.norm(slopes)) < ON_TOP:
            # Newton's step, which goes by slopes and so gets closer than heights can tell.
            surface.move_to(point + slopes @ axes)
            return axes if _is_parabola(surface, axes) else None
        if not (length < AROUND and surface((point + slopes @ axes)[None])[0][0] > before):
            # L-BFGS first tries a step of length 1, which in these units is Newton's.
            _climb_along(surface, axes * length, 1e-3 * ON_TOP * length)
    return None


def _axes(surface: Surface, predictors: Predictors | None, guess: Array, is_bounded: Array) -> Array | None:
    """Steps along which the curvature at the surface's point is 1 or -1, and between which it is 0."""
    point = surface.point
    if predictors is None:
        frame = probe(surface, point, guess * DROP**0.5)
        steps, curvature = frame.steps, frame.curvature(surface, point)
    else:
        steps, curvature = np.eye(len(point)), predictors.curvature(point)
    units = np.sqrt(abs(curvature.diagonal()))[:, None]
    steps, curvature = steps / units, curvature / units / units.T
    if not np.isfinite(curvature).all() or (abs(steps[:, is_bounded]) > TO_BOUND).any():
        return None
    bends, directions = np.linalg.eigh(curvature)
    if abs(bends).min() < SINGULAR:
        return None
    return np.asarray((directions / np.sqrt(abs(bends))).T @ steps)


def _climb_along(surface: Surface, steps: Array, least_slope: float) -> None:
    origin = surface.point
    climb(surface, lambda offset: origin + offset @ steps, lambda slope: steps @ slope, None, least_slope)


def _is_parabola(surface: Surface, axes: Array) -> bool:
    """Whether a step along all the axes at once changes the height, and the slope along each, as they say."""
    step = AROUND * axes.sum(axis=0)
    heights, (behind, ahead) = copy(surface)(surface.point + np.array([-step, step]), True)
    drop = (2 * surface.height - heights.sum()) / (AROUND**2 * len(axes))
    return bool((abs(np.append(axes @ (behind - ahead) / (2 * AROUND), drop) - 1) < CLEAR).all())


def _reaches(surface: Surface, summit: Summit, is_stopped: Callable[[], bool]) -> bool:
    before = -np.inf
    for _ in range(ROUNDS):
        if not surface.height > before or is_stopped():
            break
        before = surface.height
        _climb_along(surface, summit.axes, ON_TOP)
        if abs(np.linalg.solve(summit.axes.T, surface.point - summit.position)).max() < NEAR:
            return True
    return False
