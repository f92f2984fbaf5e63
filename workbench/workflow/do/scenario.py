"""The training rows under one setting: what is forced, what is drawn again, and the mean outcomes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from workbench.compiler.rewrites.repeats import equal_rows
from workbench.errors import InputError
from workbench.language import arrays
from workbench.language.cells import is_cellwise, listing
from workbench.language.folding import Array
from workbench.language.graph import Graph, Variable
from workbench.language.labels import Value
from workbench.language.nodes import Node, apply, constant
from workbench.language.syntax import Kind
from workbench.language.traversal import Substitution, reached, select, varies, walk
from workbench.workflow.do.expectations import expected
from workbench.workflow.rebuilding.classes import levels_of, parents
from workbench.workflow.rebuilding.reading import Reading, imputations
from workbench.workflow.rebuilding.scales import Piece, own_scale
from workbench.workflow.replication import Replicator
from workbench.workflow.replication.unfolding import Unfolded

WIDEST_OUTCOME = 50
"""One with more elements in each row is averaged over those too."""


def _pieces(variable: Variable) -> list[Piece]:
    found = own_scale(variable, np.arange(variable.node.size)) if variable.node.is_constant else None
    return [] if found is None or any(piece.accumulates for piece in found) else found


class Influence:
    """`affected` are the variables downstream of the forced names, and `changed` also their columns.

    `free` are the latents on which no data bears. They are averaged over, like the affected variables.
    """

    def __init__(self, trained: Reading, forced: Mapping[str, Array]) -> None:
        model = trained.model
        reads = Reading(model, trained.columns, trained.classes, trained, forced=forced).read().context.reads
        columns = {name: {piece.column for piece in _pieces(v)} for name, v in trained.variables.items()}
        cut = {name for name in columns if name in forced or not columns[name].isdisjoint(forced)}
        readers: dict[str, set[str]] = {name: set(columns[name]) for name in columns.keys() - cut}
        for name, needed in reads.items():
            for other in needed if name not in cut else needed & forced.keys():
                readers.setdefault(other, set()).add(name)
        self.changed = reached(forced, readers) - forced.keys()
        self.affected = [name for name in trained.variables if name in self.changed and name not in cut]
        informed = [variable.name for variable in model.graph.observed]
        for statement in (each for each in model.outline.statements if each.kind is Kind.TARGET):
            informed += statement.reads
            if self.affected and not model.outline.ingredients(statement.reads).isdisjoint(
                name for name in self.affected if not trained.variables[name].node.is_constant
            ):
                raise InputError(
                    "This is part of the density of a variable that `do` must draw again. Write it with `~`.",
                    statement.place,
                )
        known = reached(informed, trained.context.reads)
        self.free = [variable.name for variable in model.graph.latents if variable.name not in known]
        observed = {variable.name for variable in model.graph.observed}
        self.outcomes = [
            name
            for name in self.affected
            if name in observed or name in model.outline.outcomes or trained.variables[name].is_latent
        ]
        if not self.outcomes:
            raise InputError(f"No outcome depends on {listing(forced)}, so forcing it has no effect.")


@dataclass(frozen=True)
class Mean:
    """Over the rows. With `levels`, its last axis has their probabilities."""

    name: str
    value: Value
    levels: Array | None


class Scenario:
    """`is_exact` unless some variables have to be drawn, because they cannot be integrated out.

    It `has_infinities` if some of the data that it reads has become infinite or NaN, as log(0) does.
    """

    def __init__(self, trained: Reading, influence: Influence, forced: Mapping[str, Array]) -> None:
        model, names = trained.model, {*influence.affected, *influence.free}
        classes = {*trained.classes, *(name for name in parents(model) if name in names)}
        reading = Reading(model, trained.columns, sorted(classes), trained, forced=forced)
        reading.context.live = influence.changed & trained.columns.keys()
        variables = reading.read().variables
        for name, variable in variables.items():
            if not _is_alike(variable.value, trained.variables[name].value):
                raise InputError(
                    f"Forcing {listing(forced)} changes which elements `{name}` has. A forced column may not "
                    "select rows, or set sizes or labels.",
                    variable.place,
                )
            _check_for_processes(variable, forced)
        imputed, fill = imputations(reading, names)
        own = _to_own_scales([v for name, v in variables.items() if name in names])
        rebuilt = [replace(v, law=v.law.map(fill).map(own)) for v in (*variables.values(), *imputed)]
        graph = Graph(
            tuple(v for v in rebuilt if not v.node.is_constant),
            tuple(v for v in rebuilt if v.node.is_constant and v.name in names),
            (),
            {},
        )
        unfolded = Unfolded(graph, []).variables
        redrawn = {v.node: v for name, v in unfolded.items() if name in names}
        self.means: dict[str, Mean] = {}
        for name in influence.outcomes:
            for title, value, levels in _outcomes(variables[name], unfolded[name].node):
                title = name if title in self.means else title
                value = replace(value, node=expected(value.node, redrawn))
                self.means[title] = Mean(title, _averaged(value, variables[name], levels is not None), levels)
        outputs = [mean.value.node for mean in self.means.values()]
        self.replicator = Replicator(
            Graph(tuple(unfolded.values()), (), (), {}), outputs, unfolded.keys() - names
        )
        arguments = [node for variable in redrawn.values() for node in variable.law.arguments]
        self.has_infinities = not all(
            np.isfinite(node.numbers).all() for node in walk(arguments, varies) if node.is_constant
        )
        self.is_exact = not self.replicator.drawn
        self.size = sum(variable.node.size for variable in redrawn.values())


def _check_for_processes(variable: Variable, forced: Collection[str]) -> None:
    """A Gaussian process is one function of its input. Drawn again, it would forget the data."""
    for factor in (node for node in walk(variable.law.nodes, is_cellwise) if node.op == "cholesky"):
        for node in walk([factor], is_cellwise):
            if (
                node.op == "data"
                and node.detail[0] in forced
                and node.shape[:1] == factor.shape[-1:]
                and factor.ndim == 2
            ):
                raise InputError(
                    f"`{node.detail[0]}` is the input of a covariance between rows, as in a Gaussian "
                    "process, so `do` cannot force it. Use `predict` for the outcome at chosen inputs.",
                    variable.place,
                )


def _is_alike(a: Value, b: Value) -> bool:
    pairs = zip(a.axes, b.axes, strict=False)
    return a.shape == b.shape and all(
        x is y or (x and y and np.array_equal(x.values, y.values)) for x, y in pairs
    )


def _to_own_scales(variables: Collection[Variable]) -> Substitution:
    """Whatever reads `y` then sees the `y` that a new `log_y` stands for."""
    replacements: dict[Node, Node] = {}
    for variable in variables:
        source = arrays.source_of(variable.node)[0]
        for piece in _pieces(variable) if source.op != "data" else ():
            cells = piece.undo(arrays.take(variable.node, piece.chosen))
            whole = arrays.overwritten(replacements.get(piece.node, piece.node), piece.cells, cells)
            replacements |= {piece.node: whole, source: source}
    return Substitution(replacements)


def _outcomes(variable: Variable, node: Node) -> Iterator[tuple[str, Value, Array | None]]:
    """For each row, what is averaged: the outcome on its own scale, or whether it is of each class."""
    levels, axes = levels_of(variable), variable.value.axes
    if levels is not None and levels.tolist() != [0, 1]:
        each = apply("equal", arrays.reshape(node, (*node.shape, 1)), constant(np.arange(len(levels))))
        yield variable.name, Value(each, (*axes, None)), levels
    elif levels is not None or not (pieces := _pieces(variable)) or any(p.is_guess for p in pieces):
        yield variable.name, Value(node, axes), None
    elif len(pieces) == 1:
        restored = pieces[0].undo(arrays.take(node, pieces[0].chosen))
        yield pieces[0].column, Value(arrays.reshape(restored, node.shape), axes), None
    else:
        for piece in pieces:
            yield piece.column, Value(piece.undo(arrays.take(node, piece.chosen)), (None,)), None


def _averaged(value: Value, variable: Variable, has_classes: bool) -> Value:
    node, axes = value.node, value.axes
    is_one_vector = variable.law.distribution.name in ("Dirichlet", "Multinomial") and node.ndim == 1
    while node.ndim > has_classes and not is_one_vector:
        node, axes = _mean_of_rows(node), axes[1:]
        if node.size <= WIDEST_OUTCOME:
            break
    return Value(node, axes)


def _mean_of_rows(node: Node) -> Node:
    """Forcing a column often leaves few distinct rows, and each of those is computed once."""
    if node.ndim == 1 and (rows := equal_rows([node], node.shape, node.size // 2)):
        return arrays.reduce("sum", select(node, node.shape, rows.examples) * (rows.sizes / node.size))
    return arrays.reduce("sum", arrays.move_axis(node, 0, -1)) / node.shape[0]
