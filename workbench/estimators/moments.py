"""Normal and MvNormal pieces as small least-squares systems, from one weighted pass over their rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cython_kernels.tape.multivariate import weighted_moments
from workbench.compiler.latents.states import Expectations
from workbench.compiler.layout import by_columns
from workbench.compiler.rewrites.expansion import expand
from workbench.estimators.pieces import Piece, Weights, padded
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, constant

MOST_COLUMNS = 256
RESOLUTION = 4e-15
"""A scale below this share of the mean is rounding error."""
_CANCELLATION = 1e-13


@dataclass(frozen=True)
class System:
    """With residuals `target - design @ coefficients`, the rows' mean square is theirs plus `spread`.

    A variance below `floor` cannot be told from zero.
    """

    weight: float
    design: Array
    target: Array
    spread: Array
    floor: Array


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Outcomes whose mean is linear in `coefficients`, and which share the scale or Cholesky `factor`.

    If all have one mean, it is `design @ coefficients`. If not, `columns` has the predictors before them.
    """

    weights: Weights
    columns: Array
    coefficients: Node
    factor: Node
    design: Array | None

    def system(self, found: Expectations) -> System:
        weight, mean, spread = _moments(self.columns, self.weights(found))
        floor = (RESOLUTION * mean) ** 2 + 1e-200
        if self.design is not None:
            return System(weight, self.design, mean, spread, floor)
        scales = np.sqrt(np.maximum(np.diag(spread), 1e-300))
        variances, axes = np.linalg.eigh(spread / scales / scales[:, None])
        variances[variances < 1e-15] = 0
        rows = np.vstack([mean, np.sqrt(variances)[:, None] * axes.T * scales])
        floor = floor[-1:] + _CANCELLATION * spread[-1, -1]
        return System(weight, rows[:, :-1], rows[:, -1], np.zeros((1, 1)), floor)


def _moments(columns: Array, weights: Array) -> tuple[float, Array, Array]:
    """The total weight, the mean and the covariance. The sums are centred on a row of much weight."""
    weight = float(weights.sum())
    if not weight > 1e-200:
        return 0.0, np.zeros(len(columns)), np.zeros((len(columns),) * 2)
    stride = 1 + len(weights) // 256
    centre = columns[:, stride * weights[::stride].argmax()].copy()
    for _ in range(3):
        sums, products = weighted_moments(columns, weights, centre)
        shift = sums / weight
        centre, spread = centre + shift, products / weight - shift * shift[:, None]
        if (shift * shift <= 1e3 * spread.diagonal()).all():
            break
    return weight, centre, spread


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
            return [Gaussian(piece.weights, columns, mu, factor, np.eye(size))]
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
                weights = _strided(piece.weights, column, batch[-1])
                yield self._normal(weights, value, column, outcomes[..., column].ravel(), mean, scale)
        else:
            yield None

    def _normal(
        self, weights: Weights, value: Node, column: int | None, outcomes: Array, mu: Node, sigma: Node
    ) -> Gaussian | None:
        if sigma.size > 1:
            if not sigma.is_constant:
                return None
            weights, sigma = _scaled(weights, sigma.numbers**-2), constant(1.0)
        sigma = arrays.reshape(sigma, ())
        if mu.size == 1:
            columns = self._outcomes(value, column, outcomes[:, None])
            return Gaussian(weights, columns, arrays.reshape(mu, (1,)), sigma, np.ones((1, 1)))
        products = expand(mu, opens_indexing=False)
        if products is None or not all(product.is_shared for product in products):
            return None
        terms = [product for product in products if product.factors]
        if sum(term.width for term in terms) > MOST_COLUMNS:
            return None
        outcomes = outcomes - sum(product.weights[:, 0] for product in products if not product.factors)
        if not terms:
            columns = by_columns(outcomes[:, None])
            return Gaussian(weights, columns, constant(np.zeros(1)), sigma, np.ones((1, 1)))
        blocks = [np.broadcast_to(term.weights, (len(outcomes), term.width)) for term in terms]
        coefficients = arrays.join([term.coefficients for term in terms])
        return Gaussian(weights, by_columns(np.column_stack([*blocks, outcomes])), coefficients, sigma, None)


def _strided(weights: Weights, start: int, step: int) -> Weights:
    return _scaled(lambda found: weights(found)[start::step], np.ones(()))


def _scaled(weights: Weights, scales: Array) -> Weights:
    def scaled(found: Expectations) -> Array:
        own = weights(found)
        return np.asarray(np.multiply(own, scales, out=padded(len(own))))

    return scaled
