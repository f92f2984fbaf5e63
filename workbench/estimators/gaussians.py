"""Closed-form M-steps for the means, regression coefficients, scales and covariances of Normal outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compiler.conjugacy.forms import depends_on, form_of
from workbench.compiler.latents.states import Expectations
from workbench.estimators.moments import Gaussian, Reader, System
from workbench.estimators.pieces import Piece
from workbench.estimators.problem import Problem
from workbench.estimators.supports import CollapseError, Support
from workbench.language import domains
from workbench.language.folding import Array
from workbench.language.graph import Variable
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk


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


@dataclass(frozen=True, eq=False)
class _Group:
    """Elements that are solved for together, with each Gaussian's coefficients' derivatives by them."""

    places: Array
    slopes: dict[Gaussian, Array]


@dataclass(frozen=True)
class _Pool:
    """Gaussians that share a covariance, or a correlation factor and the `scales` that go with it."""

    name: str
    members: list[Gaussian]
    places: Array
    scales: Array | None = None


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
        self._constrained: dict[Variable, list[_Group]] = {}
        self._scales: dict[Variable, dict[Gaussian, _Link]] = {}
        self._pools: list[_Pool] = []
        self.solved: list[Variable] = []
        free: list[tuple[Variable, dict[Gaussian, _Link]]] = []
        for variable, users in self._users.items():
            if users and (
                self._add_mean(variable, free) or self._add_scale(variable) or self._add_pools(variable)
            ):
                self.solved.append(variable)
        self._free = self._groups(free)
        self._all = list(dict.fromkeys(each for variable in self.solved for each in self._users[variable]))
        self._evaluate = problem.function([n for each in self._all for n in (each.coefficients, each.factor)])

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

    def _groups(self, variables: Sequence[tuple[Variable, dict[Gaussian, _Link]]]) -> list[_Group]:
        entries: dict[Gaussian, list[tuple[int, int, float]]] = {}
        for variable, links in variables:
            for each, link in links.items():
                places = self._supports[variable].places[link.places]
                for row in np.flatnonzero(link.slopes).tolist():
                    entries.setdefault(each, []).append((row, places[row], link.slopes[row]))
        groups: list[tuple[set[int], list[Gaussian]]] = []
        for each, own in entries.items():
            joined = {place for _, place, _ in own}
            met = [group for group in groups if group[0] & joined]
            groups = [group for group in groups if not group[0] & joined]
            groups.append((joined.union(*(g[0] for g in met)), [*(m for g in met for m in g[1]), each]))
        found = []
        for joined, members in groups:
            order = sorted(joined)
            slopes = {each: np.zeros((each.coefficients.size, len(order))) for each in members}
            for each in members:
                for row, place, slope in entries[each]:
                    slopes[each][row, order.index(place)] += slope
            found.append(_Group(np.array(order), slopes))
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
        pools: dict[int, _Pool] = {}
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
            pool = pools.setdefault(link.places[0, 0], _Pool(variable.name, [], start + link.places, scales))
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
        systems = {each: each.system(found) for each in self._all}
        evaluated = iter(self._evaluate(values[None]))
        residuals, factors = {}, {}
        for each, system in systems.items():
            residuals[each] = system.target - system.design @ next(evaluated)[0]
            factors[each] = next(evaluated)[0]

        def whitened(group: _Group) -> Array:
            """The design of the group's least-squares problem, with the residuals as a last column."""
            blocks = []
            for each, slopes in group.slopes.items():
                block = np.column_stack([systems[each].design @ slopes, residuals[each]])
                block = np.linalg.solve(factors[each], block) if each.factor.shape else block / factors[each]
                blocks.append(block * systems[each].weight ** 0.5)
            return np.concatenate(blocks)

        def account(group: _Group, change: Array) -> None:
            for each, slopes in group.slopes.items():
                residuals[each] = residuals[each] - systems[each].design @ (slopes @ change)

        for group in self._free:
            change = _least_squares(whitened(group))
            values[group.places] += change
            account(group, change)
        for variable, groups in self._constrained.items():
            support, before = self._supports[variable], values.copy()
            sums, weights = np.zeros((2, len(values)))
            for group in groups:
                block = whitened(group)
                weights[group.places], sums[group.places] = block[:, 0] @ block
            sums += weights * values
            support.store(values, sums[support.places], weights[support.places], 1, keeps_order)
            for group in groups:
                account(group, values[group.places] - before[group.places])
        for variable, links in self._scales.items():
            self._store_scale(values, self._supports[variable], links, systems, residuals, keeps_order)
        for pool in self._pools:
            _store_covariance(values, pool, systems, residuals)

    @staticmethod
    def _store_scale(
        values: Array,
        support: Support,
        links: Mapping[Gaussian, _Link],
        systems: Mapping[Gaussian, System],
        residuals: Mapping[Gaussian, Array],
        keeps_order: bool,
    ) -> None:
        squares, floors, weights = np.zeros((3, len(support.places)))
        for each, link in links.items():
            system, place, share = systems[each], int(link.places), systems[each].weight / link.slopes**2
            squares[place] += share * (residuals[each] @ residuals[each] + max(system.spread.item(), 0))
            floors[place] += share * system.floor.item()
            weights[place] += system.weight
        power = 2 * next(iter(links.values())).power
        support.store(values, squares, weights, 1 / power, keeps_order)
        with np.errstate(all="ignore"):
            if (values[support.places] ** power * weights < floors).any():
                raise CollapseError(support.variable.name)


def _least_squares(block: Array) -> Array:
    design, target = block[:, :-1], block[:, -1]
    if design.size == 1:
        return target / design[0] if design.item() else np.zeros(1)
    lengths = np.maximum(abs(design).max(axis=0), 1e-100)
    if not np.isfinite(block).all():
        return np.zeros(len(lengths))
    return np.asarray(np.linalg.lstsq(design / lengths, target, rcond=1e-13)[0] / lengths)


def _store_covariance(
    values: Array, pool: _Pool, systems: Mapping[Gaussian, System], residuals: Mapping[Gaussian, Array]
) -> None:
    weight = sum(systems[each].weight for each in pool.members)
    if not weight:
        return
    covariance, floor = np.zeros(pool.places.shape), np.zeros(len(pool.places))
    for each in pool.members:
        system, residual = systems[each], residuals[each]
        covariance += system.weight / weight * (system.spread + residual * residual[:, None])
        floor += system.weight / weight * system.floor
    try:
        factor = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        raise CollapseError(pool.name) from None
    if (factor.diagonal() ** 2 < floor + 1e-12 * covariance.diagonal()).any():
        raise CollapseError(pool.name)
    if pool.scales is None:
        values[pool.places] = covariance
    else:
        values[pool.scales] = np.sqrt(covariance.diagonal())
        values[pool.places] = factor / values[pool.scales][:, None]
