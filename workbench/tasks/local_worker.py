"""The life of a process of the local pool."""

import gc
import math
import os
import shutil
import sys
import time
from functools import cache
from tempfile import NamedTemporaryFile
from threading import Thread
from typing import Any

import cloudpickle
from loky import process_executor

from workbench.tasks.feeding import Duty, run_batch

_duty: Duty
_spool: str


def start(duty: Duty, spool: str, parent: int) -> None:
    global _duty, _spool
    _duty, _spool = duty, spool
    Thread(target=_end_with, args=(parent,), daemon=True).start()
    gc.freeze()  # or collections would copy every page of a fork
    # A progress bar stands in for these, behind a lock that a thread of the parent may have held.
    sys.stdout, sys.stderr = (getattr(each, "rich_proxied_file", each) for each in (sys.stdout, sys.stderr))
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # loky would take a large model for a leak


@cache
def _ready() -> Any:
    return _duty.set_up(_duty.shared)


def serve(batch: list[Any]) -> str:
    """The results go by a file: a death halfway through a long message would leave the pool waiting."""
    done = run_batch(_duty.task, _ready, batch)
    with NamedTemporaryFile(dir=_spool, delete=False) as file:
        cloudpickle.dump(done, file)
    return file.name


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    shutil.rmtree(_spool, ignore_errors=True)
    os._exit(1)
