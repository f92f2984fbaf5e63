"""A sum of coefficients times columns becomes one matrix product, however it was spelled."""

from workbench.compiler.fusion.rewriting import steps_among
from workbench.compiler.rewrites.expansion import expand
from workbench.compiler.rewrites.products import as_node
from workbench.language import arrays
from workbench.language.nodes import Node
from workbench.language.traversal import varies, walk

FEWEST_ROWS = 4
OVERHEAD = 24
"""What starting an operation costs, in elements."""
_PASSES = {"take": 2, "sum": 3}


def _is_linear(node: Node) -> bool:
    if node.is_constant or node.size == 1:
        return False
    if node.op == "take":
        return node.size == node.args[0].size and node.args[0].op == "matmul"
    if node.op in ("multiply", "divide"):
        return any(arg.is_constant or arg.size == 1 for arg in node.args[node.op == "divide" :])
    return node.op in ("add", "subtract", "sum") or node.op == "matmul"


def _work(nodes: set[Node]) -> float:
    work = 0.0
    for node in nodes:
        if node.op == "matmul":
            work += OVERHEAD + node.size * (
                0.5 + (0.5 if node.args[1].ndim == 1 else 3) * node.args[0].shape[-1]
            )
        elif node.op == "concat":
            work += OVERHEAD * len(node.args)
        elif varies(node) and not (node.op == "take" and arrays.is_run(node.detail)):
            work += OVERHEAD + _PASSES.get(node.op, 1) * (node.args[0] if node.op == "sum" else node).size
    return work


def _above(sources: set[Node], root: Node) -> set[Node]:
    return set(walk([root], lambda node: varies(node) and node not in sources))


def fuse_predictors(roots: list[Node]) -> dict[Node, Node]:
    """Replacements for the outermost linear expressions, where they are cheaper."""
    nodes = walk(roots, varies)
    outermost = {arg: None for node in nodes if varies(node) and not _is_linear(node) for arg in node.args}
    spared, replacements = set(walk(steps_among(nodes), varies)), {}
    for node in (node for node in outermost if node not in spared):
        if (
            node.ndim != 1
            or node.size < FEWEST_ROWS
            or not _is_linear(node)
            or not (products := expand(node, opens_indexing=False))
        ):
            continue
        sources = {factor.source for product in products for factor in product.factors}
        fused = arrays.broadcast_to(as_node(products), node.shape)
        old, new = _above(sources, node), _above(sources, fused)
        if _work(new - old) + OVERHEAD / 2 < _work(old - new):
            replacements[node] = fused
    return replacements
