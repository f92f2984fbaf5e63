"""A first guess at the latents' states, by k-means++ on the outcomes that depend on them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from workbench.compiler.latents.elimination import combinations
from workbench.compiler.latents.planning import Leaf, Plan
from workbench.compiler.latents.states import Expectations
from workbench.estimators.pieces import chain_tables, padded, predecessors
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.graph import Variable

SUBSAMPLE = 2000
LLOYD_ROUNDS = 25
_NOMINAL = ("Bernoulli", "Categorical")


@dataclass(frozen=True)
class _Recipe:
    """Whether k-means follows its seeding, and in which units."""

    is_refined: bool = True
    is_standardised: bool = True
    has_spreads: bool = False


# Restarts take turns. Distances from the middle, with random weights, tell apart states of one centre.
_RECIPES = (_Recipe(), _Recipe(is_standardised=False), _Recipe(is_refined=False), _Recipe(has_spreads=True))


@dataclass(frozen=True)
class Guess:
    """Each element has the state number `labels`, but for a share `doubt` that is spread over all."""

    labels: Array
    doubt: float


@dataclass(frozen=True)
class Outcomes:
    """A row for each element of a latent."""

    table: Array
    is_nominal: Array


def outcomes_of(plan: Plan, latent: Variable) -> Outcomes | None:
    blocks, kinds = [], []
    for leaf in (member for step in plan.steps for member in step.members if isinstance(member, Leaf)):
        law = leaf.term.law
        if law is not None and latent in leaf.scope and leaf.term.value.is_constant:
            for block in _by_element(leaf, leaf.scope[latent], latent.node.size):
                blocks.append(block)
                kinds += [law.distribution.name in _NOMINAL] * block.shape[1]
    return Outcomes(np.hstack(blocks) if blocks[1:] else blocks[0], np.array(kinds)) if blocks else None


def _by_element(leaf: Leaf, elements: Array, size: int) -> Iterator[Array]:
    """Outcomes that share an element are averaged, and an element that has none gets the mean of all."""
    rows = leaf.term.value.numbers.reshape(len(elements), -1)
    if len(leaf.batch) > 1 and not np.diff(elements.reshape(-1, leaf.batch[-1])).any():
        elements = elements[:: leaf.batch[-1]]
        rows = rows.reshape(len(elements), -1)
    if len(elements) == size and arrays.is_run(elements):
        yield rows
        return
    counts = np.bincount(elements, minlength=size)
    for column in rows.T[:64]:
        means = np.bincount(elements, column, size) / np.maximum(counts, 1)
        yield np.where(counts > 0, means, column.mean())[:, None]


def guess(
    latent: Variable, outcomes: Outcomes | None, restart: int, is_sorted: bool, generator: np.random.Generator
) -> Guess:
    count, size = len(latent.states), latent.node.size
    if outcomes is None or size < count:
        labels, doubt = generator.integers(count, size=size), 0.3 if size >= count else 0.01
    else:
        labels = _clusters(outcomes, count, restart, is_sorted or not restart, generator)
        doubt = generator.uniform(0.2, 0.7) if outcomes.is_nominal.all() else 1e-3
    if latent.known is not None:
        from scipy.optimize import linear_sum_assignment

        known = latent.known.numbers.ravel() - latent.states[0]
        seen = np.flatnonzero(np.isfinite(known))
        overlap = np.bincount(labels[seen] * count + known[seen].astype(int), minlength=count * count)
        labels = linear_sum_assignment(overlap.reshape(count, count), maximize=True)[1][labels]
        labels[seen] = known[seen]
    return Guess(labels, doubt)


@np.errstate(all="ignore")
def _clusters(
    outcomes: Outcomes, count: int, restart: int, is_sorted: bool, generator: np.random.Generator
) -> Array:
    table, recipe = outcomes.table, _RECIPES[restart % len(_RECIPES)]
    chosen = generator.integers(len(table), size=SUBSAMPLE) if len(table) > SUBSAMPLE else slice(None)
    centre, spread = table[chosen].mean(axis=0), table[chosen].std(axis=0)
    spread = spread if recipe.is_standardised else np.full(len(spread), spread.mean())
    points, scales = table - centre, 1 / np.where(spread > 0, spread, 1)
    for column in np.flatnonzero(outcomes.is_nominal):
        levels, codes = np.unique(table[:, column], return_inverse=True)
        recoded = generator.permutation(len(levels))[codes] if restart else codes
        # The noise lets there be more clusters than distinct rows.
        points[:, column] = (recoded - recoded.mean() + generator.normal(0, 0.2, len(codes))) / len(levels)
        scales[column] = 3
    if recipe.has_spreads:
        points = np.hstack([points, abs(points)])
        scales = np.tile(scales, 2) * generator.exponential(size=2 * len(scales)) ** 2
    sample = points[chosen] * scales
    centres = _seeds(sample, count, generator)
    for _ in range(LLOYD_ROUNDS * recipe.is_refined):
        members = _nearest(sample, centres, np.ones(len(scales))) == np.arange(count)[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        before, centres = centres, np.where(sizes > 0, members @ sample / np.maximum(sizes, 1), centres)
        if abs(centres - before).max() < 0.01:
            break
    return _nearest(points, centres[np.argsort(centres[:, 0])] if is_sorted else centres, scales)


def _seeds(points: Array, count: int, generator: np.random.Generator) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): the best of a few candidates for each centre."""
    chosen = [int(generator.integers(len(points)))]
    squares = (points * points).sum(axis=1)
    distances = ((points - points[chosen[0]]) ** 2).sum(axis=1)
    for _ in range(count - 1):
        running = np.cumsum(np.maximum(distances, 0) + 1e-300)
        candidates = np.searchsorted(running, generator.random(2 + int(np.log(count))) * running[-1])
        trials = np.minimum(
            distances, squares + squares[candidates, None] - 2 * points[candidates] @ points.T
        )
        best = trials.sum(axis=1).argmin()
        chosen.append(candidates[best])
        distances = trials[best]
    return points[chosen]


def _nearest(points: Array, centres: Array, scales: Array) -> Array:
    """`centres` are in the units of `points * scales`."""
    if points.shape[1] == 1 and len(centres) < 1000:
        order = np.argsort(centres[:, 0])
        borders = (centres[order[1:], 0] + centres[order[:-1], 0]) / (2 * scales[0])
        ranks = np.zeros(len(points), np.int16)
        for border in borders:
            ranks += points[:, 0] > border
        return np.asarray(order.take(ranks))
    scores = points @ (centres * scales).T
    scores -= (centres * centres).sum(axis=1) / 2
    return np.asarray(scores.argmax(axis=1))


def expectations(plan: Plan, guesses: Mapping[Variable, Guess]) -> Expectations:
    """As if the latents were independent."""
    marginals = {}
    for latent, each in guesses.items():
        count = len(latent.states)
        shares = (1 - each.doubt) * np.eye(count) + each.doubt / count
        marginals[latent] = [
            row.take(each.labels, out=padded(latent.node.size), mode="clip") for row in shares
        ]
    found = Expectations(np.nan, {}, {})
    for step in plan.steps:
        for others in combinations(step.scope):
            rows = marginals[step.variable]
            for (other, elements), state in zip(step.scope.items(), others, strict=True):
                places = elements if step.sequences is None else elements[step.sequences]
                given = marginals[other][other.states.index(state)][places]
                rows = [np.multiply(row, given, out=padded(len(row))) for row in rows]
            found.probabilities.setdefault(step, {})[others] = rows
            if step.prior is not None:
                each, before, count = guesses[step.variable], predecessors(step), len(rows)
                pairs = (each.labels[before] * count + each.labels)[before >= 0]
                weights = sum(rows[1:], rows[0])[before >= 0] if others else None
                counts = np.bincount(pairs, weights, count * count).reshape(count, count)
                moves = counts + 1 + 0.02 * counts.mean()
                if each.doubt > 0.1:
                    # Outcomes this noisy hide how long states last, and EM is slow to find out.
                    moves += np.diag(moves.sum(axis=1)) * 8 * (each.doubt - 0.2)
                shape = chain_tables(step, others)[0].shape
                found.moves.setdefault(step, {})[others] = np.broadcast_to(moves * count**2, shape) / np.prod(
                    shape
                )
    return found
