"""A random walk given Normal data on each element, in time linear in its length.

Each element is g times the one before plus a step of scale sigma, and the data's log likelihood is
b x - P x^2 / 2 for each element x. A pass from the end gathers all that the data says of an element from
there on, as a precision J and a pull h. None of its sums cancels:

    J[t] = P[t] + g^2 d[t + 1] J[t + 1],   h[t] = b[t] + g d[t + 1] h[t + 1],   d = 1 / (1 + sigma^2 J).

Given the one before, an element is then Normal with mean d (g x[t - 1] + sigma^2 h) and variance sigma^2 d.
"""

from collections.abc import Callable

from workbench.compiler.transforms import Constrained, Transform
from workbench.language import arrays
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.identities import log
from workbench.language.laws import Law
from workbench.language.nodes import Node, apply, constant, make, sqrt

ONE = constant(1.0)


def _lagged(x: Node) -> Node:
    zero = arrays.broadcast_to(constant(0.0), (*x.shape[:-1], 1))
    return arrays.concatenate([zero, arrays.index(x, (..., slice(-1)))]) if x.shape[-1] > 1 else zero


def standard_steps(x: Node, sigma: Node, gain: Node) -> Node:
    return (x - gain * _lagged(x)) / sigma


def prior_mean(law: Law) -> Node:
    """Of a `RandomWalk`."""
    drift = law.arguments[0]
    return constant(0.0) if drift.equals(0) else arrays.cumsum(drift)


class ConditionalWalk:
    """The distance of a walk from its prior `mean`. `precisions` and `pulls` are P and b, in its shape."""

    def __init__(self, mean: Node, sigma: Node, gain: Node, precisions: Node, pulls: Node) -> None:
        shape, variance = precisions.shape, apply("square", sigma)
        variance = variance if variance.size == 1 else arrays.broadcast_to(variance, shape)
        self.sigma, self.gain = sigma, gain
        self._shrinkage = make("shrinkage", (gain * gain, variance, precisions), shape)
        self._gains = gain * self._shrinkage
        pulls = pulls if mean.equals(0) else pulls - precisions * mean
        self._shifts = variance * self._shrinkage * make("scan_back", (self._gains, pulls), shape)

    @property
    def log_widths(self) -> Node:
        """They sum to the log of the root of the covariance's determinant, over that of the prior's."""
        return 0.5 * log(self._shrinkage)

    def from_standard(self, u: Node | None) -> Node:
        """A draw, if `u` is standard Normal in the walk's shape. Without `u`, the mean."""
        shifts = self._shifts if u is None else self._shifts + self.sigma * sqrt(self._shrinkage) * u
        return arrays.scan(self._gains, shifts)

    def to_standard(self, x: Node) -> Node:
        return (x - self._gains * _lagged(x) - self._shifts) / (self.sigma * sqrt(self._shrinkage))

    def transform(
        self, to_variable: Callable[[Node, Node], Node], from_variable: Callable[[Node], Node]
    ) -> Transform:
        """As `noncentre.partly_centred`. If P and b are right, u is standard Normal at every sigma.

        `to_variable` is given the distances and their standard steps, and `from_variable` gives distances.
        """

        def constrain(u: Node) -> Constrained:
            x = self.from_standard(u)
            z = standard_steps(x, self.sigma, self.gain)
            prior = DISTRIBUTIONS["Normal"].log_density(z, constant(0.0), ONE)
            return to_variable(x, z), [prior, self.log_widths]

        return Transform(self._shrinkage.shape, constrain, lambda x: self.to_standard(from_variable(x)))
