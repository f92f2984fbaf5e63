"""A real Dask cluster on this machine's loopback address, for benchmarks and tests."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from time import monotonic, sleep
from typing import Self

from distributed import Client

_ROOT = Path(__file__).parents[1]
_STARTING_SECONDS = 120


class Loopback(ExitStack):
    """Each process has a folder of its own in `folder`. Leaving the block kills them all."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.workers: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        file, deadline = self.folder / "scheduler.json", monotonic() + _STARTING_SECONDS
        options = ("--port", "0", "--scheduler-file", str(file))
        self.scheduler = self._start("scheduler", "scheduler", options, {})
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            if self.scheduler.poll() is not None or monotonic() > deadline:
                self.close()
                raise RuntimeError(f"The scheduler did not start. Its log is in {self.folder}.")
            sleep(0.05)
        self.address: str = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)
        self.callback(self.client.close, timeout=1)
        return self

    def add_worker(
        self, *options: str, threads: int = 1, environment: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[bytes]":
        options = (self.address, "--no-nanny", "--nthreads", str(threads), *options)
        self.workers.append(self._start("worker", f"worker{len(self.workers)}", options, environment or {}))
        return self.workers[-1]

    def settle(self) -> None:
        """Waits until the scheduler knows just those workers that are alive."""
        deadline = monotonic() + _STARTING_SECONDS
        while len(self.client.nthreads()) != sum(worker.poll() is None for worker in self.workers):
            if monotonic() > deadline:
                raise RuntimeError(f"The workers did not start. Their logs are in {self.folder}.")
            sleep(0.05)

    def _start(
        self, command: str, name: str, options: tuple[str, ...], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        (home := self.folder / name).mkdir()
        own = {"PYTHONPATH": str(_ROOT), "TMPDIR": str(home), "OMP_NUM_THREADS": "1"}
        private = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with (home / "log").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", command, *options, *private],
                cwd=home,
                env={**os.environ, **own, **environment},
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
