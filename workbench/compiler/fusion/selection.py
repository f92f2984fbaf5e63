"""Some elements of an array, computed without the rest."""

import numpy as np

from workbench.language import arrays
from workbench.language.folding import Array
from workbench.language.nodes import Node, make
from workbench.language.traversal import select, varies


def narrowed(x: Node, places: Array) -> Node:
    """The elements at flat `places`, or a scalar if they are all one element."""
    if x.op != "take" and places.size == x.size and arrays.is_run(places):
        return arrays.reshape(x, places.shape)
    return select(x, x.shape, places, _taken)


def _taken(x: Node, places: Array) -> Node:
    """As `take`, but it sees through a stack of columns, and through a product of matrices."""
    if x.op == "take" and varies(x):
        x, places = x.args[0], x.detail.ravel()[places]
    low, high = int(places.min()), int(places.max())
    if low == high:
        return arrays.take(x, np.array(low))
    if x.op == "concat" and varies(x):
        start = 0
        for piece in x.args:
            if start <= low and high < start + piece.size:
                # Repeated elements are cheaper to gather than to compute again.
                return (narrowed if piece.size >= places.size else arrays.take)(piece, places - start)
            start += piece.size
    if x.op == "matmul" and x.ndim == 2 and places.ndim == 1 and varies(x) and x.args[0].is_constant:
        (matrix, weights), (rows, width) = x.args, x.shape
        if places.size == rows and (places == np.arange(rows) * width + low).all():
            return make("matmul", (matrix, arrays.index(weights, (..., low))), places.shape)
    return arrays.take(x, places)
