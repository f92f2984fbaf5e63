"""The commands. Each imports what it needs when it runs, so that the others start at once."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from workbench.cli.completion import configs, library_names
from workbench.errors import InputError, SamplingError
from workbench.experiments.progress import say
from workbench.experiments.status import ExitStatus
from workbench.library import CONFIGS, MODELS, headline

YOUNG_OBJECTS = 200_000

app = typer.Typer(
    help="Run samplers on a Bayesian model, compare them and report on them. Try `workbench run coin`.",
    epilog="Exit status: 0 fine, 1 a sampler or an estimate failed, 2 bad input, 3 suspect diagnostics, "
    "130 interrupted.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ConfigName = Annotated[
    str,
    typer.Argument(
        metavar="CONFIG", help="A YAML file, or a name from `workbench list`.", autocompletion=configs
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a key, as in draws=500 or data.n=10. May be repeated."
    ),
]


@contextmanager
def _exit_statuses() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        say(Console(stderr=True), str(error))
        raise typer.Exit(ExitStatus.BAD_INPUT) from None
    except SamplingError as error:
        say(Console(stderr=True), str(error))
        raise typer.Exit(ExitStatus.FAILED) from None
    except KeyboardInterrupt:
        say(Console(stderr=True), "Interrupted.")
        raise typer.Exit(ExitStatus.INTERRUPTED) from None


@app.command()
@_exit_statuses()
def run(
    config: ConfigName,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for results. Default: runs/<name>-<n>.")
    ] = None,
    overrides: Overrides = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Leave out report.html.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the results that are in DIR.")] = False,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume", help="Go on with the run in DIR, or the config's last one, if there is one."
        ),
    ] = False,
    cores: Annotated[int | None, typer.Option(metavar="N", help="Use at most N cores.")] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Run on the workers of a Dask scheduler, as in tcp://host:8786."
        ),
    ] = None,
) -> None:
    """Run an experiment, and store its draws and its report."""
    from workbench.experiments.request import RunRequest
    from workbench.experiments.run import execute
    from workbench.schema import usable_cores

    request = RunRequest(out, force, resume, not no_report, usable_cores(cores), Console(), scheduler)
    raise typer.Exit(execute(config, overrides or (), request).exit_status)


@app.command()
@_exit_statuses()
def check(config: ConfigName, overrides: Overrides = None) -> None:
    """Validate a config, and show shapes and how it will be run."""
    from workbench.experiments.run import check

    say(Console(), *check(config, overrides or ()))


@app.command()
@_exit_statuses()
def report(directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")]) -> None:
    """Rebuild the report from stored results."""
    from workbench.experiments.run import rebuild_report

    rebuild_report(directory, Console())


@app.command()
@_exit_statuses()
def compare(
    directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="The folders of runs with `loo` or `evidence`.")
    ],
    outcome: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compare LOO on this outcome. May be repeated.")
    ] = None,
) -> None:
    """Rank models of the same data by LOO and by evidence."""
    from workbench.experiments.compare import compare
    from workbench.report.ranking import print_ranking

    compared = compare(directories, outcome=outcome or ())
    print_ranking(compared.ranking, Console())
    raise typer.Exit(compared.exit_status)


@app.command()
@_exit_statuses()
def predict(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    new: Annotated[Path | None, typer.Argument(metavar="NEW", help="A file of new rows.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Forecast N steps ahead.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A CSV file, or a .nc file for the draws. Default: a new CSV file in DIR."
        ),
    ] = None,
    sampler: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The run to use. Default: the most trusted.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE.")] = False,
) -> None:
    """Predict for new rows from a stored run."""
    from workbench.experiments.prediction import predict_to_file

    sources = [source for source in (new, None if steps is None else {"steps": steps}) if source is not None]
    if not sources:
        raise InputError("Give a file of new rows, or --steps N for a forecast.")
    used = predict_to_file(directory, sources, out, sampler, force, Console())
    raise typer.Exit(ExitStatus.FINE if used.status == "ok" else ExitStatus.SUSPECT)


@app.command("list")
def list_library() -> None:
    """Show the library's configs and models."""
    console = Console()
    for title, shelf in (
        ("Configs, for `workbench run` and `init`", CONFIGS),
        ("Models, for `model:`", MODELS),
    ):
        files = shelf.files()
        width = max(map(len, files))
        say(console, title, style="bold")
        say(console, *(f"  {name:{width}}  {headline(path)}" for name, path in files.items()))


@app.command()
@_exit_statuses()
def init(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A name from `workbench list`.", autocompletion=library_names),
    ],
) -> None:
    """Copy a config, with its model and data, to the current folder."""
    from workbench.experiments.configs.starter import copy_experiment

    first, *others = copy_experiment(name, Path())
    say(Console(), f"Copied {', '.join(map(str, (first, *others)))}.")
    if first.suffix == CONFIGS.suffix:
        say(Console(), f"Edit them, then: workbench run {first}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a config, with which an editor can complete and check its keys."""
    print(files("workbench").joinpath("config.schema.json").read_text(encoding="utf-8"), end="")


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A short run is mostly imports, whose objects the collector would walk again and again, and once
    # more on the way out, to free nothing.
    gc.set_threshold(YOUNG_OBJECTS)
    # Or pydantic would read the metadata of every installed package, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        app(prog_name="workbench")
    finally:
        gc.freeze()
