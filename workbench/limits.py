"""The sizes past which input is refused, as docs/limits.md states them, and the memory that is left."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.errors import InputError, Key, Place, cause_of

MEGABYTE = 10**6

CONFIG_BYTES = 5 * MEGABYTE
CONFIG_DEPTH = 20
CONFIG_VALUES = 10**6
LABEL_CHARACTERS = 60
COMBINATIONS = 100_000

DATA_BYTES = 1000 * MEGABYTE
ROW_BYTES = 2 * MEGABYTE
CSV_COLUMNS = 100_000
DATA_AXES = 8
DATA_CELLS = 200_000_000
JSON_NESTS = 20_000_000
SHEET_ROWS = 2**20
PACKED_TEXT_RATIO = 200

MODEL_CHARACTERS = 10**6
BRACKET_DEPTH = 50
OPERATION_DEPTH = 120
ARRAY_ELEMENTS = 200_000_000
ARRAY_AXES = 16
DIFFERENCES = 20
STATE_COMBINATIONS = 4096
PYTHON_FILE_BYTES = 100 * MEGABYTE
PYTHON_PARAMETERS = 10**7

CHAINS = 1000
ITERATIONS = 10**12
THIN = 10**6
TREE_DEPTH = 20
LEAPFROG_STEPS = 10**6
PARTICLES = 10_000
REPEATS = 10_000
DENSE_DIMENSIONS = 2000
RESTARTS = 10_000
FIT_ITERATIONS = 10**7
CHECK_DRAWS = 10**7
NEW_ROWS = 10**6
DO_SETTINGS = 100

VARIATES = 10**7
VARIATE_RUNS = 100
RANDOM_NUMBERS = 2 * 10**9
REJECTION_BOUND = 10**6
MONTE_CARLO_DRAWS = 10**13
EXPECTED_ELEMENTS = 10_000
REPLICATIONS = 10**6
REPLICATED_ELEMENTS = 10**7
CALIBRATION_FITS = 10**5
RANKED_DRAWS = 10**4
SOBOL_DIMENSIONS = 21_201  # SciPy's
RESAMPLES = 10**7
STORED_RESAMPLES = 10**8
RESAMPLED_ROWS = 10**12
ARRANGED_ROWS = 10**10
GROUPS = 1000
ANALYSES = 1000
TABLE_CELLS = 2500
TABLE_TOTAL = 10**8
BANDWIDTHS = 1000
DENSITY_POINTS = 10_000

_ALWAYS_THERE = 10 * MEGABYTE  # looking would cost a small job more than its sampling
# By the controller's name, which version 2 of cgroups leaves empty: its files of limit and of use, and the
# statistic of the cache that would give way.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_memory() -> int:
    """The bytes that this process can still take, under the machine's, its cgroups' and its own limits."""
    import psutil

    room = [psutil.virtual_memory().available, *_room_in_cgroups(Path("/"))]
    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        room.append(cap - psutil.Process().memory_info().vms)
    return max(min(room), 0)


def _room_in_cgroups(root: Path) -> Iterator[int]:
    """In this process's group and in each above it that has a limit."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit, use, cache = _CGROUP_NAMES[controller]
        own = Path(group.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / controller / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):
                if (most := int((folder / limit).read_text())) > 2**62:  # version 1's way to say "none"
                    continue
                left = most - int((folder / use).read_text())
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + int(statistics.get(cache, 0))


def require_memory(needed: float, subject: str, remedy: str, key: Key = ()) -> None:
    """Refuses `subject`, such as "The draws", if it needs more bytes than are available."""
    if needed > _ALWAYS_THERE and needed > (available := available_memory()):
        cause = f"{subject} would need {_amount(needed)} of memory, and {_amount(available)} is available."
        raise InputError(f"{cause} {remedy}", key=key)


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / MEGABYTE:,.0f} MB"


@contextmanager
def within_means(place: Place | None = None) -> Iterator[None]:
    """Makes running out of memory or of stack an `InputError`. It also serves as a decorator."""
    try:
        yield
    except (MemoryError, RecursionError) as error:
        raise InputError(cause_of(error), place) from None
