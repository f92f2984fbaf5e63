"""Closed-form M-steps for probabilities and rates: the conjugate statistics, weighted, with no prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.compiler.conjugacy.updates import Increment, NotConjugateError, conditional
from workbench.compiler.latents.states import Expectations
from workbench.estimators.pieces import Piece
from workbench.estimators.problem import Problem
from workbench.estimators.supports import CollapseError, Support
from workbench.language import domains
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.folding import Array, Shape
from workbench.language.laws import Law
from workbench.language.nodes import broadcast_shapes, constant

LEAST_PROBABILITY = 1e-40
"""Too small to change a likelihood, yet large enough that a chain's forward pass needs no logarithms."""


def _shape_of(piece: Piece) -> Shape:
    """In which its weights broadcast against its outcomes."""
    assert piece.term.law is not None
    return piece.batch + (1,) * piece.term.law.distribution.event_ndim


class Tally:
    """Raises NotConjugateError if the pieces are not conjugate to the family."""

    def __init__(self, problem: Problem, support: Support, pieces: Sequence[Piece], family: str) -> None:
        self._support, self._family = support, family
        variable, distribution = support.variable, DISTRIBUTIONS[family]
        ones = constant(np.ones(variable.node.shape))
        stand_in = replace(variable, law=Law(distribution, (ones,) * len(distribution.parameters)))
        self._increments = {piece: conditional(stand_in, [piece.term]).increments for piece in pieces}
        increments = [each for own in self._increments.values() for each in own]
        if not all(each.places.is_constant for each in increments):
            raise NotConjugateError(f"the elements of `{variable.name}` are chosen by a parameter")
        self._places = {
            id(each): np.broadcast_to(
                each.places.numbers.astype(np.intp), broadcast_shapes(_shape_of(piece), each.shape)
            )
            for piece, own in self._increments.items()
            for each in own
        }
        self._varying = [each.values for each in increments if not each.values.is_constant]
        self._evaluate = problem.function(self._varying) if self._varying else None

    def _statistics(self, values: Array, found: Expectations) -> Array:
        computed = self._evaluate(values[None]) if self._evaluate else []
        varying = dict(zip(self._varying, computed, strict=True))
        totals = np.zeros((2, len(self._support.places)))
        for piece, increments in self._increments.items():
            weights = piece.weights(found).reshape(_shape_of(piece))
            for each in increments:
                amounts = each.values.numbers if each.values.is_constant else varying[each.values][0]
                self._add(totals[each.statistic], each, weights, amounts)
        return totals

    def _add(self, total: Array, increment: Increment, weights: Array, amounts: Array) -> None:
        places = self._places[id(increment)]
        shape, is_level = places.shape, amounts.size == 1
        if increment.places.size == 1 and weights.shape == shape and (is_level or amounts.shape == shape):
            amount = weights.sum() * amounts.item() if is_level else np.vdot(weights, amounts)
            total[int(increment.places.numbers.item())] += amount
            return
        weighted = weights if increment.values.equals(1) else weights * amounts
        weighted = weighted if weighted.shape == shape else np.broadcast_to(weighted, shape)
        total += np.bincount(places.ravel(), weighted.ravel(), len(total))

    def __call__(self, values: Array, found: Expectations, keeps_order: bool) -> None:
        support = self._support
        first, second = self._statistics(values, found)
        if self._family == "Dirichlet":
            counts = support.ordered(first, np.ones(len(first))) if keeps_order else first
            counts = counts.reshape(-1, support.variable.node.shape[-1])
            totals = counts.sum(axis=1, keepdims=True)
            is_seen = totals[:, 0] > 1e-200
            shares = np.maximum(counts[is_seen] / totals[is_seen], LEAST_PROBABILITY)
            values[support.places.reshape(counts.shape)[is_seen]] = shares
            return
        sums, weights = {
            "Beta": (np.maximum(first, LEAST_PROBABILITY * second), first + second),
            "Gamma": (first, second),
            "InverseGamma": (second, first),
        }[self._family]
        is_endless = (weights <= 1e-200) & (sums > 1e-100) & (support.upper == np.inf)
        if is_endless.any():
            raise CollapseError(support.variable.name)
        support.store(
            values, sums, np.where(sums > 1e-100, np.maximum(weights, 1e-199), weights), 1, keeps_order
        )
        if self._family == "InverseGamma" and not values[support.places].all():
            raise CollapseError(support.variable.name)


def tally_for(problem: Problem, support: Support, pieces: Sequence[Piece]) -> Tally | None:
    domain = support.variable.law.distribution.domain
    families = (
        ["Dirichlet"] if domain is domains.SIMPLEX else [] if domain else ["Beta", "Gamma", "InverseGamma"]
    )
    for family in families:
        try:
            return Tally(problem, support, pieces, family)
        except NotConjugateError:
            continue
    return None
