import os
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from workbench.errors import InputError
from workbench.tasks import local
from workbench.tasks.blas import one_thread
from workbench.tasks.executor import Lost
from workbench.tasks.feeding import LARGEST_BATCH
from workbench.tasks.local import _UNFORKABLE, OnCores


@pytest.fixture(autouse=True)
def _forks(monkeypatch):
    """Whatever other tests have imported."""
    monkeypatch.setattr(local, "_UNFORKABLE", ())


def test_each_of_two_processes_is_set_up_once():
    results = dict(OnCores(2).map(lambda _: os.urandom(8), None, lambda own, n: (own, n + 1), range(500)))
    assert {n: result[1] for n, result in results.items()} == {n: n + 1 for n in range(500)}
    assert len({result[0] for result in results.values()}) == 2


def test_fresh_processes_serve_where_a_fork_is_not_safe(monkeypatch):
    monkeypatch.setattr(local, "_UNFORKABLE", ("_pytest.",))
    results = OnCores(1).map(int, "2", lambda base, n: (base**n, "pytest" in sys.modules), [3])
    assert list(results) == [(3, (8, False))]


def test_a_library_prevents_forks_only_once_it_is_really_loaded(monkeypatch):
    monkeypatch.setattr(local, "_UNFORKABLE", _UNFORKABLE)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        patch.setattr(sys, "modules", {"jax": None})
        verdicts = [local.can_fork()]
        sys.modules["jax.numpy"] = None
        verdicts.append(local.can_fork())
    assert verdicts == [True, False]


def test_endless_items_are_drawn_only_a_little_ahead():
    items = count()
    with closing(OnCores(2).map(int, 1, max, items)) as finished:
        for _ in range(5000):
            next(finished)
    assert next(items) <= 5000 + 4 * LARGEST_BATCH


def test_a_task_whose_process_is_killed_runs_again(tmp_path):
    def task(mark, item):
        if item == 7 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return -item

    results = OnCores(2).map(lambda folder: folder / "killed", tmp_path, task, range(20))
    assert sorted(results) == [(n, -n) for n in range(20)]
    assert (tmp_path / "killed").exists()


def test_only_the_task_that_always_kills_its_process_is_lost():
    results = dict(OnCores(2).map(int, 60, lambda fatal, n: os._exit(1) if n == fatal else n, range(100)))
    assert isinstance(results.pop(60), Lost)
    assert results == {n: n for n in range(100) if n != 60}


def test_an_error_of_the_set_up_is_raised():
    def set_up(shared):
        raise InputError("Wrong.")

    with pytest.raises(InputError, match="Wrong"):
        list(OnCores(2).map(set_up, None, max, range(3)))


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_has_one_thread_in_tasks_and_until_the_last_block_ends():
    with threadpool_limits(2):
        assert list(OnCores(2).map(int, 0, blas_threads, [0])) == [(0, {1})]
        first, second = one_thread(), one_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == {2}


SCRIPT = """
import os, sys, time
from workbench.tasks.local import OnCores

def task(_, item):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

try:
    list(OnCores(2).map(int, 0, task, range(9)))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(
    ("send", "number", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_a_script_that_is_stopped_leaves_no_process_file_or_traceback(tmp_path, send, number, status):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        start_new_session=True,
    ) as script:
        workers = [psutil.Process(int(script.stdout.readline())) for _ in range(2)]
        assert not [socket for worker in workers for socket in worker.net_connections()]
        send(script.pid, number)
        # The pipes close only when every process that holds them has ended.
        assert script.communicate(timeout=60) == (b"", b"")
    assert script.returncode == status
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]
