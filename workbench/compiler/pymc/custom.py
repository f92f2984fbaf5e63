"""Any law as a `pm.CustomDist`, from the workbench's own density, transform and random draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Ordered, Transform
from pytensor.raise_op import Assert

from workbench.compiler.pymc.takes import Tensor
from workbench.compiler.pymc.tensors import Translation
from workbench.compiler.pymc.twins import twin
from workbench.compiler.transforms import transform_for
from workbench.language.drawing import can_draw, draw
from workbench.language.folding import Array, Shape
from workbench.language.laws import Law, total
from workbench.language.nodes import Node, constant
from workbench.language.traversal import Substitution, varies, walk


def log_density(law: Law, x: Node, translate: Translation, uses_twin: bool) -> Tensor:
    """One for each element of the batch. They share the terms that belong to none, such as log K!."""
    density, *others = law.log_density(x)
    if uses_twin:
        variable = twin(law, x.shape, translate)
        own = pm.logp(variable, translate(x).astype(variable.dtype))
    else:
        own = translate(density)
    return own + translate(total(others) / max(density.size, 1)) if others else own


def _parents(law: Law) -> list[Node]:
    return [node for node in walk(law.nodes, varies) if node.op == "variable"]


def _given(law: Law, x: Node, value: Tensor, inputs: Sequence[Tensor]) -> Translation:
    """The `inputs` of a custom variable end with its parents."""
    parents = _parents(law)
    pairs = zip([x, *parents], [value, *inputs[len(inputs) - len(parents) :]], strict=True)
    return Translation({node: pt.specify_shape(tensor, node.shape) for node, tensor in pairs})


class _OwnTransform(Transform):  # type: ignore[misc]
    name = "free"

    def __init__(self, law: Law, shape: Shape) -> None:
        transform = transform_for(law, shape)
        self.ndim_supp = len(shape)
        self._law = law
        self._x, self._u = Node("variable", (), shape), Node("variable", (), transform.shape)
        self._forward = transform.unconstrain(self._x)
        self._backward, jacobian = transform.constrain(self._u)
        self._jacobian = total([constant(0.0), *jacobian])

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return _given(self._law, self._x, value, inputs)(self._forward)

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        """PyMC renames what this returns, which may be `value` itself."""
        return _given(self._law, self._u, value, inputs)(self._backward).copy()

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return _given(self._law, self._u, value, inputs)(self._jacobian)


def transform(law: Law, shape: Shape) -> Transform:
    lower, upper = law.bounds
    if law.is_ordered and not law.distribution.event_ndim and upper is None:  # noqa: SIM102
        if lower is None or lower.equals(0):
            return Ordered(positive=lower is not None)
    return _OwnTransform(law, shape)


def custom(law: Law, x: Node, translate: Translation, uses_twin: bool, has_density: bool = True) -> Tensor:
    """A random variable for `x` that belongs to no model yet. Without `has_density` it has only a support.

    Its inputs are zeros that give its shape, and the parameters that the law depends on. It starts at
    the origin of its transform. An `initval` would do that too, but `pm.do`, `pm.observe` and
    `remove_value_transforms` refuse a model that has one.
    """
    parents, is_discrete = _parents(law), law.distribution.is_discrete

    def logp(value: Tensor, *inputs: Tensor) -> Tensor:
        if not has_density:
            return pt.zeros((), "float64")
        # A discrete one is observed, and its density is simpler for knowing the data.
        outcome = x if is_discrete else Node("variable", (), x.shape)
        given = _given(law, outcome, value.astype("float64"), inputs)
        density = log_density(law, outcome, given, uses_twin)
        if is_discrete:
            return Assert("This density is only for the model's own data.")(
                density, pt.eq(value, x.numbers).all()
            )
        return density

    def support_point(variable: Tensor, size: Tensor, *inputs: Tensor) -> Tensor:
        if x.is_constant:
            return translate(x).astype(variable.dtype)
        origin = pt.zeros(transform_for(law, x.shape).shape, "float64")
        return transform(law, x.shape).backward(origin, *inputs)

    def random(zeros: Array, *values: Array, rng: np.random.Generator, size: Any) -> Array:
        known = Substitution(dict(zip(parents, map(constant, values), strict=True)))
        return draw(law.map(known), rng, x.shape)

    axes = [",".join(f"n{number}_{axis}" for axis in range(n.ndim)) for number, n in enumerate([x, *parents])]
    return pm.CustomDist.dist(
        pt.zeros(x.shape, "float64"),
        *map(translate, parents),
        logp=logp,
        support_point=support_point,
        random=random if has_density and can_draw(law) else None,
        signature=f"({'),('.join(axes)})->({axes[0]})",
        dtype="int64" if is_discrete else "float64",
        class_name=law.distribution.name,
    )
