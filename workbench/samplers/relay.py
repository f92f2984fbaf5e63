"""Chains in other processes. Each turn is a task, which takes a chain's state and gives back the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.errors import SamplingError
from workbench.samplers.pace import TURN_SECONDS, TimeLimit
from workbench.tasks.executor import Lost
from workbench.tasks.feeding import Pool

LONGEST_TURN_SECONDS = 1.0


@dataclass(frozen=True)
class Turn:
    """A chain of the sampler `label` is to go on from `state`, towards `count` draws, for about `seconds`.

    With no state, the worker only gets ready.
    """

    label: str
    number: int
    state: Any
    count: int
    seconds: float
    attempt: int = 0


def relay(
    pool: Pool,
    numbers: Sequence[int],
    turn: Callable[[int, float], Turn],
    receive: Callable[[int, Any], bool],
    limit: TimeLimit,
) -> None:
    """Gives each chain turns until `receive`, which is given their outcomes, says that it is done.

    Turns start short, so that a run that is stopped early has draws, and grow, so that sending costs little.
    """
    flying: dict[int, tuple[int, float]] = {}

    def send(number: int, seconds: float) -> None:
        batch = [turn(number, seconds)]
        flying[id(batch)] = number, seconds
        pool.submit(batch)

    try:
        for number in numbers:
            send(number, TURN_SECONDS)
        while flying:
            limit.check()
            for batch, outcome in pool.finished():
                number, seconds = flying.pop(id(batch))
                if isinstance(outcome, Lost):
                    raise SamplingError(f"Chain {number} was lost. {outcome.cause}")
                if not receive(number, outcome.results[0]):
                    send(number, min(2 * seconds, LONGEST_TURN_SECONDS))
    finally:
        pool.cancel()


def get_ready(pool: Pool, label: str, chains: int) -> None:
    numbers = range(min(chains, pool.width))
    relay(pool, numbers, lambda number, _: Turn(label, number, None, 0, 0), lambda *_: True, TimeLimit())
