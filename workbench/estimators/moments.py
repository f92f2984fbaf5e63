"""Normal and MvNormal pieces as small least-squares systems, from one weighted pass over their rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cython_kernels.tape.multivariate import weighted_moments
from workbench.compiler.latents.states import Expectations
from workbench.compiler.layout import by_columns
from workbench.compiler.rewrites.expansion import expand
from workbench.estimators.pieces import Piece, Weights, scaled, sliced
from workbench.language import arrays
from workbench.language.folding import Array, Shape
from workbench.language.nodes import Node, constant

MOST_COLUMNS = 256
RESOLUTION = 4e-15
"""A scale below this share of the mean is rounding error."""
_CANCELLATION = 1e-13

type Form = tuple[int, Shape, bool]


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Outcomes whose mean is linear in `coefficients`, and which share the scale or Cholesky `factor`.

    If it `has_predictors`, `columns` has those before the outcomes. If not, `coefficients` is the mean.
    """

    weights: Weights
    columns: Array
    coefficients: Node
    factor: Node
    has_predictors: bool = False

    @property
    def form(self) -> Form:
        return self.coefficients.size, self.factor.shape, self.has_predictors


def by_form(gaussians: Iterable[Gaussian]) -> dict[Form, list[Gaussian]]:
    forms: dict[Form, list[Gaussian]] = {}
    for each in gaussians:
        forms.setdefault(each.form, []).append(each)
    return forms


class Systems(NamedTuple):
    """Of Gaussians of one form, along the first axis. All are stacks of matrices, but for `floors`.

    The rows' mean square is that of the `residuals` plus `spreads`. The residuals fall by `designs` times any
    change in the coefficients. A variance below its floor cannot be told from zero.
    """

    weights: Array
    designs: Array
    residuals: Array
    factors: Array
    spreads: Array
    floors: Array


class Stack:
    """Gaussians of one form. `shapes` are those of all their coefficients, and of all their factors."""

    def __init__(self, members: Sequence[Gaussian]) -> None:
        self._members, self._tables = members, [each.columns for each in members]
        width, shape, self._has_predictors = members[0].form
        self._identity = np.broadcast_to(np.eye(width), (len(members), width, width))
        self.nodes = [*(each.coefficients for each in members), *(each.factor for each in members)]
        self.shapes = [(len(members), width, 1), (len(members), *(shape or (1, 1)))]

    def systems(self, found: Expectations, coefficients: Array, factors: Array) -> Systems:
        weights, means, spreads = weighted_moments(self._tables, (m.weights(found) for m in self._members))
        weights, floors = weights[:, None, None], (RESOLUTION * means) ** 2 + 1e-200
        if not self._has_predictors:
            return Systems(weights, self._identity, means[..., None] - coefficients, factors, spreads, floors)
        scales = np.sqrt(np.maximum(spreads.diagonal(0, 1, 2), 1e-300))[:, None]
        variances, axes = np.linalg.eigh(spreads / scales / scales.mT)
        variances[variances < 1e-15] = 0
        rows = np.concatenate([means[:, None], np.sqrt(variances)[..., None] * axes.mT * scales], axis=1)
        designs, floors = rows[..., :-1], floors[:, -1:] + _CANCELLATION * spreads[:, -1, -1:]
        residuals = rows[..., -1:] - designs @ coefficients
        return Systems(weights, designs, residuals, factors, np.zeros(weights.shape), floors)


class Reader:
    """Finds the Gaussians of pieces. Pieces with the same outcomes share one copy of them."""

    def __init__(self) -> None:
        self._columns: dict[tuple[Node, int | None], Array] = {}

    def __call__(self, piece: Piece) -> list[Gaussian] | None:
        """None if the piece is not of that kind."""
        law, value = piece.term.law, piece.term.value
        if law is None or law.is_truncated or law.is_ordered or not value.is_constant:
            return None
        if law.distribution.name == "MvNormal":
            mu, factor = law.arguments
            size = factor.shape[-1]
            if (mu.size, factor.size, value.shape) != (size, size * size, (*piece.batch, size)):
                return None
            columns = self._outcomes(value, None, value.numbers.reshape(-1, size))
            mu, factor = arrays.reshape(mu, (size,)), arrays.reshape(factor, (size, size))
            return [Gaussian(piece.weights, columns, mu, factor)]
        if law.distribution.name != "Normal":
            return None
        found = list(self._normals(piece, *law.arguments))
        return None if None in found else [each for each in found if each is not None]

    def _outcomes(self, value: Node, column: int | None, rows: Array) -> Array:
        if (value, column) not in self._columns:
            self._columns[value, column] = by_columns(rows)
        return self._columns[value, column]

    def _normals(self, piece: Piece, mu: Node, sigma: Node) -> Iterator[Gaussian | None]:
        value, batch = piece.term.value, piece.batch
        outcomes = np.broadcast_to(value.numbers, batch)
        if len(batch) < 2 or mu.size == sigma.size == 1:
            yield self._normal(piece.weights, value, None, outcomes.ravel(), mu, sigma)
        elif batch[-1] <= MOST_COLUMNS and all(x.shape[-1:] in ((), (x.size,)) for x in (mu, sigma)):
            for column in range(batch[-1]):
                mean, scale = (arrays.take(x, np.array(column % x.size)) for x in (mu, sigma))
                weights = sliced(piece.weights, slice(column, None, batch[-1]))
                yield self._normal(weights, value, column, outcomes[..., column].ravel(), mean, scale)
        else:
            yield None

    def _normal(
        self, weights: Weights, value: Node, column: int | None, outcomes: Array, mu: Node, sigma: Node
    ) -> Gaussian | None:
        if sigma.size > 1:
            if not sigma.is_constant:
                return None
            weights, sigma = scaled(weights, sigma.numbers**-2), constant(1.0)
        sigma = arrays.reshape(sigma, ())
        if mu.size == 1:
            columns = self._outcomes(value, column, outcomes[:, None])
            return Gaussian(weights, columns, arrays.reshape(mu, (1,)), sigma)
        products = expand(mu, opens_indexing=False)
        if products is None or not all(product.is_shared for product in products):
            return None
        terms = [product for product in products if product.factors]
        if sum(term.width for term in terms) > MOST_COLUMNS:
            return None
        outcomes = outcomes - sum(product.weights[:, 0] for product in products if not product.factors)
        if not terms:
            columns = by_columns(outcomes[:, None])
            return Gaussian(weights, columns, constant(np.zeros(1)), sigma)
        blocks = [np.broadcast_to(term.weights, (len(outcomes), term.width)) for term in terms]
        coefficients = arrays.join([term.coefficients for term in terms])
        return Gaussian(weights, by_columns(np.column_stack([*blocks, outcomes])), coefficients, sigma, True)
