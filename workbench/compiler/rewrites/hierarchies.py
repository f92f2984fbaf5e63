"""Finds the effects whose scale is a parameter, be they written centred or as `mu + sigma * z`."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from workbench.compiler.rewrites.expansion import expand
from workbench.compiler.rewrites.products import Product, as_node, compact
from workbench.compiler.rewrites.share import share
from workbench.language import arrays
from workbench.language.distributions import DISTRIBUTIONS
from workbench.language.distributions.joint import ZERO_SUM_NORMAL
from workbench.language.folding import ELEMENTWISE, Array, Shape
from workbench.language.graph import Role, Term, Variable
from workbench.language.laws import Law
from workbench.language.nodes import Node, constant
from workbench.language.traversal import Readers, descendants, variables_in, varies

_JOINT = ("MvNormal", "RandomWalk", "ZeroSumNormal")
LONGEST_VECTOR = 8
"""The elements of a longer one are centred all or none."""
MOST_LOCAL = 5000
"""Effects with a scale each cost a gradient each to measure."""


@dataclass(frozen=True)
class Hierarchy:
    """Vectors of effects, each `location` + `factor` @ z for independent, standard z. Most have length 1.

    `cells` (vectors, length) are places in the variable, which holds z if it `is_standard`, and otherwise the
    effects. `location` is (vectors, length), and `factor` (vectors, length, length) is a lower triangle.
    It `has_local_scales` if each effect is Normal with a scale parameter of its own, as in a horseshoe.
    With a `multiplier`, which is a scalar or (vectors,), the data sees each effect only times that. It
    `is_offset` if another parameter is added to it first.

    With a scalar `gain` the effects are a series, in which each one's distance from its `location` also has
    that share of the distance before. The variable holds the shocks.
    """

    cells: Array
    location: Node
    factor: Node
    is_standard: bool = False
    has_local_scales: bool = False
    multiplier: Node | None = None
    is_offset: bool = False
    gain: Node | None = None

    @property
    def length(self) -> int:
        return int(self.cells.shape[1])

    @property
    def spreads(self) -> list[Node]:
        """What sets how far the effects are from their location."""
        return [self.factor, *([self.gain] if self.gain else [])]

    @property
    def nodes(self) -> list[Node]:
        return [self.location, *self.spreads, *([self.multiplier] if self.multiplier else [])]

    def map(self, change: Callable[[Node], Node]) -> "Hierarchy":
        multiplier, gain = (node and change(node) for node in (self.multiplier, self.gain))
        return replace(
            self, location=change(self.location), factor=change(self.factor), multiplier=multiplier, gain=gain
        )

    def flat(self, values: Array) -> Array:
        """From last axes shaped as `cells` to one in the variable's order."""
        return values.reshape(*values.shape[:-2], -1)[..., np.argsort(self.cells, axis=None)]


def has_location_and_scale(law: Law) -> bool:
    """As its last two arguments, which may be those of its log."""
    return law.distribution.is_location_scale or law.distribution.name == "LogNormal"


def _spread(x: Node, shape: Shape, rows: Shape) -> Node:
    return arrays.reshape(arrays.broadcast_to(x, shape), rows)


def free_law(zero_sum: Law) -> Law:
    """Of the unconstrained values of a `ZeroSumNormal`."""
    return Law(DISTRIBUTIONS["Normal"], (constant(0.0), arrays.unsqueeze(zero_sum.arguments[-1])))


def hierarchy_of(law: Law, shape: Shape) -> Hierarchy:
    """That of a walk is of its steps, and that of a vector with a zero sum is of its free coordinates."""
    if law.distribution is ZERO_SUM_NORMAL:
        law, shape = free_law(law), (*shape[:-1], shape[-1] - 1)
    location, scale = law.arguments[-2:]
    own = shape[-1:] if law.distribution.name == "MvNormal" else ()
    cells = np.arange(prod(shape)).reshape(-1, prod(own))
    factor = _spread(scale, shape + own, (*cells.shape, prod(own)))
    is_local = law.distribution.name == "Normal" and _has_one_for_each(scale, cells.size)
    return Hierarchy(cells, _spread(location, shape, cells.shape), factor, has_local_scales=is_local)


def _has_one_for_each(scale: Node, count: int) -> bool:
    return 1 < count == scale.size <= MOST_LOCAL and any(x.size == count for x in variables_in([scale]))


def _locally_scaled(z: Node, roots: Sequence[Node], scales: Set[Node]) -> Hierarchy | None:
    """If `z` acts only through its product with `scales`, of which it has one for each element."""
    reached, effect, factor = descendants(roots, z), z, constant(1.0)
    while effect not in roots:
        users = [node for node in reached if effect in node.args]
        if len(users) != 1 or users[0].op != "multiply" or users[0].shape != z.shape:
            break
        other = users[0].args[users[0].args[0] is effect]
        if not variables_in([other]) <= scales or (other.is_constant and not other.numbers.all()):
            break
        effect, factor = users[0], factor * other
    if not _has_one_for_each(factor, z.size):
        return None
    cells, location = arrays.positions((z.size, 1)), constant(np.zeros((z.size, 1)))
    return Hierarchy(cells, location, arrays.reshape(factor, (z.size, 1, 1)), True, has_local_scales=True)


def _effect_of(z: Node, roots: Sequence[Node]) -> Node | None:
    """The last node of its size through which alone `z` acts, if smaller variables scale and shift it.

    None if a row then sees many effects, as in a random walk: the data says less of each than it seems to.
    """
    reached, effect = descendants(roots, z), z
    while effect not in roots:
        users = [node for node in reached if effect in node.args]
        if len(users) != 1 or users[0].size != z.size:
            break
        others = variables_in([arg for arg in users[0].args if arg is not effect])
        is_linear = users[0].op in ("add", "subtract", "multiply", "divide", "take", "matmul")
        if not is_linear or any(other.size >= z.size for other in others):
            break
        effect = users[0]
    return effect if effect is not z and is_rowwise(roots, effect) else None


def is_rowwise(roots: Sequence[Node], effect: Node) -> bool:
    return all(node.op in (*ELEMENTWISE, "take", "sum") for node in descendants(roots, effect) - {effect})


def linear_in(effect: Node, z: Node) -> tuple[list[Product], list[tuple[Product, Array]]] | None:
    """`effect` as an offset, plus slopes that each multiply the given element of `z` in each row."""
    if not (products := expand(effect, descendants([effect], z))):
        return None
    offset: list[Product] = []
    slopes: list[tuple[Product, Array]] = []
    for product in products:
        others = Product(product.weights, tuple(f for f in product.factors if f.source is not z))
        if not (elements := [places for source, places in product.factors if source is z]):
            offset.append(product)
            continue
        if product.width > LONGEST_VECTOR:
            return None
        slopes += zip(
            others.split(), np.broadcast_to(elements[0], (effect.size, product.width)).T, strict=True
        )
    return offset, slopes


def _standard(z: Node, roots: Sequence[Node]) -> Hierarchy | None:
    if (effect := _effect_of(z, roots)) is None or not (parts := linear_in(effect, z)):
        return None
    offset, slopes = parts
    if not any(slope.factors for slope, _ in slopes):
        return None
    everything = arrays.positions(z.shape)
    for cells in (
        everything.reshape(-1, 1),
        everything.reshape(-1, z.shape[-1]),
        everything.reshape(len(everything), -1).T,
    ):
        vectors, slots = np.divmod(np.argsort(cells, axis=None), cells.shape[1])
        homes = vectors[slopes[0][1]]
        is_within = all((vectors[elements] == homes).all() for _, elements in slopes)
        if is_within and cells.shape[1] <= LONGEST_VECTOR and (np.bincount(homes) == cells.shape[1]).all():
            rows = np.argsort(homes, kind="stable").reshape(cells.shape)
            columns = [
                [slope.times((slots[each] == j)[:, None] * 1.0) for slope, each in slopes]
                for j in range(cells.shape[1])
            ]
            return _assembled(cells, rows, offset, columns)
    return None


def _assembled(
    cells: Array, rows: Array, offset: list[Product], columns: list[list[Product]]
) -> Hierarchy | None:
    """From sums with the `rows` of the effects: their location, and each column of their factor."""
    count, length = cells.shape

    def at(products: list[Product], slot: int) -> Node:
        chosen = (product.rows(rows[:, slot]) for product in products)
        return as_node(replace(product, weights=compact(product.weights)) for product in chosen)

    def stacked(nodes: list[Node]) -> Node:
        starts = np.cumsum([0, *(node.size for node in nodes)])
        places = [start + np.arange(count) % node.size for node, start in zip(nodes, starts, strict=False)]
        return arrays.take(arrays.join(nodes), np.transpose(places))

    factor = [at(columns[j], i) if j <= i else constant(0.0) for i in range(length) for j in range(length)]
    if any(cell.is_constant and not cell.numbers.all() for cell in factor[:: length + 1]):
        return None
    location = stacked([at(offset, slot) for slot in range(length)])
    return Hierarchy(cells, location, arrays.reshape(stacked(factor), (count, length, length)), True)


def find_hierarchies(variables: Sequence[Variable], terms: Sequence[Term]) -> dict[str, Hierarchy]:
    """Each depends only on continuous ones among `variables`."""
    found, known = {}, {variable.node for variable in variables if not variable.is_latent}
    scales = {v.node for v in variables if (lower := v.law.bounds[0]) is not None and lower.equals(0)}
    readers = Readers([node for term in terms for node in term.nodes[term.role is Role.PRIOR :]])
    for variable in variables:
        law, node, hierarchy = variable.law, variable.node, None
        name = law.distribution.name
        has_scale = has_location_and_scale(law) or name in _JOINT
        if not has_scale or law.is_truncated or law.is_ordered or not node.size:
            continue
        # The elements of a walk are strongly correlated even if its scale is known.
        if varies(law.arguments[-1]) or name == "RandomWalk":
            hierarchy = hierarchy_of(law, node.shape)
        elif (
            name not in ("LogNormal", "ZeroSumNormal")
            and node.size > 1
            and law.arguments[-2].equals(0)
            and law.arguments[-1].equals(1)
        ):
            uses = readers.of(node)
            hierarchy = _locally_scaled(node, uses, scales) if name == "Normal" else None
            # Sharing turns sigma * z[group] into (sigma * z)[group].
            hierarchy = hierarchy or _standard(node, share(uses))
        if hierarchy and variables_in([hierarchy.location, hierarchy.factor, *law.nodes]) <= known:
            found[variable.name] = hierarchy
    return found
