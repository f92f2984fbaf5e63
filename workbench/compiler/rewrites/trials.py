"""Counts of successes and failures at the same log odds add up, and single trials get their own kernel."""

import numpy as np

from workbench.compiler.summands import Summand
from workbench.language.folding import Array
from workbench.language.nodes import Node, apply


def fuse_trials(summands: list[Summand]) -> list[Summand]:
    """So a coin's prior, Jacobian and likelihood are one term."""
    fused: list[Summand] = []
    counts: dict[Node, Array] = {}
    for summand in summands:
        node = summand.node
        has_counts = node.op == "binomial_logit" and node.args[0].is_constant and node.args[1].is_constant
        if has_counts and summand.factor is None and node.size == (log_odds := node.args[2]).size:
            pair = [np.broadcast_to(arg.numbers, node.shape).reshape(log_odds.shape) for arg in node.args[:2]]
            counts[log_odds] = counts.get(log_odds, 0) + summand.weight * np.array(pair)
        else:
            fused.append(summand)
    for log_odds, (successes, failures) in counts.items():
        if log_odds.size > 1 and ((successes * failures == 0) & (successes + failures == 1)).all():
            fused.append(Summand(apply("bernoulli_logit", successes, log_odds)))
        else:
            fused.append(Summand(apply("binomial_logit", successes, failures, log_odds)))
    return fused
