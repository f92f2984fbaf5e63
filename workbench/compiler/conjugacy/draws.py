"""A draw from each conjugate family, as an expression that the tape can run."""

from collections.abc import Callable

import numpy as np

from workbench.compiler.conjugacy.updates import Conditional, inverse_factor, times_vectors
from workbench.language import arrays
from workbench.language.arrays import cholesky, matmul, transpose, unsqueeze
from workbench.language.folding import Shape
from workbench.language.identities import log
from workbench.language.nodes import Node, apply, constant, opaque, sqrt


def _gamma(shape: Node) -> Node:
    return opaque("draw_gamma", [shape], shape.shape)


def _noise(shape: Shape) -> Node:
    return opaque("draw_normal", [constant(np.zeros(shape))], shape)


def _mv_normal(precision: Node, shift: Node) -> Node:
    whitening = inverse_factor(cholesky(precision))
    return times_vectors(transpose(whitening), times_vectors(whitening, shift) + _noise(shift.shape))


def _inverse_wishart(nu: Node, scale: Node) -> Node:
    """By Bartlett's decomposition."""
    size = scale.shape[-1]
    halves = arrays.broadcast_to((unsqueeze(nu) - np.arange(size)) / 2, scale.shape[:-1])
    bartlett = unsqueeze(sqrt(2 * _gamma(halves))) * np.eye(size) + _noise(scale.shape) * np.tri(size, k=-1)
    root = matmul(cholesky(scale), transpose(inverse_factor(bartlett)))
    return matmul(root, transpose(root))


# Shares are written through their logs, where the transforms find them again without rounding.
_DRAWS: dict[str, Callable[[Node, Node], Node]] = {
    "Beta": lambda alpha, beta: apply("sigmoid", log(_gamma(alpha)) - log(_gamma(beta))),
    "Dirichlet": lambda a, _: arrays.softmax(log(_gamma(a))),
    "Gamma": lambda alpha, beta: _gamma(alpha) / beta,
    "InverseGamma": lambda alpha, beta: beta / _gamma(alpha),
    "Normal": lambda precision, shift: shift / precision + _noise(shift.shape) / sqrt(precision),
    "MvNormal": _mv_normal,
    "InverseWishart": _inverse_wishart,
}


def draw_of(conditional: Conditional) -> Node:
    return _DRAWS[conditional.family](*conditional.statistics)
