"""Choosing the folder for an experiment's results, without losing anything that is in it."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from workbench.errors import InputError
from workbench.results.portraits.estimated import PORTRAITS
from workbench.results.storage import SUMMARY, draws_file

RUNS = Path("runs")
CONFIG = "config.yaml"
DATA = "config.data.npz"
REPORT = "report.html"
HEADING = "# Written by `workbench run`. Running this file gives the same draws again."


@contextmanager
def writing(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to `{directory}`: {error.strerror or error}.") from None


def new_folder(name: str) -> Path:
    """Create `runs/<name>-<n>`, numbered after the last."""
    with writing(RUNS):
        RUNS.mkdir(exist_ok=True)
        endings = (
            path.name.removeprefix(f"{name}-") for path in RUNS.iterdir() if path.name.startswith(f"{name}-")
        )
        numbers = count(max((int(ending) for ending in endings if ending.isdecimal()), default=0) + 1)
        while True:
            directory = RUNS / f"{name}-{next(numbers)}"
            try:
                directory.mkdir()
            except FileExistsError:  # another run took the number first
                continue
            return directory


def claim_folder(directory: Path, labels: Collection[str], inputs: Collection[Path], force: bool) -> None:
    """Make room for new results. `force` removes earlier ones, but none of the run's `inputs`."""
    with writing(directory):
        if directory.exists() and not directory.is_dir():
            raise InputError(f"`{directory}` is a file. Results need a folder.")
        directory.mkdir(parents=True, exist_ok=True)
        earlier = _earlier_results(directory)
        for name in (CONFIG, DATA, SUMMARY, REPORT, PORTRAITS, *map(draws_file, labels)):
            if name not in earlier and (directory / name).exists():
                raise InputError(
                    f"`{directory / name}` is in the way, and is not from an earlier run. "
                    "Move it, or choose another folder."
                )
        if earlier and not force:
            raise InputError(f"`{directory}` already holds results. Choose another folder, or use --force.")
        kept = {path.resolve() for path in inputs}
        for name in earlier:
            if (directory / name).resolve() not in kept:
                (directory / name).unlink(missing_ok=True)


def _earlier_results(directory: Path) -> set[str]:
    """The names of the files that an earlier run wrote here, or may have."""
    names = set()
    if (directory / CONFIG).is_file():
        with (directory / CONFIG).open("rb") as config:
            if config.read(len(HEADING)) == HEADING.encode():
                names = {CONFIG, DATA, SUMMARY, REPORT, PORTRAITS}
    try:
        runs = json.loads((directory / SUMMARY).read_bytes())["runs"]
        return (
            names
            | {SUMMARY, REPORT}
            | {draws_file(run["label"]) for run in runs if run["status"] != "failed"}
        )
    except (OSError, ValueError, LookupError, TypeError):
        return names
