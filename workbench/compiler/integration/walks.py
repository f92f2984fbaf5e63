"""Integrates a random walk of which each row sees one element."""

import numpy as np

from workbench.compiler.integration.grouped import vector
from workbench.compiler.integration.system import Integral, Rows, System, noisy
from workbench.compiler.rewrites.products import as_node, separate
from workbench.compiler.rewrites.walks import ConditionalWalk, standard_steps
from workbench.language import arrays
from workbench.language.folding import Array, Shape
from workbench.language.nodes import Node, constant


def _elements_seen(system: System) -> Array | None:
    """For each row, the one element that it depends on, if there is no second."""
    seen = np.full(system.rows, -1)
    for slope in system.slopes:
        if slope.product.width > 1:
            return None
        elements, weights = (
            np.broadcast_to(x[:, 0], system.rows) for x in (slope.elements, slope.product.weights)
        )
        if ((weights != 0) & (seen >= 0) & (seen != elements)).any():
            return None
        seen = np.where(weights != 0, elements, seen)
    return seen.clip(min=0)


def by_filtering(system: System, sigma: Node, gain: Node, shape: Shape) -> Integral | None:
    """The system is in the walk's distances from its prior mean, and so is the draw.

    The integral is the joint density at the conditional mean, over the root of the precision's determinant.
    """
    if (seen := _elements_seen(system)) is None:
        return None
    data, variance = separate(system.variance)
    weights, variance = 1 / system.flat(constant(data)), system.flat(variance)
    common, weights = (1 / variance, weights) if variance.size == 1 else (constant(1.0), weights / variance)
    slopes, offset = as_node(slope.product for slope in system.slopes), vector(system.offset, system.rows)

    def totals(x: Node) -> Node:
        if system.rows == system.size and arrays.is_run(seen):
            return arrays.reshape(arrays.broadcast_to(x * common, seen.shape), shape)
        return arrays.reshape(arrays.scatter(x, constant(seen.astype(float)), system.size), shape) * common

    precisions, pulls = totals(weights * slopes * slopes), totals(-(weights * slopes) * offset)
    walk = ConditionalWalk(constant(0.0), sigma, gain, precisions, pulls)
    # The joint density is level at its mode, so the gradient need not follow the mode as it moves.
    mode = Node("held", (walk.from_standard(None),), shape)
    rows = [
        Rows(offset + slopes * arrays.take(mode, seen), system.flat(system.variance)),
        Rows(standard_steps(mode, sigma, gain), constant(1.0)),
    ]
    draw = walk.from_standard(arrays.reshape(noisy(constant(0.0), system.size), shape))
    # To sample a walk well takes the same factorisation, so no cost is too high.
    return Integral(rows, [walk.log_widths], draw, worth=np.inf)
