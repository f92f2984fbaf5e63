"""Where chains start: apart, at finite densities, and if possible where the prior is."""

import numpy as np

from cython_kernels.density import Density
from cython_kernels.samplers.ascent import ascend
from cython_kernels.samplers.watch import Watched
from cython_kernels.tape.tape import Tape
from workbench.compiler.densities import Posterior
from workbench.compiler.priors import PriorDraws
from workbench.errors import InputError
from workbench.language.folding import Array
from workbench.language.observations import infinite_cell
from workbench.model import Model

CANDIDATES = 4
ASCENT_STEPS = 25
LESSER_MODE = 3
"""No chain starts on a peak whose log density is this far below the highest that was found."""
SEARCH_RADII = (2, 0.1, 5, 20, 1e3, 1e6)


def find_starts(
    model: Model, chains: int, generator: np.random.Generator, posterior: Posterior | None = None
) -> Array:
    """(chains, size). Each is the best of a few candidates of its own."""
    posterior = posterior or model.posterior
    priors, tape = posterior.prior_draws, Watched(posterior.trial_density())
    if not posterior.size:
        if not np.isfinite(_scores(tape, np.empty((1, 0)))).all():
            raise InputError("The data has probability 0 under the model.", posterior.pieces[-1][0].place)
        return np.empty((chains, 0))
    count = max(CANDIDATES, 16 // chains * (posterior.cost < 1e5))
    candidates = priors(generator, chains * count)
    if posterior.plan.steps:
        # Sums over states have lesser modes, which a start's own height does not reveal.
        spread = priors(generator, chains * count, keeps_vague=True)
        candidates = ascend(
            tape, np.stack([candidates, spread], axis=1).reshape(-1, posterior.size), ASCENT_STEPS
        )
        count *= 2
    scores = _scores(tape, candidates).reshape(chains, count)
    starts: Array = candidates[np.arange(chains) * count + scores.argmax(axis=1)]
    is_found = scores.max(axis=1) > -np.inf
    if posterior.plan.steps and is_found.any():
        highest = candidates[scores.ravel() >= scores.max() - LESSER_MODE]
        is_low = scores.max(axis=1) < scores.max() - LESSER_MODE
        starts[is_low], is_found[:] = generator.choice(highest, is_low.sum()), True
    if is_found.any() and not any(variable.is_latent for variable in posterior.variables):
        starts[is_found] = _off_cliffs(starts[is_found], tape)
    if not is_found.all():
        anchor = starts[is_found][0] if is_found.any() else _search(posterior, priors, tape, generator)
        for chain in np.flatnonzero(~is_found):
            starts[chain] = _near(anchor, priors, tape, generator)
    return starts


def _scores(tape: Density, points: Array) -> Array:
    """Log densities, and minus infinity where the gradient is not finite."""
    values, gradients = tape.evaluate(points)
    return np.where(np.isfinite(gradients).all(axis=1), values, -np.inf)


def _off_cliffs(starts: Array, tape: Density) -> Array:
    """Draws a start in towards the origin while that shrinks a vast log density a hundredfold.

    Under a link such as exp(b * x), a slope of 1 can mean a log density of -1e100, where rounding
    swamps any Hamiltonian method. A start that stays as low as that climbs.
    """
    scores = _scores(tape, starts)
    while (scores < -1e6).any():
        closer = _scores(tape, starts / 4)
        is_better = (scores < -1e6) & (closer > scores / 100)
        if not is_better.any():
            break
        starts, scores = np.where(is_better[:, None], starts / 4, starts), np.where(is_better, closer, scores)
    if (is_low := scores < -1e12).any():
        starts[is_low] = ascend(tape, starts[is_low], ASCENT_STEPS)
    return starts


def _search(posterior: Posterior, priors: PriorDraws, tape: Density, generator: np.random.Generator) -> Array:
    """One finite point. Elements also move together, since one bound often holds them all."""
    if priors.anchor is not None:
        return priors.anchor
    count = int(np.clip(1_000_000 // posterior.size, 8, 200))
    tried = []
    for radius in (None, *SEARCH_RADII):
        if radius is None:
            points = priors(generator, count)
        else:
            points = generator.uniform(-1, 1, (count, posterior.size)) * min(radius, 2)
            for block in posterior.blocks.values():
                points[:, block] += radius ** generator.random((count, 1)) * generator.choice(
                    [-1, 0, 1], (count, 1)
                )
        points = priors.rounded(points)
        scores = _scores(tape, points)
        if scores.max() > -np.inf:
            return np.asarray(points[scores.argmax()])
        tried.append(points)
    raise _no_start(posterior, np.concatenate(tried[:3]), count * len(tried))


def _near(anchor: Array, priors: PriorDraws, tape: Density, generator: np.random.Generator) -> Array:
    for radius in 0.25 ** np.arange(20):
        points = priors.rounded(anchor + generator.uniform(-radius, radius, (CANDIDATES, len(anchor))))
        scores = _scores(tape, points)
        if scores.max() > -np.inf:
            return np.asarray(points[scores.argmax()])
    return anchor


def _no_start(posterior: Posterior, points: Array, attempts: int) -> InputError:
    """Blames the term that is finite least often."""
    terms = [term for term, _ in posterior.pieces]
    finite = [
        np.isfinite(_scores(Tape(posterior.lower(parts)), points)).sum() for _, parts in posterior.pieces
    ]
    culprit = terms[int(np.argmin(finite))]
    if cell := infinite_cell(culprit):
        return InputError(f"No finite starting point was found: this uses {cell}.", culprit.place)
    how_often = "was not finite at any" if min(finite) == 0 else "was most often at fault, at"
    return InputError(
        "No finite starting point was found: this statement's log density or its gradient "
        f"{how_often} of {attempts:,} points. Check that its arguments can be valid, and that the data "
        "is possible under it.",
        culprit.place,
    )
