"""Turns a sum, or some outputs, into a program."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from cython_kernels.tape.code import Loop, Program
from workbench.compiler.fusion.algebra import simplified
from workbench.compiler.fusion.axes import along_long_axes
from workbench.compiler.fusion.kernels import fused_summands, with_fused_sums
from workbench.compiler.fusion.rows import counted_rows, tabulated
from workbench.compiler.layout import Layout
from workbench.compiler.summands import Sum, Summand, collect
from workbench.compiler.tiles import find_regions, spell_out_broadcasts
from workbench.language.folding import ELEMENTWISE, SCALAR_KERNELS
from workbench.language.nodes import Node, constant
from workbench.language.traversal import varies, walk

_BATCHED = ("matmul", "solve")


def lower_density(
    density: Sum, position: Node, taps: Sequence[Node] = (), blanks: Sequence[Node] = ()
) -> Program:
    """A program whose total is the density, as a function of the vector `position`.

    With `taps` as its outputs, its reverse pass ends at them, and it has no gradient by `position`.
    `blanks` are other `variable` nodes, whose values come by `Program.filled`.
    """
    if not taps:
        density = _on_fewer_rows(density, position)
    count = len(density.summands)
    roots = with_fused_sums([*_totals(density.summands), *taps])
    roots = spell_out_broadcasts(roots, find_regions(roots[:count], roots[count:]))
    layout = Layout([position], roots, find_regions(roots[:count], roots[count:]), not taps, blanks)
    outputs = [(layout.operand(node), node.size) for node in roots[count:]]
    return Program(
        position.size,
        layout.arena_size,
        layout.slots,
        layout.steps(with_gradient=False),
        layout.steps(with_gradient=True),
        outputs,
        density.linear,
        density.constant,
        layout.guards,
    )


def lower_function(inputs: Sequence[Node], outputs: Sequence[Node]) -> Program:
    """A program from the elements of the `variable` nodes `inputs` to those of `outputs`."""
    outputs = spell_out_broadcasts(with_fused_sums(outputs), {})
    layout = Layout(inputs, outputs, {})
    results = [(layout.operand(node), node.size) for node in outputs]
    input_size = sum(node.size for node in inputs)
    steps = layout.steps(with_gradient=False)
    return Program(input_size, layout.arena_size, layout.slots, steps, outputs=results, guards=layout.guards)


def cost_of(program: Program) -> float:
    """Rough nanoseconds for a gradient: counted and not timed, so that a seed fixes the draws."""
    cost = 10.0
    for step in program.gradient_steps:
        rows, body = (step.rows, step.body) if isinstance(step, Loop) else (1, [step])
        for instruction in body:
            size = step.columns if isinstance(step, Loop) else instruction.size
            repeats = instruction.shape[:1] if instruction.kernel not in _BATCHED else instruction.shape
            # A gather's shape is that of its source, which it does not go through.
            repeats = () if instruction.kernel in ("take", "lookup", "scatter") else repeats
            depth = size if instruction.kernel in ("cholesky", "packed_cholesky", "solve") else 1
            depth *= instruction.shape[0] if instruction.kernel in ("markov", "mv_normal") else 1
            cost += rows * (6 + 0.3 * size * depth * prod(repeats))
    return cost


def _on_fewer_rows(density: Sum, position: Node) -> Sum:
    """The same sum, in cheaper terms."""
    summands = fused_summands(density.summands)
    factors = [summand.factor for summand in summands if summand.factor is not None]
    sums = along_long_axes([counted_rows(summand.node) for summand in summands])
    roots = tabulated(simplified([*sums, *factors]))
    if roots == [*(summand.node for summand in summands), *factors]:
        return replace(density, summands=summands)
    scalars = iter(roots[len(summands) :])
    parts = [
        (node if summand.factor is None else next(scalars) * node) * summand.weight
        for summand, node in zip(summands, roots, strict=False)
    ]
    again = collect(parts, position)
    return Sum(again.summands, density.linear + again.linear, density.constant + again.constant)


def _totals(summands: Sequence[Summand]) -> list[Node]:
    """A `total` runs its kernel, sums the results and passes on their derivatives, all in one pass."""
    roots = [node for summand in summands for node in (summand.node, summand.factor) if node is not None]
    is_used = {arg for node in walk(roots, varies) if not node.is_constant for arg in node.args}
    one = constant(1.0)
    totals = []
    for summand in summands:
        node = summand.node
        is_fused = node.op in ELEMENTWISE and node.op not in SCALAR_KERNELS and node not in is_used
        kernel, args = (node.op, node.args) if is_fused else ("identity", (node,))
        totals.append(
            Node("total", (summand.factor or one, *args), node.shape, detail=(kernel, summand.weight))
        )
    return totals
