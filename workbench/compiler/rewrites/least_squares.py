"""A linear Normal likelihood shrinks to one row for each coefficient, and one for the residuals.

If R is the triangle of the QR decomposition of [X | y], then |y - X b| = |R[:, -1] - R[:, :-1] b| for
every b, whatever the rank of X. Unlike raw moments, this does not cancel.
"""

import numpy as np

from workbench.compiler.rewrites.predictors import predictor_of
from workbench.language import arrays
from workbench.language.nodes import Node, apply, constant

MOST_COEFFICIENTS = 1000


def least_squares(node: Node) -> Node | None:
    """A node with the same sum."""
    if node.op != "normal" or node.ndim != 1:
        return None
    outcome, mean, precision = node.args
    if not outcome.is_constant or mean.is_constant or not (precision.size == 1 or precision.is_constant):
        return None
    predictor = predictor_of(mean)
    if predictor.rest or not predictor.width < min(node.size // 2, MOST_COEFFICIENTS):
        return None
    table = np.vstack(
        [predictor.design(node.size), np.broadcast_to(outcome.numbers - predictor.offset, node.shape)]
    )
    if precision.size > 1:
        table, precision = table * precision.numbers, constant(1.0)
    if not np.isfinite(table).all():
        return None
    triangle = np.linalg.qr(table.T, mode="r")
    fitted = arrays.matmul(constant(triangle[:, :-1]), arrays.join(predictor.coefficients))
    return apply("normal", triangle[:, -1], fitted, arrays.reshape(precision, ()))
