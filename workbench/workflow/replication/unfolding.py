"""Turns outcomes into variables: whatever was computed from their data is then computed from those."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.graph import Graph, Variable
from workbench.language.nodes import Node, as_node, constant
from workbench.language.observations import outcome
from workbench.language.traversal import Substitution, rebuild, walk


def as_observed(variable: Variable, values: Array) -> Array:
    """With `levels` in place of their positions. Where a draw failed, that is NaN or empty text."""
    levels = variable.law.levels
    if levels is None:
        return values
    if levels.dtype.kind == "f" and (levels % 1 == 0).all() and np.abs(levels).max() < 2**53:
        levels = levels.astype(np.int64)
    if not (is_lost := np.isnan(values)).any():
        return np.asarray(levels[values.astype(np.intp, copy=False)])
    padded = np.append(levels, np.array("", object) if levels.dtype == object else np.nan)
    return np.asarray(padded[np.where(is_lost, -1, values).astype(np.intp)])


def _shown(variable: Variable, node: Node) -> Node:
    levels = variable.law.levels
    if levels is None or variable.value.is_text:
        return node
    return arrays.lookup(constant(levels.astype(float)), node)


def _written(source: Node, parts: Sequence[tuple[Node, Array]]) -> Node:
    """`source`, with each part at its flat places. The cells of text are the positions of their levels."""
    assert source.value is not None
    rest = constant(np.zeros(source.shape) if source.value.dtype == object else source.numbers)
    choices, pieces = arrays.positions(source.shape), [rest]
    for node, places in parts:
        choices.flat[places.ravel()] = sum(piece.size for piece in pieces) + np.arange(node.size)
        pieces.append(node)
    if choices.min() >= rest.size:
        choices, pieces = choices - rest.size, pieces[1:]
    return arrays.take(arrays.join(pieces), choices)


def state_count(variable: Variable) -> int:
    """How many values it can take before any truncation, if they are 0, 1, ... in every cell. Else 0."""
    law = variable.law.uncensored
    lower, upper = (None if end is None else as_node(end) for end in law.distribution.bounds(*law.arguments))
    is_listed = law.distribution.is_discrete and lower is not None and lower.equals(0)
    most = upper.numbers.item() if is_listed and upper and upper.is_constant and upper.size == 1 else np.nan
    return int(most) + 1 if np.isfinite(most) else 0


def _recodings(nodes: Sequence[Node], variable: Variable, anew: Node) -> Iterator[tuple[Node, Node]]:
    """What has a value for each label of a column, as `arm == "drug"` does, is a table of its states."""
    source, places = arrays.source_of(variable.node)
    owners = np.full(source.size, -1)
    owners[places.ravel()] = np.arange(places.size)
    for node in nodes if 0 < (count := state_count(variable)) <= places.size else ():
        column, cells = arrays.source_of(node.args[0])
        if (
            column is not source
            or cells.size != node.size
            or node.value is None
            or node.value.dtype == object
        ):
            continue
        own = owners[cells.reshape(node.shape)]
        states = np.where(own < 0, np.nan, outcome(variable).numbers.ravel()[own])
        table, is_known = np.full(count, np.nan), ~np.isnan(states)
        table[states[is_known].astype(np.intp)] = node.numbers[is_known]
        if not np.isnan(table).any():
            found = arrays.lookup(constant(table), arrays.take(anew, np.maximum(own, 0)))
            yield node, _written(node, [(arrays.take(found, rows := np.flatnonzero(own >= 0)), rows)])


class Unfolded:
    """`variables` has every parameter and outcome by name, each with a `variable` node and a law on those.

    An outcome that is also a latent is there once. `data` has each outcome's values, NaN where missing,
    and `imputed` the name of the parameter that holds those cells, if one does. The `extras` are rebuilt too.
    """

    def __init__(self, graph: Graph, extras: Sequence[Node]) -> None:
        self.data = {variable.name: outcome(variable).numbers for variable in graph.observed}
        self.variables = {variable.name: variable for variable in graph.parameters if not variable.is_imputed}
        outcomes = [variable for variable in graph.observed if variable.name not in self.variables]
        anew = {v.name: Node("variable", (), v.node.shape, detail=v.name) for v in outcomes}
        laws = [variable.law for variable in (*self.variables.values(), *outcomes)]
        roots = [*extras, *(node for law in laws for node in law.nodes)]
        used = walk(roots)

        replacements: dict[Node, Node] = {}
        parts: dict[Node, list[tuple[Node, Array]]] = {}
        self.imputed: dict[str, str] = {}
        statistics = [node for node in used if node.op == "statistic"]
        for variable in outcomes:
            node, (source, places) = anew[variable.name], arrays.source_of(variable.node)
            parts.setdefault(source, []).append((_shown(variable, node), places))
            replacements.update(_recodings(statistics, variable, node))
            for cells in (v for v in graph.parameters if v.is_imputed and v.place == variable.place):
                self.imputed[variable.name] = cells.name
                replacements[cells.node] = arrays.take(node, np.flatnonzero(np.isnan(variable.node.numbers)))
        replacements |= {source: _written(source, parts[source]) for source in parts.keys() & used}

        roots = list(map(Substitution(replacements), roots))
        if any(node.op == "held" for node in used):
            roots = rebuild(roots, lambda node: node.args[0] if node.op == "held" else node)
        rebuilt = iter(roots)
        self.extras = [next(rebuilt) for _ in extras]
        for variable in (*self.variables.values(), *outcomes):
            value = replace(variable.value, node=anew.get(variable.name, variable.node))
            self.variables[variable.name] = replace(
                variable, law=variable.law.map(lambda _: next(rebuilt)), value=value
            )
