import gc
import signal

import numpy as np
import pytest

# With PyMC and the plotting libraries loaded, each full collection walks a million objects.
gc.set_threshold(100_000)
# A shell's background jobs ignore Ctrl-C, and so would the processes that tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def assert_moments():
    """Checks a scalar's draws against an exact mean and variance, to 5 standard errors.

    The errors themselves must be small, or a chain that hardly moves would pass.
    """
    from arviz_stats.base import array_stats

    def check(draws, mean, variance, precision=0.05):
        draws = (np.asarray(draws, float) - mean) / np.sqrt(variance)
        for values, exact, cap in ((draws, 0, precision), (draws**2, 1, 3 * precision)):
            error = float(array_stats.mcse(values))
            assert error < cap
            assert abs(values.mean() - exact) < 5 * error

    return check


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A Dask scheduler at `.address`, with a worker of one thread and one of two.

    Neither can open a file in any test's folder.
    """
    from benchmarks.loopback import Loopback

    folder = tmp_path_factory.mktemp("cluster")
    (folder / "fence.py").write_text(
        "import sys\n"
        "def fence(event, arguments):\n"
        "    path = str(arguments[0]) if event in ('open', 'os.mkdir', 'os.listdir') else ''\n"
        f"    if path.startswith({str(folder.parent)!r}) and not path.startswith({str(folder)!r}):\n"
        "        raise FileNotFoundError(2, 'No such file or directory', path)\n"
        "sys.addaudithook(fence)\n"
    )
    with Loopback(folder) as loopback:
        for threads in (1, 2):
            loopback.add_worker("--preload", str(folder / "fence.py"), threads=threads)
        loopback.settle()
        yield loopback
