"""Builds the expressions of a plan: each step's table of log weights, and its sum."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from operator import add

import numpy as np

from workbench.compiler.latents.narrowing import Narrowing
from workbench.compiler.latents.planning import Leaf, Plan, Scope, Step
from workbench.compiler.latents.switches import Switch
from workbench.errors import InputError
from workbench.language import arrays
from workbench.language.domains import SIMPLEX
from workbench.language.folding import Array, Shape
from workbench.language.graph import Role, Term, Variable
from workbench.language.identities import times
from workbench.language.laws import Law, total
from workbench.language.missing import with_gaps
from workbench.language.nodes import Node, apply, constant, opaque
from workbench.language.traversal import select, varies

type States = tuple[int, ...]
type Row = tuple[Node, Node]
"""One state's log weight for each unit, as the sum of a vector or a scalar, and a scalar."""
type Leaves = dict[Leaf, dict[States, Row]]

ZERO = constant(0.0)
# A table is split into columns only if the work that this spares a gradient soon repays their lowering.
FEWEST_SPLIT_ROWS, MOST_SPLIT_COLUMNS, MOST_COLUMN_STATES = 500, 32, 1024


@dataclass(frozen=True)
class Table:
    """A step's rows, one for each state, at one combination of the other latents' states.

    A chain's rows leave out its prior, whose transition matrix and initial probabilities are `moves`.
    """

    rows: list[Row]
    moves: tuple[Node, Node] | None = None

    @property
    def operands(self) -> list[Node]:
        return [node for row in self.rows for node in row]


def combinations(scope: Scope) -> Iterator[States]:
    return product(*(variable.states for variable in scope))


def _narrowed(term: Term, narrow: Narrowing) -> tuple[Node, Law | None]:
    law = term.law
    if law is not None:
        law = law.with_nodes(
            [narrow(node, ndim) for node, ndim in zip(law.nodes, law.own_ndims, strict=True)]
        )
    return narrow(term.value, law.distribution.event_ndim if law else 0), law


def at_states(term: Term, states: Mapping[Variable, int]) -> tuple[Node, Law | None]:
    """A term's value and law where each latent has one state."""
    value, law = _narrowed(term, Narrowing({variable.node: state for variable, state in states.items()}))
    if with_gaps(law.nodes if law else [value]):
        where = " and ".join(f"`{variable.name}` is {state}" for variable, state in states.items())
        raise InputError(f"Where {where}, this has an index out of range, or is not a number.", term.place)
    return value, law


def as_row(node: Node) -> Row:
    """Parts a sum into its vectors and its scalars."""
    parts: tuple[list[tuple[Node, bool]], ...] = ([], [])
    pending = [(node, True)]
    while pending:
        part, is_added = pending.pop()
        if part.op in ("add", "subtract") and varies(part) and part.size > 1 and len(pending) < 64:
            pending += [(part.args[1], is_added == (part.op == "add")), (part.args[0], is_added)]
        else:
            parts[part.size == 1].append((arrays.reshape(part, ()) if part.size == 1 else part, is_added))
    vector, scalar = (_signed_sum(terms) for terms in parts)
    return vector, scalar


def _signed_sum(terms: list[tuple[Node, bool]]) -> Node:
    """Constants first, so that they fold."""
    terms = sorted(terms, key=lambda term: varies(term[0]))
    return reduce(lambda left, term: left + term[0] if term[1] else left - term[0], terms, ZERO)


def _short_row(leaf: Leaf, elements: Array) -> int:
    """The width of a long table each of whose rows has one element of a latent, and otherwise 1."""
    rows, width = leaf.batch if len(leaf.batch) == 2 else (0, 1)
    widest = min(MOST_SPLIT_COLUMNS, MOST_COLUMN_STATES // prod(len(latent.states) for latent in leaf.scope))
    is_short = rows >= FEWEST_SPLIT_ROWS and 1 < width <= widest
    return width if is_short and not np.diff(elements.reshape(leaf.batch)).any() else 1


def _by_units(density: Node, batch: Shape, width: int) -> Row:
    """Summed over each `width` cells. Down a column its parameters are scalars, so nothing is gathered."""

    def gather(node: Node, places: Array) -> Node:
        return arrays.take(node, places[0] if (places == places[0]).all() else places)

    if width > 1:
        starts = np.arange(0, prod(batch), width)
        return as_row(reduce(add, (select(density, batch, starts + j, gather) for j in range(width))))
    vector, scalar = as_row(density)
    if vector.size > 1:
        vector = arrays.reshape(arrays.broadcast_to(vector, batch), (prod(batch),))
    return vector, scalar


def gathered(row: Row, places: Array, size: int) -> Row:
    """The units' sum for each of `size` elements."""
    vector, scalar = row
    if len(places) == size and (size == 1 or arrays.is_run(places)):
        return row
    counts = np.bincount(places, minlength=size)
    if vector.size == 1:
        vector, scalar = ZERO, scalar + vector
    elif counts.max() == 1:
        sources = np.full(size, len(places))
        sources[places] = np.arange(len(places))
        vector = arrays.take(arrays.concatenate([vector, 0.0]), sources)
    else:
        vector = arrays.scatter(vector, constant(places), size)
    if (counts == counts[0]).all():
        return vector, times(float(counts[0]), scalar)
    return vector if scalar.equals(0) else vector + times(counts, scalar), ZERO


def chain_operation(
    op: str, step: Step, table: Table, *extra: Node, particles: int = 0, is_reversed: bool = False
) -> Node:
    """One of the kernels on a Markov chain. `extra` has a value for each element, as does a path.

    The forward pass of a chain that `is_reversed` is the backward pass of the chain itself.
    """
    assert step.sequences is not None
    assert table.moves is not None
    order = moved = np.argsort(step.sequences, kind="stable")
    lengths, moves = np.bincount(step.sequences), table.moves
    if is_reversed:
        order, lengths, moved = order[::-1], lengths[::-1], np.roll(order[::-1], 1)
        moves = arrays.transpose(moves[0]), constant(np.ones(len(table.rows)))
    starts = np.concatenate([[0], np.cumsum(lengths)])
    transitions, initial = (
        node if node.ndim == ndim else arrays.index(node, moved % node.shape[0])
        for node, ndim in zip(moves, (2, 1), strict=True)
    )
    operands = [node if node.size == 1 else arrays.take(node, order) for node in (*table.operands, *extra)]
    shape = {"markov": lengths.shape, "predict_states": (len(table.rows), order.size)}.get(op, order.shape)
    result = opaque(
        op, [transitions, initial, constant(starts), *operands], shape, (len(table.rows), particles)
    )
    return result if op == "markov" else arrays.index(result, (..., np.argsort(order)))


class Elimination:
    """`prepare` is applied to each term before its density is written out.

    `is_maximum` gives the tables of the most probable states. `watch` may replace each finished table.
    `leaves` keeps the terms' densities for other eliminations of this plan that prepare them alike.
    Unless it `splits_tables`, a leaf has an entry for each cell, and a graph is smaller but slower on a tape.
    """

    def __init__(
        self,
        plan: Plan,
        prepare: Callable[[Term], Term] = lambda term: term,
        is_in_support: bool = False,
        is_maximum: bool = False,
        watch: Callable[[Step, States, Table], Table] = lambda step, states, table: table,
        leaves: Leaves | None = None,
        splits_tables: bool = True,
    ) -> None:
        self.tables: dict[Step, dict[States, Table]] = {}
        self.parts: list[Node] = []
        """Nodes whose elements sum to the log of the sum over all the latents' states."""
        self._prepare = prepare
        self._is_in_support, self._splits_tables = is_in_support, splits_tables
        leaves = {} if leaves is None else leaves
        members = (member for step in plan.steps for member in step.members if isinstance(member, Leaf))
        self._entries: dict[Leaf | Step, dict[States, Row]] = {m: leaves.setdefault(m, {}) for m in members}
        for step in plan.steps:
            tables = {
                states: watch(step, states, self._table(step, states)) for states in combinations(step.scope)
            }
            sums = {states: self._sum(step, table, is_maximum) for states, table in tables.items()}
            self.tables[step] = tables
            self._entries[step] = {states: as_row(node) for states, node in sums.items()}
            if not step.scope:
                self.parts.append(sums[()] * float(unit_count(step) // sums[()].size))

    def _sum(self, step: Step, table: Table, is_maximum: bool) -> Node:
        if table.moves is not None:
            # Whatever the chain depends on is chosen with the chain summed out, even for a maximum.
            return chain_operation("markov", step, table)
        if is_maximum:
            return reduce(
                lambda a, b: apply("maximum", a, b), (vector + scalar for vector, scalar in table.rows)
            )
        return apply("mixture", *table.operands)

    def _table(self, step: Step, others: States) -> Table:
        variable, states = step.variable, dict(zip(step.scope, others, strict=True))
        moves, penalty = None, ZERO
        if step.prior is not None:
            narrow = Narrowing({other.node: state for other, state in states.items()})
            prepared = self._prepare(step.prior).law
            assert prepared is not None
            moves = narrow(prepared.arguments[0], 2), narrow(prepared.arguments[1], 1)
            penalty = total([ZERO, *(part for node in moves if (part := SIMPLEX.penalty(node)) is not None)])
        rows = []
        for state in variable.states:
            states[variable] = state
            parts = [self._contribution(member, variable, states) for member in step.members]
            vector, scalar = (_signed_sum([(part[side], True) for part in parts]) for side in (0, 1))
            rows.append((arrays.reshape(vector, (vector.size,) if vector.size > 1 else ()), scalar + penalty))
        return Table(rows, moves)

    def _contribution(self, factor: Leaf | Step, variable: Variable, states: Mapping[Variable, int]) -> Row:
        """A factor's sum for each element of `variable`."""
        own = {latent: states[latent] for latent in factor.scope}
        entries, key = self._entries[factor], tuple(own.values())
        if isinstance(factor, Leaf) and factor.switch is not None:
            if not entries:
                totals = factor.switch.totals(*self._sides(factor, factor.switch), len(variable.states))
                entries |= {
                    (state,): (ZERO, arrays.take(totals, np.array(n)))
                    for n, state in enumerate(variable.states)
                }
            return entries[key]
        elements = factor.scope[variable]
        if isinstance(factor, Leaf):
            width = _short_row(factor, elements) if self._splits_tables else 1
            elements = elements[::width]
            if key not in entries:
                density = self._density(factor, *at_states(self._prepare(factor.term), own))
                entries[key] = _by_units(density, factor.batch, width)
        return gathered(entries[key], elements, variable.node.size)

    def _density(self, leaf: Leaf, value: Node, law: Law | None) -> Node:
        is_parameter = leaf.term.role is Role.PRIOR and leaf.term.value.span is None
        return (
            value
            if law is None
            else law.pointwise(value, len(leaf.batch), self._is_in_support and is_parameter)
        )

    def _sides(self, leaf: Leaf, switch: Switch) -> tuple[Node, Node]:
        """Each row's density before it switches, and after."""
        sides = (
            Narrowing({node: value ^ is_after for node, value in switch.before.items()})
            for is_after in (0, 1)
        )
        before, after = (self._density(leaf, *_narrowed(self._prepare(leaf.term), side)) for side in sides)
        return arrays.broadcast_to(before, leaf.batch), arrays.broadcast_to(after, leaf.batch)


def unit_count(step: Step) -> int:
    return step.variable.node.size if step.sequences is None else int(step.sequences.max()) + 1
