"""Nodes of the graph as PyTensor expressions, all in double precision."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.distributions.dist_math import normal_lcdf
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph import Apply, node_rewriter
from pytensor.tensor.rewriting.basic import register_specialize

from workbench.compiler.pymc.sums import markov, mixture
from workbench.compiler.pymc.takes import Tensor, take
from workbench.language.folding import ELEMENTWISE
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk


def double(value: Any) -> Tensor:
    """Left to itself, PyTensor stores 2 in a byte, and takes its logarithm in single precision."""
    return pt.constant(np.array(value, np.float64), dtype="float64")


def _comparison(holds: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Tensor:
    return holds(a, b).astype("float64")


def _times(count: Tensor, x: Tensor) -> Tensor:
    return count * pt.switch(pt.eq(count, 0) & pt.isinf(x), 0, x)


def _scan(gain: Tensor, shock: Tensor) -> Tensor:
    if shock.type.shape[-1] == 1:
        return shock
    shocks = pt.moveaxis(shock, -1, 0)
    is_shared = gain.type.shape != shock.type.shape
    later = pytensor.scan(
        (lambda b, h, a: a * h + b) if is_shared else (lambda b, a, h: a * h + b),
        sequences=[shocks[1:]] if is_shared else [shocks[1:], pt.moveaxis(gain, -1, 0)[1:]],
        outputs_info=[shocks[0]],
        non_sequences=[gain.squeeze()] if is_shared else [],
        return_updates=False,
    )
    return pt.moveaxis(pt.concatenate([shocks[:1], later]), 0, -1)


def _lookup(table: Tensor, places: Tensor) -> Tensor:
    is_inside = (places >= 0) & (places < table.size)
    return pt.switch(is_inside, table.ravel()[pt.switch(is_inside, places, 0).astype("int64")], np.nan)


def _scatter(x: Tensor, places: Tensor, size: int) -> Tensor:
    return pt.zeros(size, "float64")[places.ravel().astype("int64")].inc(x.ravel())


_NAMESAKES = "square sqrt abs minimum maximum exp expm1 log log1p tanh floor sin cos power sigmoid softplus"

# One for each of `folding.MEANINGS`.
OPERATIONS: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(pt, name) for name in (*_NAMESAKES.split(), "matmul")},
    **{name: partial(getattr(pt, name), axis=-1) for name in ("sum", "max", "logsumexp")},
    "add": pt.add,
    "subtract": pt.sub,
    "multiply": pt.mul,
    "divide": pt.true_div,
    "normal_variance": lambda a, b, c: pt.square(a - b) / c + pt.log(c),
    "scaled_difference": lambda a, b, c: (a - b) * c,
    "barrier": lambda a, b, c: pt.where((b <= a) & (a <= c), 0.0, -np.inf),
    "multiply_add": lambda a, b, c: a * b + c,
    "times": _times,
    "less": partial(_comparison, pt.lt),
    "less_equal": partial(_comparison, pt.le),
    "equal": partial(_comparison, pt.eq),
    "where": lambda chosen, a, b: pt.switch(pt.neq(chosen, 0), a, b),
    "arccot": lambda x: pt.arctan2(double(1), x),
    "Phi": lambda x: 0.5 * pt.erfc(-x * double(np.sqrt(0.5))),
    "log_Phi": lambda x: normal_lcdf(double(0), double(1), x),
    "log_gamma": pt.gammaln,
    "log_rising": lambda x, steps: pt.gammaln(x + steps) - pt.gammaln(x),
    "log_gamma_below": lambda shape, x: pt.log(pt.gammainc(shape, x)),
    "log_gamma_above": lambda shape, x: pt.log(pt.gammaincc(shape, x)),
    "log_beta_below": lambda a, b, x: pt.log(pt.betainc(a, b, x)),
    "normal": lambda x, mu, rate: -0.5 * pt.square((x - mu) * rate),
    "student": lambda x, mu, rate: pt.log1p(pt.square((x - mu) * rate)),
    "bernoulli_logit": lambda k, x: -pt.softplus((1 - 2 * k) * x),
    "binomial_logit": lambda k, failures, x: -_times(k, pt.softplus(-x)) - _times(failures, pt.softplus(x)),
    "poisson_log": lambda k, x: _times(k, x) - pt.exp(x),
    "concat": lambda *pieces: pt.concatenate([piece.ravel() for piece in pieces]),
    "lookup": _lookup,
    "mixture": mixture,
    "mv_normal": lambda whitening, centre, rows: -0.5 * pt.square((rows - centre) @ whitening.T).sum(axis=-1),
    "scan": _scan,
    "cholesky": pt.linalg.cholesky,
    "solve": lambda factor, rows: pt.linalg.solve_triangular(factor, rows.mT, lower=True, b_ndim=2).mT,
}


class _Unchosen(TypeCastingOp):  # type: ignore[misc]
    """The identity, through which a gradient that is NaN comes back as 0.

    Where `where` does not choose a branch, PyTensor multiplies that branch's slope by 0. The slope may
    be infinite or NaN there, which is often why the `where` was written.
    """

    def make_node(self, x: Tensor) -> Apply:
        return Apply(self, [x], [x.type()])

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        return [pt.switch(pt.isnan(cotangent), 0, cotangent) for cotangent in cotangents]


# Gradients are taken before this stage, and afterwards the identity would only keep loops from fusing.
register_specialize(node_rewriter([_Unchosen])(lambda _, node: node.inputs), name="drop_unchosen")

# The arguments that an operation may ignore, and the operations whose slopes are always finite.
_BRANCHES = {
    "where": slice(1, 3),
    "times": slice(1, 2),
}
_TAME = {"add", "subtract", "where", "less", "less_equal", "equal", "floor", "mixture"}
# These ignore a state that is impossible, which is where a logarithm's slope is infinite.
_SUMS = ("mixture", "markov")
_LOGARITHMS = ("log", "log1p")


class Translation:
    """Translates nodes, given tensors for their variables. Shared nodes stay shared."""

    def __init__(self, known: Mapping[Node, Tensor] | None = None) -> None:
        self.done = dict(known or {})

    def _is_new(self, node: Node) -> bool:
        return varies(node) and node not in self.done

    def __call__(self, root: Node) -> Tensor:
        nodes = walk([root], self._is_new)
        branches = [arg for n in filter(self._is_new, nodes) for arg in n.args[_BRANCHES.get(n.op, slice(0))]]
        in_sums = walk([node for node in filter(self._is_new, nodes) if node.op in _SUMS], varies)
        in_branch = {*walk(branches, varies), *(node for node in in_sums if node.op in _LOGARITHMS)}
        for node in nodes:
            if node.is_constant and node not in self.done:
                self.done[node] = double(node.numbers)
            elif node not in self.done:
                tensor = self._apply(node, node in in_branch)
                # PyTensor broadcasts only along axes that it knows to have length 1.
                is_known = tensor.type.shape == node.shape
                self.done[node] = tensor if is_known else pt.specify_shape(tensor, node.shape)
        return self.done[root]

    def _apply(self, node: Node, is_in_branch: bool) -> Tensor:
        args = [self.done[arg] for arg in node.args]
        if node.op == "take":
            return take(args[0], node.args[0].shape, node.detail)
        if node.op == "scatter":
            return _scatter(args[0], args[1], node.size)
        if node.op == "markov":
            log_moves, log_initial = (pt.log(_Unchosen()(probabilities)) for probabilities in args[:2])
            return markov(log_moves, log_initial, node.args[2].numbers.astype(np.intp), args[3:])
        if node.op == "scan" and node.args[0].equals(1):
            return pt.cumsum(args[1], axis=-1)
        if is_in_branch and node.op in ELEMENTWISE and node.op not in _TAME:
            args = [
                _Unchosen()(pt.broadcast_to(tensor, node.shape)) if varies(arg) else tensor
                for arg, tensor in zip(node.args, args, strict=True)
            ]
        return OPERATIONS[node.op](*args)
