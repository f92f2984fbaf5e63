"""Computes nothing twice: equal nodes become one, and a function of repeated elements is applied first."""

from collections.abc import Hashable, Sequence

from workbench.language.arrays import take
from workbench.language.folding import ELEMENTWISE
from workbench.language.nodes import Node, make
from workbench.language.traversal import rebuild


def share(roots: Sequence[Node]) -> list[Node]:
    seen: dict[Hashable, Node] = {}

    def unique(node: Node) -> Node:
        if node.is_constant:
            return seen.setdefault((node.shape, node.numbers.tobytes()), node) if node.size <= 64 else node
        if node.op == "variable":
            return node
        detail = node.detail.tobytes() if node.op == "take" else node.detail
        return seen.setdefault((node.op, node.args, node.shape, detail), node)

    def rule(node: Node) -> Node:
        if node.op in ELEMENTWISE and not node.is_constant:
            wide = [arg for arg in node.args if arg.shape]
            if len(wide) == 1 and wide[0].op == "take" and wide[0].args[0].size < node.size:
                source = wide[0].args[0]
                if source.op != "variable":
                    args = tuple(source if arg.shape else arg for arg in node.args)
                    return unique(take(unique(make(node.op, args, source.shape)), wide[0].detail))
        return unique(node)

    return rebuild(roots, rule)
