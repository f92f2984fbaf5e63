"""Chains that hold the GIL, as PyMC's do, need processes to run at once."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from workbench.errors import SamplingError

type Send = Callable[[Any], None]
type Work = Callable[[Sequence[int], Send], None]


def in_forks(work: Work, chains: int, cores: int, receive: Send) -> None:
    """Shares out the chains' numbers. What `work` sends, this process gives to `receive`.

    Only a fork keeps what was compiled and leaves the user's script alone, and only Linux forks safely.
    """
    count = min(cores, chains)
    if count == 1 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        work(range(chains), receive)
        return
    context = multiprocessing.get_context("fork")
    running: dict[Any, Any] = {}
    try:
        for first in range(count):
            reader, writer = context.Pipe(duplex=False)
            arguments = (work, range(first, chains, count), [reader, *running], writer)
            process = context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            running[reader] = process
            writer.close()
        while running:
            readers: list[Any] = wait(list(running))
            for ready in readers:
                try:
                    message = ready.recv()
                except (EOFError, OSError):
                    raise SamplingError("A process that ran PyMC's chains died.") from None
                if isinstance(message, BaseException):
                    raise message
                if message is None:
                    running.pop(ready).join()
                else:
                    receive(message)
    finally:
        for process in running.values():
            process.kill()
            process.join()


def _serve(work: Work, numbers: Sequence[int], readers: Sequence[Connection], writer: Connection) -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, the next message ends this process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for reader in readers:
        reader.close()
    try:
        work(numbers, writer.send)
        writer.send(None)
    except SamplingError as error:
        writer.send(error)
