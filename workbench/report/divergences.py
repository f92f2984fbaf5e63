"""Which pairs of elements show where a run's divergences gather. Only the draws are consulted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log

import numpy as np
from numpy.typing import NDArray

from workbench.results.diagnostics import Draws
from workbench.results.divergences import divergent_scores
from workbench.results.elements import Element, sampler_statistic, unkept_elements
from workbench.results.summary import Run

MOST_RUNS = 3
MOST_CANDIDATES = 300
MOST_DRAWS = 2000  # for telling how two elements depend on each other
LOG_RATIO = 10


@dataclass(frozen=True)
class Gathering:
    """`source` sets the divergent draws apart, if any element clearly does. Pairs are (across, upwards)."""

    run: Run
    diverging: NDArray[np.bool_]
    source: Element | None
    pairs: Sequence[tuple[Element, Element]]


def gatherings(runs: Sequence[Run]) -> list[Gathering]:
    """Of the runs with most divergences."""
    divergent = sorted((run for run in runs if run.divergences), key=lambda run: -run.divergences)[:MOST_RUNS]
    found = [_gathering(run, 6 if len(divergent) == 1 else 3) for run in divergent]
    return [each for each in found if each.pairs]


def is_scale(draws: Draws) -> bool:
    """Whether the draws are positive, span a wide ratio and lean to the right, so that a log axis suits."""
    low, middle, high = np.quantile(draws, (0, 0.5, 1))
    return bool(low > 0 and high > LOG_RATIO * low and middle - low < 0.6 * (high - middle))


def _gathering(run: Run, count: int) -> Gathering:
    assert run.tree is not None
    diverging = np.asarray(sampler_statistic(run.tree, "diverging"), bool)
    stored = [*(each.element for each in run.estimates.values()), *unkept_elements(run.tree)]
    # A run that stopped may have been summarised from only some of its draws.
    varying = [each for each in stored if each.draws.shape == diverging.shape and each.is_judged]
    parameters = [each for each in varying if each.is_continuous_parameter]
    source = next((each for each in parameters if each.name == run.divergence_source), None)
    elements = list(parameters if len(parameters) > 1 else varying)
    if len(parameters) == len(elements) == 1 and (lp := sampler_statistic(run.tree, "lp")) is not None:
        elements += [Element.alone("log density", lp)] * bool(np.isfinite(lp).all())
    if len(elements) == 1:
        steps = np.broadcast_to(np.arange(float(run.draws)), diverging.shape)
        return Gathering(run, diverging, source, [(Element.alone("draw", steps), elements[0])])
    sizes = Counter(each.variable for each in elements)
    scores = {each: _strangeness(each, diverging, sizes[each.variable]) for each in elements}
    ranked = sorted(elements, key=lambda each: (each is not source, -scores[each]))
    # Every variable has a candidate, however many elements another has.
    firsts = {each.variable: each for each in reversed(ranked)}
    ranked.sort(key=lambda each: firsts[each.variable] is not each)
    return Gathering(run, diverging, source, _pairs(ranked[:MOST_CANDIDATES], scores, count))


def _strangeness(element: Element, diverging: NDArray[np.bool_], fellows: int) -> float:
    """How far the divergent draws lie to one side or in both tails, less what chance gives among so many."""
    scores = divergent_scores(element.draws, diverging)
    return float(scores.mean() ** 2 + max(scores.var() - 1, 0) / 2 - 2 * log(fellows) / len(scores))


def _pairs(
    ranked: Sequence[Element], scores: dict[Element, float], count: int
) -> list[tuple[Element, Element]]:
    """The first element takes half of the pairs, each with a partner that is tied to it or strange itself.

    In a funnel the two are uncorrelated, but one sets the other's spread.
    """
    if not ranked:
        return []
    step = ceil(ranked[0].draws.size / MOST_DRAWS)
    ranks = np.array([each.draws.ravel()[::step].argsort().argsort() for each in ranked], float)
    places = ranks - ranks.mean(axis=1, keepdims=True)
    places, spreads = _standardised(places), _standardised(np.abs(places))
    own = np.clip([scores[each] for each in ranked], 0, 1) / 4
    chosen: list[tuple[int, int]] = []
    for anchor in range(len(ranked)):
        ties = np.abs([places @ places[anchor], spreads @ places[anchor], places @ spreads[anchor]])
        merits = ties.max(axis=0) + own
        partners = list(range(anchor + 1, len(ranked)))
        for _ in range(min((count + 1) // 2 if anchor == 0 else 1 if anchor > 1 else 2, len(partners))):
            partners.remove(partner := max(partners, key=lambda other: merits[other]))
            chosen.append((partner, anchor))
            merits[[each.variable == ranked[partner].variable for each in ranked]] /= 2
        if len(chosen) >= count:
            break
    return [(ranked[across], ranked[up]) for across, up in chosen[:count]]


def _standardised(rows: Draws) -> Draws:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12))
