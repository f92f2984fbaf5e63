"""What a side does on a case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.everything.answers import Answer
from benchmarks.everything.cases import Case


@dataclass(frozen=True)
class Command:
    """`workbench` with `words` on a config. `answer` reads the folder of results, if there is one."""

    config: Mapping[str, Any]
    answer: Callable[[Path], Answer] | None
    words: tuple[str, ...] = ("run", "--no-report")


@dataclass(frozen=True)
class Job:
    """Only `call` is timed from Python. `answer` takes its result, as does `store`, which ends a script."""

    call: Callable[[], Any]
    answer: Callable[[Any], Answer]
    store: Callable[[Any, Path], object] | None = None
    command: Command | None = None


type Side = Callable[[Case], Job]
