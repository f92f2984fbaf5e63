"""Against a real scheduler and real workers, on loopback."""

import os
import signal
import socket
import time
from io import StringIO
from pathlib import Path

import dask.config
import pytest
from rich.console import Console

from benchmarks.loopback import Loopback
from workbench.errors import ClusterError, InputError, Place
from workbench.experiments.request import RunRequest
from workbench.tasks import cluster_worker


def executor(scheduler, console=None):
    return RunRequest(None, False, False, False, 1, console or Console(quiet=True), scheduler).executor()


@pytest.fixture(scope="module")
def spare(tmp_path_factory):
    """A cluster whose workers come and go."""
    with Loopback(tmp_path_factory.mktemp("spare")) as loopback:
        yield loopback


@pytest.fixture
def empty(spare):
    for worker in spare.workers:
        worker.kill()
        worker.wait()
    spare.settle()
    return spare


def test_both_workers_take_tasks_and_each_is_sent_the_data_once(cluster):
    def task(ready, item):
        time.sleep(0.01)
        return os.getpid(), ready, item * item

    def set_up(shared):
        return shared["stamp"]

    class Stamp:
        def __reduce__(self):
            return os.urandom, (8,)

    with executor(cluster.address) as tasks:
        results = dict(tasks.map(set_up, {"stamp": Stamp()}, task, range(100)))
    assert {item: square for item, (_, _, square) in results.items()} == {n: n * n for n in range(100)}
    arrivals = {result[:2] for result in results.values()}
    assert sorted(pid for pid, _ in arrivals) == sorted(worker.pid for worker in cluster.workers)


def test_workers_drop_the_data_when_a_run_ends_and_a_users_client_stays_open(cluster):
    def held():
        return list(cluster.client.run(lambda: len(cluster_worker._runs)).values())

    with executor(cluster.client) as tasks:
        finished = tasks.map(int, 1, pow, range(10**9))
        next(finished)
        assert held() == [1, 1]
        finished.close()
    assert held() == [0, 0]


def test_a_worker_that_has_dropped_the_data_is_sent_it_again(cluster):
    with executor(cluster.address) as tasks:
        finished = tasks.map(int, 2, pow, range(40))
        results = [next(finished)]
        cluster.client.run(lambda: cluster_worker._runs.clear())
        assert dict([*results, *finished]) == {n: 2**n for n in range(40)}


def test_a_tasks_error_arrives_with_its_place(cluster):
    def task(ready, item):
        raise InputError("Wrong.", Place("mine.yaml", 3))

    with executor(cluster.address) as tasks, pytest.raises(InputError, match=r"^mine.yaml:3: Wrong.$"):
        list(tasks.map(int, 0, task, [1]))


@pytest.mark.parametrize("is_open", [False, True])
def test_a_port_that_is_closed_or_silent_is_an_error(is_open):
    with socket.socket() as unheard, dask.config.set({"workbench.connect": 0.2}):
        unheard.bind(("127.0.0.1", 0))
        if is_open:
            unheard.listen()
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with (
            pytest.raises(ClusterError, match=f"Cannot reach a Dask scheduler at {address}"),
            executor(address),
        ):
            pass


@pytest.mark.parametrize("scheduler", ["", 8786, "smoke://127.0.0.1:1"])
def test_what_is_no_address_is_an_error(scheduler):
    with pytest.raises(ClusterError, match="address"), executor(scheduler):
        pass


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr("workbench.experiments.request.find_spec", lambda name: None)
    with pytest.raises(ClusterError, match=r"\.\[cluster\]"), executor("tcp://127.0.0.1:1"):
        pass


def test_a_scheduler_with_no_workers_is_waited_for_and_then_an_error(empty):
    console = Console(file=StringIO())
    with (
        dask.config.set({"workbench.wait": "200ms"}),
        pytest.raises(ClusterError, match="has had no workers"),
        executor(empty.address, console),
    ):
        pass
    assert "Waiting up to 0.2 s" in console.file.getvalue()


def test_nothing_is_lost_when_the_only_worker_is_killed_and_another_joins_later(empty):
    def task(ready, item):
        time.sleep(0.005)
        return os.getpid(), ready + item

    first, results = empty.add_worker(), []
    with executor(empty.address) as tasks:
        for item, (pid, total) in tasks.map(int, 100, task, range(80)):
            results.append((item, total, pid))
            if len(results) == 10:
                first.send_signal(signal.SIGKILL)
                second = empty.add_worker()
    assert sorted(result[:2] for result in results) == [(n, 100 + n) for n in range(80)]
    assert {result[2] for result in results} == {first.pid, second.pid}


def test_a_worker_with_another_version_or_none_is_refused(empty, tmp_path):
    (tmp_path / "mcmc_workbench-9.9.dist-info").mkdir()
    (tmp_path / "mcmc_workbench-9.9.dist-info/METADATA").write_text("Name: mcmc-workbench\nVersion: 9.9\n")
    empty.add_worker(environment={"PYTHONPATH": f"{tmp_path}{os.pathsep}{Path(__file__).parents[2]}"})
    with (
        pytest.raises(ClusterError, match=r"The worker at tcp:\S+ has workbench 9.9"),
        executor(empty.address),
    ):
        pass
    empty.client.run(lambda: __import__("sys").modules.update({cluster_worker.__name__: None}))
    with pytest.raises(ClusterError, match="cannot load workbench"), executor(empty.address):
        pass


def test_workers_of_another_cpu_level_are_refused(cluster, monkeypatch):
    monkeypatch.setitem(cluster_worker.describe(), cluster_worker.KERNELS, "another level")
    with (
        pytest.raises(ClusterError, match=r"has kernels for .* Set WORKBENCH_CPU"),
        executor(cluster.address),
    ):
        pass


def test_the_death_of_the_scheduler_is_an_error(tmp_path):
    with Loopback(tmp_path) as doomed:
        doomed.add_worker()
        with executor(doomed.address) as tasks:
            finished = tasks.map(int, 1, pow, range(10**9))
            next(finished)
            doomed.client.close()
            doomed.scheduler.kill()
            with pytest.raises(ClusterError, match=r"was lost.*--resume"):
                list(finished)


def test_the_data_of_a_run_that_was_killed_is_dropped_once_it_is_idle(monkeypatch):
    monkeypatch.setattr(cluster_worker, "IDLE_SECONDS", 0)
    monkeypatch.setitem(cluster_worker._runs, "killed", cluster_worker._Run(b""))
    cluster_worker._drop_when_idle("killed")
    assert not cluster_worker._runs
