"""The M-steps of Gaussians. Each is a few operations on whole stacks, however many states there are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.estimators.moments import Form, Gaussian, Systems, by_form
from workbench.estimators.supports import CollapseError, Support
from workbench.language.folding import Array

type Rows = Mapping[Gaussian, int]
"""Where each is in the stack of its form."""
type Stacks = Mapping[Form, Systems]
type Step = Callable[[Array, Stacks, bool], None]
"""Changes the values, and the residuals with them. It may break an order if the last argument is false."""


@dataclass(frozen=True, eq=False)
class Group:
    """Elements that are solved for together, with each Gaussian's coefficients' derivatives by them."""

    places: Array
    slopes: dict[Gaussian, Array]


@dataclass(frozen=True)
class Pool:
    """Gaussians that share a covariance, or a correlation factor and the `scales` that go with it."""

    name: str
    members: list[Gaussian]
    places: Array
    scales: Array | None = None


class _Batch:
    """Groups with as many elements, and as many Gaussians of each form, along a first axis."""

    def __init__(self, groups: Sequence[Group], rows: Rows) -> None:
        self.places = np.array([group.places for group in groups])
        forms = {group: by_form(group.slopes) for group in groups}
        self._parts = [
            (
                form,
                np.array([[rows[each] for each in own[form]] for own in forms.values()]),
                np.array([[group.slopes[each] for each in own[form]] for group, own in forms.items()]),
            )
            for form in forms[groups[0]]
        ]

    def whitened(self, stacks: Stacks) -> Array:
        """The design of each group's least-squares problem, with the residuals as a last column."""
        blocks = []
        for form, rows, slopes in self._parts:
            weights, designs, residuals, factors = (part.take(rows, 0) for part in stacks[form][:4])
            block = np.concatenate([designs @ slopes, residuals], axis=-1)
            block = np.linalg.solve(factors, block) if factors.shape[-1] > 1 else block / factors
            blocks.append((block * np.sqrt(weights)).reshape(len(rows), -1, block.shape[-1]))
        return np.concatenate(blocks, axis=1)

    def account(self, stacks: Stacks, changes: Array) -> None:
        for form, rows, slopes in self._parts:
            stacks[form].residuals[rows] -= stacks[form].designs[rows] @ (slopes @ changes[:, None, :, None])


def _batches(groups: Sequence[Group], rows: Rows) -> list[_Batch]:
    kinds: dict[object, list[Group]] = {}
    for group in groups:
        kinds.setdefault((len(group.places), *sorted(each.form for each in group.slopes)), []).append(group)
    return [_Batch(alike, rows) for alike in kinds.values()]


def _normal_equations(blocks: Array) -> Array:
    """Both sides of each, for groups of one element."""
    return np.asarray(np.einsum("gr,grc->cg", blocks[..., 0], blocks))


def _least_squares(blocks: Array) -> Array:
    """A group whose problem is not finite stays as it is."""
    if blocks.shape[-1] == 2:
        weights, sums = _normal_equations(blocks)
        return np.asarray(np.where(np.isfinite(changes := sums / weights), changes, 0)[:, None])
    changes = np.zeros(blocks[:, 0, 1:].shape)
    for number in np.flatnonzero(np.isfinite(blocks).all(axis=(1, 2))):
        design, target = blocks[number, :, :-1], blocks[number, :, -1]
        lengths = np.maximum(abs(design).max(axis=0), 1e-100)
        changes[number] = np.linalg.lstsq(design / lengths, target, rcond=1e-13)[0] / lengths
    return changes


class FreeMeans:
    def __init__(self, groups: Sequence[Group], rows: Rows) -> None:
        self._batches = _batches(groups, rows)

    def __call__(self, values: Array, stacks: Stacks, keeps_order: bool) -> None:
        for batch in self._batches:
            changes = _least_squares(batch.whitened(stacks))
            values[batch.places] += changes
            batch.account(stacks, changes)


class BoundedMeans:
    """For one variable under bounds or an order, each of whose groups is one element."""

    def __init__(self, support: Support, groups: Sequence[Group], rows: Rows) -> None:
        self._support, self._batches = support, _batches(groups, rows)

    def __call__(self, values: Array, stacks: Stacks, keeps_order: bool) -> None:
        support, before, sides = self._support, values.copy(), np.zeros((2, len(values)))
        for batch in self._batches:
            sides[:, batch.places[:, 0]] = _normal_equations(batch.whitened(stacks))
        weights, sums = sides[:, support.places]
        support.store(values, sums + weights * values[support.places], weights, 1, keeps_order)
        for batch in self._batches:
            batch.account(stacks, values[batch.places] - before[batch.places])


class Scales:
    """`uses` has a place and a slope for each Gaussian, whose scale is `slope * variable[place] ** power`."""

    def __init__(
        self, support: Support, uses: Mapping[Gaussian, tuple[int, float]], power: float, rows: Rows
    ) -> None:
        self._support, self._power = support, 2 * power
        self._parts = []
        for form, members in by_form(uses).items():
            places, slopes = map(np.array, zip(*map(uses.__getitem__, members), strict=True))
            # For the three totals of `__call__`, side by side.
            places = places + len(support.places) * np.arange(3)[:, None]
            shares = slopes ** np.array([[-2.0], [-2.0], [0.0]])
            self._parts.append((form, np.array([rows[each] for each in members]), places.ravel(), shares))

    def __call__(self, values: Array, stacks: Stacks, keeps_order: bool) -> None:
        support, totals = self._support, np.zeros(3 * len(self._support.places))
        for form, rows, places, shares in self._parts:
            own = stacks[form]
            amounts = np.ones((3, len(own.weights)))
            amounts[0] = (own.residuals.mT @ own.residuals + np.maximum(own.spreads, 0)).ravel()
            amounts[1] = own.floors.ravel()
            amounts *= own.weights.ravel()
            totals += np.bincount(places, (amounts.take(rows, 1) * shares).ravel(), len(totals))
        squares, floors, weights = totals.reshape(3, -1)
        support.store(values, squares, weights, 1 / self._power, keeps_order)
        if (values[support.places] ** self._power * weights < floors).any():
            raise CollapseError(support.variable.name)


class Covariance:
    def __init__(self, pool: Pool, rows: Rows) -> None:
        self._pool, self._rows = pool, np.array([rows[each] for each in pool.members])

    def __call__(self, values: Array, stacks: Stacks, keeps_order: bool) -> None:
        pool, own = self._pool, stacks[self._pool.members[0].form]
        weights, residuals = own.weights[self._rows], own.residuals[self._rows]
        if not (weight := weights.sum()):
            return
        covariance = (weights / weight * (own.spreads[self._rows] + residuals * residuals.mT)).sum(axis=0)
        floor = weights.ravel() / weight @ own.floors[self._rows]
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
