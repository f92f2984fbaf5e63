"""Turns a sum, or some outputs, into a program."""

from collections import Counter
from collections.abc import Sequence

from cython_kernels.tape.code import Program
from workbench.compiler.layout import Layout
from workbench.compiler.summands import Sum, Summand
from workbench.compiler.tiles import find_regions, spell_out_broadcasts
from workbench.language.folding import ELEMENTWISE, SCALAR_KERNELS
from workbench.language.nodes import Node, constant, make
from workbench.language.traversal import rebuild, varies, walk


def lower_density(density: Sum, position: Node, taps: Sequence[Node] = ()) -> Program:
    """A program whose total is the density, as a function of the vector `position`.

    With `taps` as its outputs, its reverse pass ends at them, and it has no gradient by `position`.
    """
    count = len(density.summands)
    roots = _with_multiply_add([*_totals(density.summands), *taps])
    roots = spell_out_broadcasts(roots, find_regions(roots[:count], roots[count:]))
    layout = Layout([position], roots, find_regions(roots[:count], roots[count:]), has_adjoints=not taps)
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
    )


def lower_function(inputs: Sequence[Node], outputs: Sequence[Node]) -> Program:
    """A program from the elements of the `variable` nodes `inputs` to those of `outputs`."""
    outputs = spell_out_broadcasts(_with_multiply_add(outputs), {})
    layout = Layout(inputs, outputs, {})
    results = [(layout.operand(node), node.size) for node in outputs]
    input_size = sum(node.size for node in inputs)
    return Program(
        input_size, layout.arena_size, layout.slots, layout.steps(with_gradient=False), outputs=results
    )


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


def _with_multiply_add(roots: Sequence[Node]) -> list[Node]:
    nodes = walk(roots, varies)
    uses = Counter([*roots, *(arg for node in nodes if not node.is_constant for arg in node.args)])
    originals = iter(nodes)

    def rule(node: Node) -> Node:
        original = next(originals)
        if node.op == "add" and not node.is_constant:
            for number, arg in enumerate(node.args):
                is_single = arg.size == node.size and uses[original.args[number]] == 1
                if arg.op == "multiply" and not arg.is_constant and is_single:
                    return make("multiply_add", (*arg.args, node.args[1 - number]), node.shape)
        return node

    return rebuild(roots, rule)
