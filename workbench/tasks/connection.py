"""A connection to a Dask scheduler, on which no wait outlasts the scheduler or Ctrl-C."""

import logging
import warnings
from asyncio import run_coroutine_threadsafe
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from threading import Thread
from time import monotonic
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client
from distributed.versions import VersionMismatchWarning

from workbench.errors import ClusterError
from workbench.tasks.feeding import PATIENCE

CONNECT_SECONDS = 5
SILENT_SECONDS = 60


def setting(name: str, default: float) -> float:
    """Seconds, from the section `workbench` of Dask's own configuration."""
    value = dask.config.get(f"workbench.{name}", default)
    try:
        return float(parse_timedelta(value))
    except (ValueError, TypeError, KeyError, IndexError):
        raise ClusterError(f"Dask's setting `workbench.{name}` cannot be {value}. Try 90s or 2h.") from None


class Connection:
    def __init__(self, client: Any) -> None:
        self.client, self.address = client, client.scheduler.address

    def check(self) -> None:
        if self.client.status != "running":
            raise self._lost()

    def _lost(self) -> ClusterError:
        return ClusterError(
            f"The connection to the scheduler at {self.address} was lost. What had finished is stored: "
            "repeat the command with --resume."
        )

    def begin[T](self, call: Callable[[], Awaitable[T]]) -> Future[T]:
        """The client's methods are coroutines on its own thread, so that is where `call` runs."""

        async def outcome() -> T:
            return await call()

        self.check()
        return run_coroutine_threadsafe(outcome(), self.client.loop.asyncio_loop)

    def ask[T](self, call: Callable[[], Awaitable[T]], seconds: float = inf) -> T:
        answer, deadline = self.begin(call), monotonic() + seconds
        try:
            while not wait([answer], PATIENCE).done:
                self.check()
                if monotonic() > deadline:
                    raise TimeoutError
            return answer.result()
        except OSError:
            raise self._lost() from None
        finally:
            answer.cancel()

    def threads(self) -> dict[str, int]:
        """By each worker's address."""
        return dict(self.ask(lambda: self.client.nthreads(), SILENT_SECONDS))

    def on_workers(
        self, workers: list[str], function: Callable[..., Any], *arguments: Any, seconds: float = inf
    ) -> dict[str, Any]:
        """What each returned or raised."""
        run = self.client.run
        return dict(self.ask(lambda: run(function, *arguments, workers=workers, on_error="return"), seconds))


@contextmanager
def connected(scheduler: Any) -> Iterator[Connection]:
    """To an address, or through a user's own client, which is left open."""
    if isinstance(scheduler, Client):
        if scheduler.asynchronous or scheduler.status != "running":
            raise ClusterError("The Dask client must be running, and not asynchronous.")
        yield Connection(scheduler)
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise ClusterError(
            f"`scheduler` cannot be {scheduler!r}. Give an address, as in tcp://host:8786, or a `Client`."
        )
    with ExitStack() as stack:
        # Dask logs a traceback for each fault that is an error here.
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado", "asyncio")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        client = _client(scheduler.strip())
        stack.callback(_close, client)
        yield Connection(client)


def _client(address: str) -> Any:
    seconds, made = setting("connect", CONNECT_SECONDS), Future[Any]()

    def make() -> None:
        try:
            made.set_result(Client(address, timeout=seconds, set_as_default=False))
        except Exception as error:
            made.set_exception(error)

    # Dask's own timeout does not end the wait for a port that is open but silent.
    Thread(target=make, daemon=True).start()
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return made.result(seconds + 1)
    except Exception as error:
        reason = str(error.__cause__ or error) or f"no answer in {seconds:g} s"
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address}: {reason.rpartition('>: ')[2].rstrip('.')}. "
            "Check the address that `dask scheduler` printed and, for tls://, the certificates."
        ) from None


def _close(client: Any) -> None:
    with suppress(OSError):
        client.close(timeout=0.5)
