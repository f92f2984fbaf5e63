"""Sums over the states of discrete latents, in log space: a mixture, and the forward algorithm.

Their operands come in pairs, one for each state, whose sum is that state's log weight.
"""

from collections.abc import Sequence

import numpy as np
import pytensor
import pytensor.tensor as pt

from workbench.compiler.pymc.takes import Tensor, take
from workbench.language.arrays import positions
from workbench.language.folding import Array

# It stands for log 0, since a sum of nothing but -inf has a gradient of NaN even where it is not used.
_IMPOSSIBLE = -1e200

MOST_PADDING = 4
"""Sequences share a scan if the longest is less than this many times the shortest."""


def _floored(log_weight: Tensor) -> Tensor:
    return pt.switch(log_weight < _IMPOSSIBLE, _IMPOSSIBLE, log_weight)


def _restored(log_weight: Tensor) -> Tensor:
    return pt.switch(log_weight < _IMPOSSIBLE / 2, -np.inf, log_weight)


def _log_weights(pairs: Sequence[Tensor]) -> list[Tensor]:
    return [_floored(a + b) for a, b in zip(pairs[::2], pairs[1::2], strict=True)]


def mixture(*pairs: Tensor) -> Tensor:
    return _restored(pt.logsumexp(pt.stack(pt.broadcast_arrays(*_log_weights(pairs))), axis=0))


def markov(log_moves: Tensor, log_initial: Tensor, starts: Array, pairs: Sequence[Tensor]) -> Tensor:
    """The log likelihood of each sequence. Sequence s has the steps from `starts[s]` up to `starts[s + 1]`.

    `log_moves` is (K, K) and `log_initial` is (K,), or they have a first axis with one for each step.
    """
    lengths = np.diff(starts)
    emissions = pt.stack([pt.broadcast_to(row.ravel(), (starts[-1],)) for row in _log_weights(pairs)], axis=1)
    emissions = pt.specify_shape(emissions, (int(starts[-1]), len(pairs) // 2))
    classes = (np.log(lengths.max() / lengths) // np.log(MOST_PADDING)).astype(int)
    groups = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    totals = [
        _forward(_floored(log_moves), _floored(log_initial), emissions, starts[group], lengths[group])
        for group in groups
    ]
    return _restored(
        take(
            pt.concatenate([part.ravel() for part in totals]),
            lengths.shape,
            np.argsort(np.concatenate(groups)),
        )
    )


def _rows(x: Tensor, steps: Array) -> Tensor:
    return take(x, x.type.shape, np.asarray(positions(x.type.shape)[steps]))


def _forward(moves: Tensor, initial: Tensor, emissions: Tensor, firsts: Array, lengths: Array) -> Tensor:
    """Side by side. A short sequence repeats its last step, and is read where it really ends."""
    steps = firsts + np.minimum(np.arange(lengths.max())[:, None], lengths - 1)
    if len(firsts) == 1:
        steps, firsts = steps[:, 0], firsts[0]
    first = (initial if initial.ndim == 1 else _rows(initial, firsts)) + _rows(emissions, firsts)
    if len(steps) == 1:
        return pt.logsumexp(first, axis=-1)

    def advance(emission: Tensor, before: Tensor, matrix: Tensor) -> Tensor:
        return pt.logsumexp(before[..., None] + matrix, axis=-2) + emission

    is_shared = moves.ndim == 2
    later = pytensor.scan(
        advance if is_shared else lambda emission, matrix, before: advance(emission, before, matrix),
        sequences=[_rows(x, steps[1:]) for x in ([emissions] if is_shared else [emissions, moves])],
        outputs_info=[first],
        non_sequences=[moves] if is_shared else [],
        return_updates=False,
    )
    if lengths.min() == lengths.max():
        return pt.logsumexp(later[-1], axis=-1)
    return pt.logsumexp(pt.concatenate([first[None], later])[lengths - 1, np.arange(len(lengths))], axis=-1)
