"""Finds the means, coefficients, scales and covariances of Normal outcomes that have closed-form M-steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compiler.conjugacy.forms import depends_on, form_of
from workbench.compiler.functions import split
from workbench.compiler.latents.states import Expectations
from workbench.estimators.least_squares import BoundedMeans, Covariance, FreeMeans, Group, Pool, Scales, Step
from workbench.estimators.moments import Gaussian, Reader, Stack, by_form
from workbench.estimators.pieces import Piece
from workbench.estimators.problem import Problem
from workbench.estimators.supports import Support
from workbench.language import domains
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.nodes import Node
from workbench.language.traversal import reached, varies, walk


@dataclass(frozen=True)
class _Link:
    """For each element of a node, `slope * variable.flat[places] ** power`, perhaps plus an offset."""

    places: Array
    slopes: Array
    power: float
    is_pure: bool
    whole: int


def _link(node: Node, variable: Variable) -> _Link | None:
    form = form_of(node, variable.node)
    if form is None or not (form.places.is_constant and form.slope.is_constant):
        return None
    parts = (part.numbers.reshape(part.shape if part.size > 1 else ()) for part in (form.places, form.slope))
    places, slopes = (np.broadcast_to(part, node.shape) for part in parts)
    return _Link(places.astype(np.intp), slopes, form.power, form.is_pure, form.whole)


class Gaussians:
    """The M-step of all the variables in `solved`: first the means, and then the scales about them."""

    def __init__(
        self, problem: Problem, supports: Mapping[Variable, Support], uses: Mapping[Variable, Sequence[Piece]]
    ) -> None:
        self._supports = supports
        read = Reader()
        parts = {piece: read(piece) for piece in dict.fromkeys(p for own in uses.values() for p in own)}
        self._users: dict[Variable, list[Gaussian]] = {}
        for variable in supports:
            if all(parts[piece] for piece in uses[variable]):
                self._users[variable] = [
                    each
                    for piece in uses[variable]
                    for each in parts[piece] or ()
                    if depends_on(each.coefficients, variable.node) or depends_on(each.factor, variable.node)
                ]
        self._constrained: dict[Variable, list[Group]] = {}
        self._scales: dict[Variable, dict[Gaussian, _Link]] = {}
        self._pools: list[Pool] = []
        self.solved: list[Variable] = []
        free: list[tuple[Variable, dict[Gaussian, _Link]]] = []
        for variable, users in self._users.items():
            if users and (
                self._add_mean(variable, free) or self._add_scale(variable) or self._add_pools(variable)
            ):
                self.solved.append(variable)
        self._add_steps(problem, self._groups(free))

    def _add_steps(self, problem: Problem, free: Sequence[Group]) -> None:
        forms = by_form(dict.fromkeys(each for variable in self.solved for each in self._users[variable]))
        self._stacks = {form: Stack(members) for form, members in forms.items()}
        self._evaluate = problem.function([node for stack in self._stacks.values() for node in stack.nodes])
        self._shapes = [shape for stack in self._stacks.values() for shape in stack.shapes]
        rows = {each: row for members in forms.values() for row, each in enumerate(members)}
        self._steps: list[Step] = [FreeMeans(free, rows)]
        self._steps += [
            BoundedMeans(self._supports[v], groups, rows) for v, groups in self._constrained.items()
        ]
        for variable, links in self._scales.items():
            uses = {each: (link.places.item(), link.slopes.item()) for each, link in links.items()}
            self._steps.append(Scales(self._supports[variable], uses, next(iter(links.values())).power, rows))
        self._steps += [Covariance(pool, rows) for pool in self._pools]

    def _links(self, variable: Variable, in_mean: bool) -> dict[Gaussian, _Link] | None:
        """If the variable enters only the means, or only the scales."""
        links = {}
        for each in self._users[variable]:
            own, other = (each.coefficients, each.factor) if in_mean else (each.factor, each.coefficients)
            if depends_on(other, variable.node) or (link := _link(own, variable)) is None:
                return None
            links[each] = link
        return links

    def _add_mean(self, variable: Variable, free: list[tuple[Variable, dict[Gaussian, _Link]]]) -> bool:
        links = self._links(variable, in_mean=True)
        if links is None or variable.law.distribution.domain not in (None, domains.REAL_VECTOR):
            return False
        nodes = walk([each.coefficients for each in links], varies)
        if any(node.op in ("sqrt", "square", "divide") and varies(node.args[-1]) for node in nodes):
            return False
        if self._supports[variable].is_unconstrained:
            free.append((variable, links))
            return True
        groups = self._groups([(variable, links)])
        if is_separable := all(len(group.places) == 1 for group in groups):
            self._constrained[variable] = groups
        return is_separable

    def _groups(self, variables: Sequence[tuple[Variable, dict[Gaussian, _Link]]]) -> list[Group]:
        entries: dict[Gaussian, list[tuple[int, int, float]]] = {}
        for variable, links in variables:
            for each, link in links.items():
                places = self._supports[variable].places[link.places]
                for row in np.flatnonzero(link.slopes).tolist():
                    entries.setdefault(each, []).append((row, places[row], link.slopes[row]))
        edges: dict[Gaussian | int, list[Gaussian | int]] = {}
        for each, own in entries.items():
            for _, place, _ in own:
                edges.setdefault(place, []).append(each)
                edges.setdefault(each, []).append(place)
        found, ranks = [], {each: rank for rank, each in enumerate(entries)}
        while ranks:
            joined = reached([next(reversed(ranks))], edges)
            members = sorted((each for each in joined if isinstance(each, Gaussian)), key=ranks.pop)
            order = sorted(place for place in joined if not isinstance(place, Gaussian))
            slopes = {each: np.zeros((each.coefficients.size, len(order))) for each in members}
            for each in members:
                for row, place, slope in entries[each]:
                    slopes[each][row, order.index(place)] += slope
            found.append(Group(np.array(order), slopes))
        return found

    def _add_scale(self, variable: Variable) -> bool:
        links = self._links(variable, in_mean=False)
        if links is None or variable.law.distribution.domain or any(each.factor.shape for each in links):
            return False
        powers = {link.power for link in links.values()}
        if is_solved := len(powers) == 1 and all(link.is_pure and link.slopes > 0 for link in links.values()):
            self._scales[variable] = links
        return is_solved

    def _add_pools(self, variable: Variable) -> bool:
        """For a covariance, or a correlation factor whose blocks each have scales of their own."""
        domain, start = variable.law.distribution.domain, self._supports[variable].places[0]
        pools: dict[int, Pool] = {}
        partners: dict[Variable, None] = {}
        for each in self._users[variable]:
            matrix, scales = each.factor, None
            if domain is domains.CORRELATION_FACTOR and (found := self._scaled_rows(each, variable)):
                matrix, partner, scales = found
                partners[partner] = None
            elif domain is not domains.COVARIANCE:
                return False
            link = _link(matrix, variable)
            if link is None or link.whole < 2 or link.power != (0.5 if scales is None else 1):
                return False
            pool = pools.setdefault(link.places[0, 0], Pool(variable.name, [], start + link.places, scales))
            is_plain = link.is_pure and (link.slopes == 1).all() and np.array_equal(pool.scales, scales)  # type: ignore[arg-type]
            if not is_plain or depends_on(each.coefficients, variable.node):
                return False
            pool.members.append(each)
        scaled = [place for pool in pools.values() if pool.scales is not None for place in pool.scales]
        if len(set(scaled)) < len(scaled) or any(
            not set(self._users[partner]) <= set(self._users[variable]) for partner in partners
        ):
            return False
        self._pools += pools.values()
        self.solved += partners
        return True

    def _scaled_rows(self, each: Gaussian, variable: Variable) -> tuple[Node, Variable, Array] | None:
        """The correlation factor, and the variable and the places of the plain scales of its rows."""
        if each.factor.op != "multiply":
            return None
        scales, matrix = sorted(each.factor.args, key=lambda arg: depends_on(arg, variable.node))
        for partner in self._users:
            support, link = self._supports[partner], _link(scales, partner)
            if link is None or scales.shape != (matrix.shape[-1], 1) or not (link.slopes == 1).all():
                continue
            is_free = (support.lower <= 0).all() and np.isinf(support.upper).all()
            is_alone = not (partner.law.is_ordered or depends_on(each.coefficients, partner.node))
            if (
                is_free
                and is_alone
                and link.is_pure
                and link.power == 1
                and not partner.law.distribution.domain
            ):
                return matrix, partner, support.places[link.places[:, 0]]
        return None

    def __call__(self, values: Array, found: Expectations, keeps_order: bool) -> None:
        evaluated = iter(split(self._evaluate.flat(values[None])[0], self._shapes))
        systems = {
            form: stack.systems(found, next(evaluated), next(evaluated))
            for form, stack in self._stacks.items()
        }
        with np.errstate(all="ignore"):
            for step in self._steps:
                step(values, systems, keeps_order)
