"""Checking, running and reporting on an experiment, each by the module for its kind."""

import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from rich.console import Console

from workbench import lab, limits
from workbench.errors import InputError, Place, SuspectRunWarning
from workbench.experiments.configs.opening import KINDS, AnyConfig, Opened, open_config
from workbench.experiments.configs.overrides import SWEEP
from workbench.experiments.reporting import holding_for_report
from workbench.experiments.request import RunRequest
from workbench.results.stops import STOPPED
from workbench.schema import usable_cores
from workbench.stored import SUMMARY, read_summary
from workbench.tasks.blas import one_thread


def module_for(kind: str) -> Any:
    """It has `check`, `run` and `rebuild_report`. That of a kind has `stored_results` and `GROWING` too, and
    `model_marks` if its model may be in Python.
    """
    return import_module(f"workbench.experiments.{'lab' if kind in lab.KINDS else f'{kind}.experiment'}")


def _manner(opened: Opened) -> str:
    return SWEEP if SWEEP in opened.document.values else opened.kind


@limits.within_means()
def run(
    config: AnyConfig,
    out: str | Path | None = None,
    *,
    overrides: Sequence[str] = (),
    report: bool = True,
    force: bool = False,
    resume: bool = False,
    cores: int | None = None,
    scheduler: Any = None,
    quiet: bool = False,
) -> Any:
    """Run a config, given as a path, a name in the library or a mapping, and store the results in `out`.

    `overrides` are `KEY=VALUE` strings, as for `--set`. Bad input raises `InputError` before anything is
    written. The result is the `Results` of its kind or sweep. `resume` goes on with the run in `out`. After
    Ctrl-C, or at the `time_limit`, a posterior's results are those so far, with a warning. `scheduler` is the
    address of a Dask scheduler, or a `Client`, whose workers then do the work.
    """
    request = RunRequest(out, force, resume, report, usable_cores(cores), Console(quiet=quiet), scheduler)
    results = execute(config, overrides, request)
    if stop := getattr(results, "stopped", None):
        message = f"The run {STOPPED[stop]}, so its results are partial. `resume=True` goes on with it."
        warnings.warn(message, SuspectRunWarning, stacklevel=2)
    return results


@one_thread()
def execute(config: AnyConfig, overrides: Sequence[str], request: RunRequest) -> Any:
    if request.force and request.resume:
        raise InputError("--force starts again and --resume goes on. Choose one.")
    opened = open_config(config, overrides)
    return module_for(_manner(opened)).run(opened, request)


@limits.within_means()
def check(config: AnyConfig, overrides: Sequence[str] = ()) -> list[str]:
    """Validate a config, and say what would be done."""
    opened = open_config(config, overrides)
    if (manner := _manner(opened)) == "posterior":
        # Without all that runs, stores and prints one.
        from workbench.experiments.posterior import plan

        return plan.check(opened)
    return list(module_for(manner).check(opened))


@limits.within_means()
def rebuild_report(directory: Path, console: Console) -> Path:
    """Print the tables and write the report again, from what is stored."""
    with holding_for_report(directory):
        with read_summary(directory) as summary:
            if (kind := summary["kind"]) not in (*KINDS, SWEEP):
                raise InputError(f"This version has no kind `{kind}`.", Place(str(directory / SUMMARY)))
        return Path(module_for(kind).rebuild_report(directory, kind, console))
