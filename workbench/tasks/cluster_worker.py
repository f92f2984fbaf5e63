"""The part of a Dask worker's process that serves runs. Its threads may run tasks at once."""

import pickle
import platform
import threading
from functools import cache, cached_property, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import cloudpickle

from workbench.files import Parcel
from workbench.tasks.feeding import Done, Duty, run_batch

IDLE_SECONDS = 600
"""Data that is unused for this long is dropped, since a run that is killed cannot say that it has ended."""
KERNELS = "kernels for"
_LIBRARIES = ("NumPy", "SciPy", "PyMC")


@cache
def describe() -> dict[str, str]:
    """What must be alike wherever a run's tasks are done."""
    from workbench.versions import KERNELS as OWN_KERNELS
    from workbench.versions import own_version

    package, source = Path(__file__).parents[1], sha256()
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in ("models", "configs"):
            source.update(path.read_bytes())
    return {
        "workbench": own_version(),
        "a workbench whose source has the hash": source.hexdigest()[:8],
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{name: version(name) for name in _LIBRARIES},
        KERNELS: OWN_KERNELS,
    }


class _Run:
    def __init__(self, packed: bytes) -> None:
        self._packed, self._lock, self._thread = packed, threading.Lock(), threading.local()
        self._used, self._busy = monotonic(), set[int]()

    @property
    def is_idle(self) -> bool:
        return not self._busy and monotonic() > self._used + IDLE_SECONDS

    @cached_property
    def _unpacked(self) -> tuple[Parcel, Duty]:
        parcel, duty = pickle.loads(self._packed)
        del self._packed
        return parcel, duty

    def do(self, batch: bytes) -> Done:
        with self._lock:
            parcel, duty = self._unpacked
        self._busy.add(threading.get_ident())
        try:
            with parcel.in_place_of_disk():
                return run_batch(duty.task, partial(self._ready, duty), pickle.loads(batch))
        finally:
            self._used = monotonic()
            self._busy.remove(threading.get_ident())

    def _ready(self, duty: Duty) -> Any:
        """Each thread is set up for itself, so that tasks share nothing that changes."""
        if not hasattr(self._thread, "ready"):
            self._thread.ready = duty.set_up(duty.shared)
        return self._thread.ready


_runs: dict[str, _Run] = {}


def take(token: str, packed: bytes) -> None:
    _runs[token] = _Run(packed)
    threading.Thread(target=_drop_when_idle, args=(token,), daemon=True).start()


def drop(token: str) -> None:
    _runs.pop(token, None)


def _drop_when_idle(token: str) -> None:
    while not getattr(_runs.get(token), "is_idle", True):
        sleep(1)
    drop(token)


def serve(token: str, batch: bytes) -> bytes | str:
    """The outcome, which may be a task's exception, or else the address of this worker if it lacks the run.

    Only bytes pass the scheduler, which would otherwise unpickle the items and look for tasks in them.
    """
    from distributed import get_worker

    if (run := _runs.get(token)) is None:
        return str(get_worker().address)
    try:
        return bytes(cloudpickle.dumps(run.do(batch)))
    except Exception as error:
        return bytes(cloudpickle.dumps(error))
