"""`wb.variates`. Its usual call skips the schema, which would cost more than a thousand draws do."""

from functools import lru_cache
from typing import Any

from workbench import limits
from workbench.errors import Source
from workbench.lab.variates.shapes import DEFAULT_SIZE, presented, read_distribution, read_size
from workbench.language.distributions.generator import fast_generator
from workbench.language.drawing import draw
from workbench.language.folding import Array, Shape
from workbench.language.laws import Law
from workbench.language.nodes import checked
from workbench.language.traversal import walk

MOST_KEPT = 10_000
"""Elements in the arguments of a law that is remembered."""


@lru_cache(maxsize=256)
def _read(text: str, leading: Shape) -> tuple[Law, Shape, bool]:
    """The law, the shape of the result, and whether the law is too large to remember."""
    law, shape, leading = read_distribution(Source(text, "distribution"), {}, leading)
    arrays = [node for node in law.nodes if node.args or node.shape]
    is_large = bool(arrays) and any(node.size > MOST_KEPT for node in walk(arrays))
    return law, checked((*leading, *shape)), is_large


@limits.within_means()
def variates(
    distribution: str | None = None, size: int | Shape = DEFAULT_SIZE, seed: int | None = None, **keys: Any
) -> Array:
    """Draws from a distribution of the language, such as `"Gamma(2, 1, upper=5)"`.

    The result has the axes of `size`, then those of one draw. Counts are integers. The other keywords are
    spelled as in YAML: `data`, `density`, `support`, and one `generator` and one `method`.
    """
    leading = read_size(size)
    is_plain_seed = seed is None or (type(seed) is int and 0 <= seed < 2**63)
    if keys or not is_plain_seed or not isinstance(distribution, str):
        from workbench.lab.variates.single import single_run

        values, outcome = single_run({"distribution": distribution, "seed": seed, **keys}, leading)
        outcome.warn()
        return values
    law, shape, is_large = _read(distribution, leading)
    if is_large:
        _read.cache_clear()
    return presented(law, draw(law, fast_generator(seed), shape))
