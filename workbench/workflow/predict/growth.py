"""Where the training elements are among those of more rows, and whether their model is still the same."""

from collections.abc import Collection, Mapping

import numpy as np

from workbench.data.arrays import as_text
from workbench.errors import InputError
from workbench.language.arrays import positions
from workbench.language.distributions.joint import MARKOV_CHAIN, RANDOM_WALK, ZERO_SUM_NORMAL
from workbench.language.folding import Array, Shape
from workbench.language.graph import Variable
from workbench.language.labels import Value, find_labels
from workbench.language.nodes import Node, constant
from workbench.language.traversal import Substitution, variables_in
from workbench.workflow.rebuilding.reading import Reading, without_holds


def _places(old: Value, new: Value) -> Array | None:
    """A single case is the first of several. Labels keep their elements, and rows their positions."""
    extra = new.node.ndim - old.node.ndim
    if extra not in (0, 1):
        return None
    indices = [np.zeros(1, np.intp)] * extra
    for length, own, grown, labels in zip(
        old.shape, old.axes, new.shape[extra:], new.axes[extra:], strict=True
    ):
        if own is None or labels is None:
            indices.append(np.arange(length))
        else:
            known = as_text(own.values) if labels.values.dtype == object else own.values
            indices.append(find_labels(labels.values, known))
        if length > grown or (indices[-1] < 0).any():
            return None
    return positions(new.shape)[np.ix_(*indices)].reshape(old.shape)


def old_places(old: Variable, new: Variable) -> Array:
    if (places := _places(old.value, new.value)) is None:
        raise _changed(new)
    return places


def _changed(variable: Variable) -> InputError:
    return InputError(
        f"The new rows would change the distribution of `{variable.name}` in the training data, so the fit "
        "does not hold for them. A sum, a mean or a matrix over all rows or labels does that, as does a new "
        "label that sorts among those of a series. Add the rows to the data, with the outcome empty.",
        variable.place,
    )


def _arbitrary(variable: Variable, generator: np.random.Generator) -> Array:
    shape = variable.node.shape
    if variable.is_latent:
        states = variable.states[:100] or range(1, 2)
        values = generator.integers(states[0], states[-1] + 1, shape).astype(float)
        known = np.nan if variable.known is None else variable.known.numbers
        return np.where(np.isnan(known), values, known)
    values = generator.uniform(0.1, 0.9, shape)
    return values * np.eye(shape[-1]) if variable.law.distribution.event_ndim == 2 else values


def _are_close(a: Array, b: Array) -> bool:
    scale = np.abs(a[np.isfinite(a)]).max(initial=0)
    return bool(np.allclose(a, b, rtol=1e-7, atol=1e-9 * scale, equal_nan=True))


class Comparison:
    """Evaluates both models at the training values `given`, and at arbitrary values for all the rest."""

    def __init__(
        self, trained: Reading, extended: Reading, old: Mapping[str, Array], given: Mapping[str, Array]
    ) -> None:
        self._trained, self._extended, self._old = trained, extended, old
        generator = np.random.default_rng(0)
        before, after = (without_holds(_roots(reading)) for reading in (trained, extended))
        for name, variable in extended.variables.items():
            if not variable.node.is_constant:
                values = np.array(_arbitrary(variable, generator))
                if name in given and not variable.is_latent:
                    values.flat[old[name].ravel()] = given[name].ravel()
                after[variable.node] = constant(values)
                if not (own := trained.variables[name].node).is_constant:
                    before[own] = constant(values.ravel()[old[name]])
        self._before, self._after = Substitution(before), Substitution(after)

    def check(self, skipped: Collection[str]) -> None:
        grown = {v.node: v for v in self._extended.variables.values() if v.node.size > self._old[v.name].size}
        for statement, node in self._extended.targets.items():
            for variable in (grown[each] for each in grown if each in variables_in([node])):
                raise InputError(
                    f"This is part of the density of `{variable.name}`, so its new elements cannot be drawn. "
                    "Write that with `~`.",
                    statement.place,
                )
        for name, variable in self._extended.variables.items():
            if name not in skipped and not self._is_same(self._trained.variables[name], variable):
                raise _changed(variable)

    def keeps(self, name: str) -> bool:
        """Whether a named value's training elements are as they were."""
        old, new = self._trained.named[name], self._extended.named[name]
        places = _places(old, new)
        return places is not None and _are_close(
            self._before(old.node).numbers, self._after(new.node).numbers.ravel()[places]
        )

    def _is_same(self, old: Variable, new: Variable) -> bool:
        places, distribution = self._old[old.name], new.law.distribution
        are_numbers = new.node.is_constant and old.node.is_constant and not new.value.is_text
        if are_numbers and not _are_close(old.node.numbers, new.node.numbers.ravel()[places]):
            return False
        own = distribution.event_ndim
        event, old_event = (v.node.shape[v.node.ndim - own :] for v in (new, old))
        rows, cells = np.divmod(places.reshape(-1, int(np.prod(old_event))), int(np.prod(event)))
        before, after = self._arguments(old, self._before), self._arguments(new, self._after)
        if len(before) != len(after):
            return False
        after = [each if len(each) == 1 else each[rows[:, 0]] for each in after]
        if event != old_event:
            before, after = (
                _marginals(new, before, np.arange(cells.shape[1])),
                _marginals(new, after, cells[0]),
            )
        return all(
            a.shape[1:] == b.shape[1:] and _are_close(a, b) for a, b in zip(before, after, strict=True)
        )

    def _arguments(self, variable: Variable, at: Substitution) -> list[Array]:
        """Each with a first axis along the flat batch, or of length 1 if the batch shares it."""
        law = variable.law
        batch = variable.node.shape[: variable.node.ndim - law.distribution.event_ndim]
        return [_by_row(at(node), batch, ndim) for node, ndim in zip(law.nodes, law.own_ndims, strict=True)]


def _by_row(node: Node, batch: Shape, ndim: int) -> Array:
    own = node.shape[max(0, node.ndim - ndim) :]
    is_shared = node.size == np.prod(own)
    return (node.numbers if is_shared else np.broadcast_to(node.numbers, batch + own)).reshape(-1, *own)


def _roots(reading: Reading) -> list[Node]:
    laws = [node for variable in reading.variables.values() for node in variable.law.nodes]
    return [*laws, *(value.node for value in reading.named.values())]


def _marginals(variable: Variable, arguments: list[Array], cells: Array) -> list[Array]:
    """What settles the distribution of these cells of a joint law."""
    distribution = variable.law.distribution
    if distribution is MARKOV_CHAIN:
        transitions, init, previous = arguments
        return [transitions[:, cells] if transitions.ndim == 4 else transitions, init, previous[:, cells]]
    if distribution is RANDOM_WALK:
        return [np.cumsum(arguments[0], -1)[:, cells], np.cumsum(arguments[1] ** 2, -1)[:, cells]]
    if distribution is ZERO_SUM_NORMAL:
        return arguments[1:]
    if distribution.name != "MvNormal":
        raise _changed(variable)
    factor = arguments[1][:, cells]
    return [arguments[0][:, cells], factor @ factor.mT]
