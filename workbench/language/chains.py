"""Reads the arguments of `MarkovChain`, whose length is the variable's and not theirs."""

import ast
from collections.abc import Mapping

import numpy as np

from workbench.errors import InputError
from workbench.language import arrays
from workbench.language.arguments import check_argument
from workbench.language.distributions.joint import MARKOV_CHAIN
from workbench.language.domains import SIMPLEX
from workbench.language.expressions import Evaluator
from workbench.language.laws import Law
from workbench.language.nodes import constant
from workbench.language.series import predecessors


def markov_chain(evaluator: Evaluator, trees: Mapping[str, ast.expr], steps: int) -> Law:
    given = {key: evaluator.number(trees[key]) for key in ("P", "init") if key in trees}
    if any(any(value.axes) for value in given.values()):
        raise InputError("States are the positions 0, 1, ..., so `P` and `init` cannot have labels.")
    transitions = given["P"].node
    count = transitions.shape[-1] if transitions.shape else 0
    by = evaluator.grouping(trees["by"]) if "by" in trees else None
    if by is None and steps > 1 and transitions.shape == (steps - 1, count, count):
        transitions = arrays.index(transitions, np.maximum(np.arange(steps) - 1, 0))
    if not count or transitions.shape not in ((count, count), (steps, count, count)):
        raise InputError(
            f"`P` must be K by K, or have such a matrix for each step, but has shape {transitions.shape}."
        )
    init = given["init"].node if "init" in given else constant(np.full(count, 1 / count))
    if init.shape != (count,):
        raise InputError(
            f"`init` must have {count} probabilities, one for each state, but has shape {init.shape}."
        )
    for key, node in (("P", transitions), ("init", init)):
        with evaluator.blaming(trees.get(key, trees["P"])):
            check_argument(MARKOV_CHAIN.name, key, SIMPLEX, node)
    later, before = predecessors(by, steps, 1)
    previous = np.full(steps, -1)
    previous[later] = before[:, 0]
    return Law(MARKOV_CHAIN, (transitions, init, constant(previous)))
