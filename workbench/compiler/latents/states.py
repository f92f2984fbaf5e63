"""The latents' states given everything else: draws, the most probable ones, and their probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cython_kernels.tape.tape import Tape
from workbench.compiler.functions import Function
from workbench.compiler.latents.elimination import Elimination, Leaves, States, Table, chain_operation
from workbench.compiler.latents.planning import Plan, Step
from workbench.compiler.lowering import lower_density
from workbench.compiler.rewrites.share import share
from workbench.compiler.summands import collect
from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.graph import Term, Variable
from workbench.language.nodes import Node, constant, opaque
from workbench.language.traversal import Substitution


def chosen_states(elimination: Elimination, kind: str) -> dict[Variable, Node]:
    """Each latent's states, last eliminated first. `kind` is `draw`, or `best` for tables of maxima."""
    chosen: dict[Variable, Node] = {}
    for step, tables in reversed(elimination.tables.items()):
        variable, size = step.variable, step.variable.node.size
        options = [
            chain_operation(f"{kind}_path", step, table)
            if table.moves
            else opaque(f"{kind}_state", table.operands, (size,))
            for table in tables.values()
        ]
        combination = constant(0.0)
        for other, elements in step.scope.items():
            places = elements if step.sequences is None else elements[step.sequences]
            combination = combination * len(other.states) + (
                arrays.take(chosen[other], places) - other.states[0]
            )
        picked = arrays.lookup(arrays.join(options), combination * size + np.arange(size))
        chosen[variable] = arrays.reshape(picked + variable.states[0], variable.node.shape)
    return chosen


@dataclass(frozen=True)
class Expectations:
    """Posterior expectations at one position. The arrays are valid until the next are computed.

    `probabilities[step][others][k]` is, for each element of the step's latent, the probability that it
    is in its state number k and that the latents of `step.scope` are in the states `others`. For a
    chain, `moves[step][others]` is the expected count of each transition, shaped as its matrix.
    """

    log_density: float
    probabilities: dict[Step, dict[States, list[Array]]]
    moves: dict[Step, dict[States, Array]]

    def add_marginal(self, step: Step, total: Array) -> None:
        """Adds the probabilities of the step's latent alone to `total`, which is (states, elements)."""
        for rows in self.probabilities[step].values():
            for state, row in enumerate(rows):
                total[state] += row


class Expectation:
    """The E-step, as a function of the vector `position`, of which `prepare` makes terms functions.

    A state's probability is the derivative of the summed-out density by its log weight, so this is the
    reverse pass of the very kernels that the samplers use. `log_density` is of the plan's steps, plus
    whatever `parts` add. One thread at a time may use an instance.
    """

    def __init__(
        self,
        plan: Plan,
        position: Node,
        prepare: Callable[[Term], Term],
        parts: Sequence[Node] = (),
        leaves: Leaves | None = None,
    ) -> None:
        self._layout: list[tuple[Step, States, int, Node | None]] = []
        outputs: list[Node] = []

        def tapped(node: Node, shape: tuple[int, ...]) -> Node:
            outputs.append(opaque("tap", [node], shape))
            return outputs[-1]

        def watch(step: Step, states: States, table: Table) -> Table:
            rows = [(tapped(vector, (step.variable.node.size,)), scalar) for vector, scalar in table.rows]
            moves = table.moves
            if moves is not None:
                outputs.append(moves[0])
                moves = tapped(moves[0], moves[0].shape), moves[1]
            self._layout.append((step, states, len(rows), moves and moves[0]))
            return Table(rows, moves)

        sums = [*Elimination(plan, prepare, watch=watch, leaves=leaves).parts, *parts]
        shared = share([*sums, *outputs])
        density = collect(shared[: len(sums)], position)
        self.program = lower_density(density, position, shared[len(sums) :])
        self._tape = Tape(self.program)

    def copy(self) -> "Expectation":
        """For another thread."""
        twin = object.__new__(Expectation)
        twin._layout, twin.program, twin._tape = self._layout, self.program, Tape(self.program)
        return twin

    def __call__(self, position: Array) -> Expectations:
        log_density, views = self._tape.expect(position)
        found, unread = Expectations(log_density, {}, {}), iter(views)
        for step, states, count, matrix in self._layout:
            found.probabilities.setdefault(step, {})[states] = [next(unread) for _ in range(count)]
            if matrix is not None:
                found.moves.setdefault(step, {})[states] = (next(unread) * next(unread)).reshape(matrix.shape)
        return found


class Latents:
    """Everything about a plan's latents, as functions of the other parameters' values, flat and in order."""

    def __init__(self, plan: Plan, given: Sequence[Variable]) -> None:
        self.plan = plan
        self._leaves: Leaves = {}
        self.variables = [step.variable for step in plan.steps]
        self.position = Node("variable", (), (sum(variable.node.size for variable in given),))
        parts = arrays.side_by_side(self.position, (variable.node.shape for variable in given))
        self._at_position = Substitution({v.node: part for v, part in zip(given, parts, strict=True)})

    def located(self, term: Term) -> Term:
        return term.map(self._at_position)

    def _choosing(self, kind: str) -> Function:
        elimination = Elimination(self.plan, self.located, is_maximum=kind == "best", leaves=self._leaves)
        chosen = chosen_states(elimination, kind)
        return Function([self.position], share([chosen[variable] for variable in self.variables]))

    @cached_property
    def draw(self) -> Function:
        """An exact draw of each of `variables`. It needs a generator."""
        return self._choosing("draw")

    @cached_property
    def best(self) -> Function:
        """Their most probable joint states."""
        return self._choosing("best")

    @cached_property
    def expectation(self) -> Expectation:
        return Expectation(self.plan, self.position, self.located, leaves=self._leaves)

    def expectation_with(self, terms: Sequence[Term]) -> Expectation:
        """One for the caller alone, whose log density has these terms too."""
        if not terms:
            return self.expectation.copy()
        parts = [part for term in terms for part in self.located(term).parts]
        return Expectation(self.plan, self.position, self.located, parts, self._leaves)
