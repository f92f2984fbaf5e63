"""Why a run ended early. Its tree says so in the attribute `stopped`, and its status is `partial`."""

from typing import Literal

from workbench.results.wording import count

type Stop = Literal["interrupted", "time_limit"]

STOPPED: dict[Stop, str] = {"interrupted": "was interrupted", "time_limit": "reached its `time_limit`"}


def stop_by(cause: BaseException) -> Stop:
    return "interrupted" if isinstance(cause, KeyboardInterrupt) else "time_limit"


def with_draws(stop: Stop, draws: int) -> str:
    return f"The run {STOPPED[stop]} with {count(draws, 'draw')} in each chain, so its results are partial."


def without_draws(stop: Stop) -> str:
    return f"The run {STOPPED[stop]} before every chain had made a draw, so it has no results."
